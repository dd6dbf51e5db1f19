#include "tests/support/net/datagram.h"

#include "net/address/address.h"
#include "runtime/driver/kernel.h"
#include "tests/support/suite.h"

#include <stdio.h>

enum { NUMBERS = 4093 };

static int open_socket(const char *text, enum address_use use)
{
    struct address address;
    assert_int_equal(address_parse(&address, text, use), 0);
    const int fd = guard_fd(socket(address.storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const struct timeval limit = {.tv_sec = WAIT_LIMIT_S};
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), 0);
    const struct sockaddr *name = (const struct sockaddr *)&address.storage;
    assert_int_equal(
        use == ADDRESS_DIAL ? connect(fd, name, address.len) : bind(fd, name, address.len), 0);
    return fd;
}

int datagram_socket(void)
{
    return open_socket("127.0.0.1:0", ADDRESS_LISTEN);
}

int datagram_connect(const char *address)
{
    return open_socket(address, ADDRESS_DIAL);
}

/* Being connected elsewhere, the socket holds its port and takes nothing. */
const char *datagram_refusing(void)
{
    return client_address(datagram_connect(client_address(datagram_socket())));
}

const char *datagram_on_host(const char *host, const char *address)
{
    return scratch_text("%s%s", host, strrchr(address, ':'));
}

lull_peer datagram_peer(int fd)
{
    lull_peer parsed;
    assert_int_equal(lull_peer_parse(&parsed, client_address(fd)), 0);
    return parsed;
}

static unsigned char noise[NUMBERS + KIB(64)];

__attribute__((constructor)) static void make_noise(void)
{
    prng random = prng_new(0);
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (unsigned char)prng_next(&random);
}

const void *datagram_bytes(unsigned number)
{
    return noise + number % NUMBERS;
}

void datagram_send(int fd, unsigned number, size_t len)
{
    assert_int_equal(send(fd, datagram_bytes(number), len, 0), len);
}

void datagram_expect(int fd, unsigned number, size_t len)
{
    static char got[KIB(64)];
    /* The end of a ring interrupts the thread that made it, some milliseconds later. */
    const ssize_t result = TEMP_FAILURE_RETRY(recv(fd, got, sizeof got, 0));
    if (result < 0)
        fail_msg("no datagram came: %s", strerrordesc_np(errno));
    assert_int_equal(result, len);
    assert_memory_equal(got, datagram_bytes(number), len);
}

void datagram_expect_none(int fd)
{
    char byte;
    assert_int_equal(recv(fd, &byte, 1, MSG_DONTWAIT), -1);
}

void udp_probe_note(lull_udp *udp, const lull_datagram *datagram)
{
    udp_probe *p = lull_udp_data(udp);
    p->last_peer = datagram->from;
    p->truncated += datagram->truncated;
    p->datagrams++;
}

void udp_probe_echo(lull_udp *udp, const lull_datagram *datagram)
{
    CHECK_EQUAL(lull_udp_send(udp, &datagram->from, datagram->data, datagram->len), 0);
    udp_probe_note(udp, datagram);
}

static void on_error(lull_udp *udp, int error, const lull_datagram *lost)
{
    udp_probe *p = lull_udp_data(udp);
    if (lost)
        p->last_peer = lost->from;
    p->last_error = error;
    ++*(lost ? &p->lost : &p->errors);
}

static void on_writable(lull_udp *udp)
{
    ((udp_probe *)lull_udp_data(udp))->writables++;
}

static void on_drain(lull_udp *udp)
{
    ((udp_probe *)lull_udp_data(udp))->drains++;
}

static void on_close(lull_udp *udp, const lull_outcome *outcome)
{
    udp_probe *p = lull_udp_data(udp);
    CHECK_EQUAL(lull_udp_send(udp, &p->last_peer, "x", 1), -EPIPE);
    CHECK_EQUAL(outcome->reason[0] != '\0', outcome->error != 0);
    lull_udp_abort(udp);
    p->outcome = *outcome;
    CHECK_EQUAL(p->closes++, 0);
}

static udp_probe *open_probe(fixture *f, const char *address, lull_udp_handler handler,
                             __typeof__(lull_udp_bind) *open)
{
    udp_probe *p = guard_alloc(sizeof *p);
    handler.on_datagram = handler.on_datagram ? handler.on_datagram : udp_probe_note;
    handler.on_drain = handler.on_drain ? handler.on_drain : on_drain;
    handler.on_error = on_error;
    handler.on_writable = on_writable;
    handler.on_close = on_close;
    if (open(fixture_worker(f, 0), address, &handler, p, &p->udp))
        fail_msg("%s", lull_error());
    (void)snprintf(p->address, sizeof p->address, "%s", lull_udp_address(p->udp));
    return p;
}

udp_probe *udp_probe_bind(fixture *f, const char *address, lull_udp_handler handler)
{
    return open_probe(f, address, handler, lull_udp_bind);
}

udp_probe *udp_probe_connect(fixture *f, const char *address, lull_udp_handler handler)
{
    return open_probe(f, address, handler, lull_udp_connect);
}

static atomic_bool jammed; /* publishes nothing */

static int send_unless_jammed(int fd, struct mmsghdr *messages, unsigned count)
{
    return jammed ? -EAGAIN : linux_kernel.send_many(fd, messages, count);
}

atomic_bool *datagram_jam(fixture *f)
{
    fixture_own_kernel(f)->send_many = send_unless_jammed;
    jammed = true;
    return &jammed;
}
