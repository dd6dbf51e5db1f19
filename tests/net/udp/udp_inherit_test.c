/* UDP sockets that another process has too: a service manager, a predecessor or a successor. The
 * test keeps a descriptor, as that process would. */
#include "net/listen/listen_socket.h"
#include "net/udp/udp.h"
#include "tests/support/net/datagram.h"
#include "tests/support/suite.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/udp.h>

#define ECHO ((lull_udp_handler){.on_datagram = udp_probe_echo})
#define BROADCASTER ((lull_udp_handler){.broadcast = true, .reuse_port = true})

static int option(int fd, int level, int name)
{
    int value = -1;
    getsockopt(fd, level, name, &value, &(socklen_t){sizeof value});
    return value;
}

static void set_option(int fd, int level, int name, int value)
{
    assert_int_equal(setsockopt(fd, level, name, &value, sizeof value), 0);
}

static const char *settings_of(int fd)
{
    return scratch_text(
        "gro %d broadcast %d sndbuf %d rcvbuf %d pktinfo %d %d freebind %d flags %x",
        option(fd, SOL_UDP, UDP_GRO), option(fd, SOL_SOCKET, SO_BROADCAST),
        option(fd, SOL_SOCKET, SO_SNDBUF), option(fd, SOL_SOCKET, SO_RCVBUF),
        option(fd, IPPROTO_IP, IP_PKTINFO), option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO),
        option(fd, IPPROTO_IP, IP_FREEBIND), (unsigned)fcntl(fd, F_GETFL));
}

/* Descriptors that are no sockets are passed over, so the count may cover them. */
static int activated_socket(const char *address)
{
    const int fd = peer_bind(address, SOCK_DGRAM);
    guard_setenv("LISTEN_PID", scratch_text("%d", getpid()));
    guard_setenv("LISTEN_FDS", scratch_text("%d", fd - STDERR_FILENO));
    return fd;
}

static void close_probe(void *arg)
{
    lull_udp_close(((udp_probe *)arg)->udp);
}

static void expect_restored_by_last_user(int fd)
{
    const char *before = settings_of(fd);
    fixture *f = fixture_new();
    udp_probe *first = udp_probe_bind(f, client_address(fd), BROADCASTER);
    udp_probe_bind(f, client_address(fd), BROADCASTER);
    const char *in_use = settings_of(fd);

    assert_string_not_equal(in_use, before);
    fixture_start(f);
    fixture_call(f, 0, close_probe, first);
    WAIT_UNTIL(first->closes == 1);
    assert_string_equal(settings_of(fd), in_use);
    fixture_stop(f);
    assert_string_equal(settings_of(fd), before);
}

TEST(an_activated_socket_is_left_as_it_was_found)
{
    expect_restored_by_last_user(activated_socket("0.0.0.0:0"));
}

TEST(the_managers_own_options_stay_on)
{
    peer_listen_ipv6(); /* skips the test on a host without it */
    const int fd = activated_socket("[::]:0");

    set_option(fd, SOL_SOCKET, SO_BROADCAST, 1);
    set_option(fd, SOL_SOCKET, SO_SNDBUF, 50000);
    set_option(fd, IPPROTO_IP, IP_PKTINFO, 1);
    expect_restored_by_last_user(fd);
}

TEST(the_next_owner_finds_no_datagrams_joined)
{
    enum { COUNT = 3, LEN = 100 };
    const int fd = activated_socket("127.0.0.1:0");
    fixture *f = fixture_new();
    const udp_probe *p = udp_probe_bind(f, client_address(fd), ECHO);
    const int sender = datagram_connect(p->address);

    lull_udp_pause(p->udp);
    fixture_start(f);
    set_option(sender, SOL_UDP, UDP_SEGMENT, LEN);
    datagram_send(sender, 0, (size_t)COUNT * LEN);
    fixture_stop(f);
    for (unsigned i = 0; i < COUNT; i++)
        datagram_expect(fd, i * LEN, LEN);
}

/* Without IP_PKTINFO on at its arrival, the kernel does not say which address should answer it. */
TEST(a_broadcast_that_waited_for_the_program_is_answered)
{
    const char *address = client_address(activated_socket("0.0.0.0:0"));
    const int client = datagram_socket();
    struct address to;

    set_option(client, SOL_SOCKET, SO_BROADCAST, 1);
    assert_int_equal(address_parse(&to, datagram_on_host("127.255.255.255", address), ADDRESS_DIAL),
                     0);
    assert_int_equal(
        sendto(client, datagram_bytes(1), 9, 0, (struct sockaddr *)&to.storage, to.len), 9);
    fixture *f = fixture_new();
    udp_probe_bind(f, address, ECHO);
    fixture_start(f);
    datagram_expect(client, 1, 9);
}

TEST(a_successor_finds_the_options_still_set)
{
    const int fd = activated_socket("0.0.0.0:0");
    fixture *f = fixture_new();
    const udp_probe *p = udp_probe_bind(f, client_address(fd), BROADCASTER);
    const char *in_use = settings_of(fd);

    p->udp->sock->ownership = SOCKET_GIVEN;
    fixture_start(f);
    fixture_stop(f);
    assert_string_equal(settings_of(fd), in_use);
}

static udp_probe *borrow(fixture *f, int fd, lull_udp_handler handler)
{
    assert_int_equal(
        listen_table_offer(fixture_runtime(f), &(struct lent_socket){.fd = dup(fd)}, 0), 0);
    return udp_probe_bind(f, client_address(fd), handler);
}

TEST(a_successor_that_fails_leaves_no_broadcast_on)
{
    const int fd = datagram_socket();
    fixture *f = fixture_new();

    borrow(f, fd, BROADCASTER);
    assert_int_equal(option(fd, SOL_SOCKET, SO_BROADCAST), 1);
    fixture_free_runtime(f);
    assert_int_equal(option(fd, SOL_SOCKET, SO_BROADCAST), 0);
}

TEST(a_successor_does_not_keep_its_predecessors_broadcast)
{
    const int fd = datagram_socket(), client = datagram_connect(client_address(fd));
    fixture *f = fixture_new();

    set_option(fd, SOL_SOCKET, SO_BROADCAST, 1);
    borrow(f, fd, ECHO);
    assert_int_equal(option(fd, SOL_SOCKET, SO_BROADCAST), 1);
    listen_table_keep_borrowed(f->runtime);
    fixture_start(f);
    datagram_send(client, 0, 1);
    datagram_expect(client, 0, 1);
    assert_int_equal(option(fd, SOL_SOCKET, SO_BROADCAST), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_successor_that_fails_leaves_no_broadcast_on),
        GUARDED(a_successor_does_not_keep_its_predecessors_broadcast),
        GUARDED(an_activated_socket_is_left_as_it_was_found),
        GUARDED(the_managers_own_options_stay_on),
        GUARDED(the_next_owner_finds_no_datagrams_joined),
        GUARDED(a_broadcast_that_waited_for_the_program_is_answered),
        GUARDED(a_successor_finds_the_options_still_set),
    };
    return RUN_SUITE(tests);
}
