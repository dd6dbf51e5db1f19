/* UDP sockets in service. */
#include "net/udp/udp.h"
#include "tests/support/net/datagram.h"
#include "tests/support/suite.h"

#include <netinet/in.h>
#include <netinet/udp.h>

#define ANY_PORT "127.0.0.1:0"
#define ECHO ((lull_udp_handler){.on_datagram = udp_probe_echo})
#define PLAIN ((lull_udp_handler){0})

static void queue(udp_probe *p, const lull_peer *to, unsigned number, size_t len)
{
    CHECK_EQUAL(lull_udp_send(p->udp, to, datagram_bytes(number), len), 0);
}

static bool has_ipv6(void)
{
    const int fd = peer_try_bind("[::1]:0", SOCK_DGRAM);
    return fd >= 0 && close(fd) == 0;
}

TEST(datagrams_of_every_size_come_back_whole)
{
    static const size_t sizes[] = {0, 1, 0, 1472, 9000, 65507};
    fixture *f = fixture_new();
    udp_probe *p = udp_probe_bind(f, ANY_PORT, ECHO);
    fixture_start(f);
    const int fd = datagram_connect(p->address);
    size_t total = 0;
    for (unsigned i = 0; i < COUNT_OF(sizes); total += sizes[i++]) {
        datagram_send(fd, i, sizes[i]);
        datagram_expect(fd, i, sizes[i]);
    }
    assert_int_equal(fixture_stop(f)->bytes_delivered, total);
    assert_int_equal(p->outcome.accepted, total);
    assert_int_equal(p->outcome.delivered, total);
    assert_int_equal(p->outcome.error, 0);
    assert_int_equal(p->truncated, 0);
    char text[LULL_ADDRESS_MAX];
    assert_string_equal(lull_peer_format(&p->last_peer, text), client_address(fd));
}

TEST(after_a_burst_the_worker_sleeps_and_still_hears)
{
    fixture *f = fixture_new();
    const int fd = datagram_connect(udp_probe_bind(f, ANY_PORT, ECHO)->address);
    for (unsigned i = 0; i < 20; i++)
        datagram_send(fd, i, 10);
    fixture_start(f);
    for (unsigned i = 0; i < 20; i++)
        datagram_expect(fd, i, 10);
    _Atomic uint64_t *sleeps = COUNTER(fixture_worker(f, 0), sleeps); /* without the boss's */
    const uint64_t before = *sleeps;
    fixture_take_turns(f, 0); /* in case it was asleep already */
    WAIT_UNTIL(*sleeps > before);
    datagram_send(fd, 20, 10);
    datagram_expect(fd, 20, 10);
}

TEST(a_datagram_over_max_size_is_flagged_and_spares_the_next)
{
    fixture *f = fixture_new();
    udp_probe *p = udp_probe_bind(
        f, ANY_PORT, (lull_udp_handler){.on_datagram = udp_probe_echo, .max_size = 100});
    const int fd = datagram_connect(p->address);
    datagram_send(fd, 0, 101);
    datagram_send(fd, 1, 100);
    fixture_start(f);
    datagram_expect(fd, 0, 100);
    datagram_expect(fd, 1, 100);
    assert_int_equal(fixture_stop(f)->input_discarded, 1);
    assert_int_equal(p->truncated, 1);
}

/* A connected client hears nothing that comes from another address. */
TEST(a_wildcard_socket_replies_from_the_address_that_was_asked)
{
    fixture *f = fixture_new();
    const udp_probe *probes[] = {udp_probe_bind(f, "0.0.0.0:0", ECHO),
                                 udp_probe_bind(f, ":0", ECHO)};
    fixture_start(f);
    for (unsigned i = 0; i < 2 * COUNT_OF(probes); i++) {
        const int fd = datagram_connect(
            datagram_on_host(i % 2 ? "127.0.0.2" : "127.0.0.3", probes[i / 2]->address));
        datagram_send(fd, i, 10);
        datagram_expect(fd, i, 10);
    }
    if (has_ipv6()) {
        const int fd = datagram_connect(datagram_on_host("[::1]", probes[1]->address));
        datagram_send(fd, 0, LULL_DATAGRAM_MAX);
        datagram_expect(fd, 0, LULL_DATAGRAM_MAX);
        fixture_stop(f);
        assert_memory_equal(probes[1]->last_peer.local_host, &in6addr_loopback, 16);
    }
}

TEST(a_run_leaves_as_one_message_and_arrives_as_datagrams)
{
    fixture *f = fixture_new();
    udp_probe *p = udp_probe_bind(f, ANY_PORT, PLAIN);
    const int fd = datagram_socket();
    const lull_peer to = datagram_peer(fd);
    for (unsigned i = 0; i <= 40; i++)
        queue(p, &to, i, i < 40 ? 500 : 7);
    assert_int_equal(lull_udp_queued(p->udp), 40 * 500 + 7);
    fixture_start(f);
    for (unsigned i = 0; i <= 40; i++)
        datagram_expect(fd, i, i < 40 ? 500 : 7);
    fixture_stop(f);
    assert_in_range(fixture_stats(f).sends_submitted, 1, 3); /* the queue grows in steps */
}

enum { MIXED = 3000, ROUND = 70 };

static struct {
    size_t lens[MIXED];
    unsigned sent;
} mixed;

static void send_round(lull_udp *udp)
{
    for (unsigned i = 0; i < ROUND && mixed.sent < MIXED; i++, mixed.sent++)
        queue(lull_udp_data(udp), NULL, mixed.sent, mixed.lens[mixed.sent]);
}

static void check_mixed(lull_udp *udp, const lull_datagram *datagram)
{
    udp_probe *p = lull_udp_data(udp);
    const unsigned number = p->datagrams;
    if (CHECK_EQUAL(datagram->len, mixed.lens[number]))
        CHECK(memcmp(datagram->data, datagram_bytes(number), datagram->len) == 0);
    if (++p->datagrams == mixed.sent)
        send_round(udp);
}

/* Both ends segment and join, since both are lull's. */
TEST(boundaries_and_order_survive_any_mix_of_sizes)
{
    static const size_t sizes[] = {0, 1, 2, 99, 100, 101, 700};
    prng random = prng_new(0);
    for (unsigned i = 0; i < MIXED; i++) {
        const bool repeats = i && (prng_below(&random, 4) || i % 500 < 80);
        mixed.lens[i] = repeats ? mixed.lens[i - 1] : sizes[prng_below(&random, COUNT_OF(sizes))];
    }
    fixture *f = fixture_new();
    udp_probe *server = udp_probe_bind(f, ANY_PORT, ECHO);
    udp_probe *client =
        udp_probe_connect(f, server->address, (lull_udp_handler){.on_datagram = check_mixed});
    send_round(client->udp);
    fixture_start(f);
    WAIT_UNTIL(client->datagrams == MIXED);
    assert_true(fixture_stop(f)->clean);
}

static int refuse_segments(int fd, struct mmsghdr *messages, unsigned count)
{
    unsigned plain = 0;
    while (plain < count && messages[plain].msg_hdr.msg_controllen == 0)
        plain++;
    return plain ? linux_kernel.send_many(fd, messages, plain) : -EIO;
}

TEST(a_route_that_refuses_to_segment_gets_each_datagram_alone)
{
    fixture *f = fixture_new();
    fixture_own_kernel(f)->send_many = refuse_segments;
    const int fd = datagram_socket();
    udp_probe *p = udp_probe_connect(f, client_address(fd), PLAIN);
    for (unsigned i = 0; i < 100; i++)
        queue(p, NULL, i, 30);
    fixture_start(f);
    for (unsigned i = 0; i < 100; i++)
        datagram_expect(fd, i, 30);
    assert_int_equal(fixture_stop(f)->bytes_delivered, 3000);
    assert_int_equal(p->lost + p->errors, 0);
}

TEST(a_bad_datagram_or_a_peer_that_left_harms_no_other)
{
    fixture *f = fixture_new();
    udp_probe *p = udp_probe_bind(f, ANY_PORT, PLAIN);
    const int fd = datagram_socket();
    const lull_peer good = datagram_peer(fd);
    lull_peer gone, ipv6, bad = good;
    bad.port = 0;
    assert_int_equal(lull_peer_parse(&gone, datagram_refusing()), 0);
    assert_int_equal(lull_peer_parse(&ipv6, "[::1]:9"), 0);
    for (unsigned i = 0; i < 20; i++) {
        queue(p, &gone, i, 10);
        queue(p, &bad, i, 5);
        queue(p, &bad, i, 5);
        assert_int_equal(lull_udp_send(p->udp, &good, datagram_bytes(0), 65508), -EMSGSIZE);
        assert_int_equal(lull_udp_send(p->udp, &ipv6, "x", 1), -EAFNOSUPPORT);
        assert_int_equal(lull_udp_send(p->udp, NULL, "x", 1), -EDESTADDRREQ);
        queue(p, &good, i, 10);
    }
    fixture_start(f);
    for (unsigned i = 0; i < 20; i++)
        datagram_expect(fd, i, 10);
    const lull_report *report = fixture_stop(f);
    assert_int_equal(report->bytes_abandoned, 200);
    assert_int_equal(report->bytes_delivered, 400);
    assert_int_equal(p->lost, 40);
    assert_int_equal(p->last_peer.port, 0);
    assert_int_equal(p->outcome.error, -EINVAL);
}

static void send_ten_bytes(void *p)
{
    queue(p, NULL, 0, 10);
}

/* One that is paused meets the error in its next send, where the other meets it in a read. */
TEST(a_connected_socket_reports_a_refusal_and_loses_no_send_to_it)
{
    fixture *f = fixture_new();
    udp_probe *reading = udp_probe_connect(f, datagram_refusing(), PLAIN);
    udp_probe *paused = udp_probe_connect(f, datagram_refusing(), PLAIN);
    lull_udp_pause(paused->udp);
    send_ten_bytes(reading);
    fixture_start(f);
    WAIT_UNTIL(reading->last_error == -ECONNREFUSED);
    WAIT_UNTIL((fixture_call(f, 0, send_ten_bytes, paused), paused->errors > 2));
    assert_int_equal(fixture_stop(f)->bytes_abandoned, 0);
    assert_int_equal(paused->last_error, -ECONNREFUSED);
    assert_int_equal(reading->lost + paused->lost, 0);
}

static int send_buffer(int fd)
{
    int size = 0;
    assert_int_equal(linux_kernel.get_option(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size), 0);
    return size;
}

TEST(a_bound_socket_has_more_room_than_a_dead_neighbour_can_hold)
{
    const udp_probe *p = udp_probe_bind(fixture_new(), ANY_PORT, PLAIN);
    const int usual = send_buffer(datagram_socket()), roomy = send_buffer(p->udp->fd);
    assert_true(roomy >= 2 * usual || roomy >= (int)KIB(512));
}

TEST(a_full_queue_refuses_at_once_and_says_when_it_has_room)
{
    fixture *f = fixture_new();
    atomic_bool *jammed = datagram_jam(f);
    udp_probe *p = udp_probe_bind(f, ANY_PORT, (lull_udp_handler){.send_limit = 640});
    const int fd = datagram_connect(p->address);
    const lull_peer to = datagram_peer(fd);
    for (unsigned i = 0; i < 10; i++)
        queue(p, &to, i, 0);
    assert_int_equal(lull_udp_send(p->udp, &to, "", 0), -ENOBUFS);
    fixture_start(f);
    datagram_send(fd, 0, 1);
    WAIT_UNTIL(p->datagrams == 1);
    assert_int_equal(p->writables, 0);
    *jammed = false;
    for (unsigned i = 0; i < 10; i++)
        datagram_expect(fd, i, 0);
    WAIT_UNTIL(p->writables == 1);
    datagram_expect_none(fd);
}

static void echo_and_pause(lull_udp *udp, const lull_datagram *datagram)
{
    udp_probe_echo(udp, datagram);
    lull_udp_pause(udp);
}

static void resume(void *udp)
{
    lull_udp_resume(udp);
}

TEST(a_pause_holds_the_rest_of_a_batch_and_of_a_run)
{
    fixture *f = fixture_new();
    udp_probe *p = udp_probe_bind(f, ANY_PORT, (lull_udp_handler){.on_datagram = echo_and_pause});
    const int fd = datagram_connect(p->address), segment_size = 10;
    assert_int_equal(setsockopt(fd, SOL_UDP, UDP_SEGMENT, &segment_size, sizeof segment_size), 0);
    for (unsigned i = 0; i < 6; i++)
        datagram_send(fd, 30 * i, 30);
    fixture_start(f);
    for (unsigned i = 0; i < 18; i++) {
        datagram_expect(fd, 10 * i, 10);
        assert_int_equal(p->datagrams, i + 1);
        fixture_call(f, 0, resume, p->udp);
    }
}

static void echo_and_close(lull_udp *udp, const lull_datagram *datagram)
{
    udp_probe_echo(udp, datagram);
    lull_udp_close(udp);
}

TEST(close_sends_the_queue_and_abort_abandons_it)
{
    fixture *f = fixture_new();
    udp_probe *p = udp_probe_bind(f, ANY_PORT, (lull_udp_handler){.on_datagram = echo_and_close});
    udp_probe *aborted = udp_probe_bind(f, ANY_PORT, PLAIN);
    const int fd = datagram_connect(p->address), other = datagram_socket();
    for (unsigned i = 0; i < 10; i++)
        datagram_send(fd, i, 10);
    const lull_peer to = datagram_peer(other);
    queue(aborted, &to, 0, 7);
    lull_udp_abort(aborted->udp);
    fixture_start(f);
    datagram_expect(fd, 0, 10);
    WAIT_UNTIL(p->closes && aborted->closes);
    assert_int_equal(p->outcome.discarded, 90);
    assert_int_equal(aborted->outcome.error, -ECONNABORTED);
    datagram_expect_none(other);
    assert_int_equal(fixture_stop(f)->bytes_abandoned, 7);
}

TEST(a_close_that_makes_no_progress_times_out)
{
    fixture *f = fixture_new();
    f->config.close_timeout_ns = LULL_MS(10);
    datagram_jam(f);
    udp_probe *p = udp_probe_connect(f, datagram_refusing(), PLAIN);
    queue(p, NULL, 0, 9);
    lull_udp_close(p->udp);
    fixture_start(f);
    WAIT_UNTIL(p->closes);
    assert_int_equal(p->outcome.error, -ETIMEDOUT);
    assert_int_equal(fixture_stop(f)->bytes_abandoned, 9);
}

/* Its input never runs dry. */
static int receive_endlessly(int fd, struct mmsghdr *messages, unsigned count)
{
    return recvmmsg(fd, messages, count, MSG_DONTWAIT | MSG_PEEK, NULL) < 0 ? -errno : (int)count;
}

TEST(a_flood_stops_neither_other_sockets_nor_shutdown)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    f->config.shutdown_timeout_ns = GUARD_NEVER_NS;
    fixture_own_kernel(f)->receive_many = receive_endlessly;
    udp_probe *p = udp_probe_bind(f, ANY_PORT, PLAIN);
    datagram_send(datagram_connect(p->address), 0, 0);
    const int fd = client_connect(fixture_serve(f, &echo_handler, NULL));
    WAIT_UNTIL(p->datagrams > 1000);
    for (int i = 0; i < 5; i++)
        assert_true(echo_answers(fd));
    assert_true(fixture_stop(f)->clean);
}

static void note_worker(lull_udp *udp, const lull_datagram *datagram)
{
    (void)datagram;
    CHECK(lull_current_worker() == lull_udp_worker(udp));
    ++*(atomic_uint *)lull_udp_data(udp);
}

TEST(reuse_port_spreads_a_port_and_nothing_else_shares_one)
{
    static atomic_uint counts[2];
    const lull_udp_handler handler = {.on_datagram = note_worker, .reuse_port = true};
    fixture *f = fixture_new();
    lull_udp *first;
    assert_int_equal(lull_udp_bind(fixture_worker(f, 0), ANY_PORT, &handler, counts, &first), 0);
    const char *address = datagram_on_host("127.0.0.1", lull_udp_address(first));
    assert_int_equal(lull_udp_bind(fixture_worker(f, 1), address, &handler, counts + 1, NULL), 0);
    assert_int_equal(lull_udp_bind(fixture_worker(f, 1), address, &PLAIN, NULL, NULL), -EADDRINUSE);
    fixture_start(f);
    for (unsigned i = 0; i < 64; i++)
        datagram_send(datagram_connect(address), i, 1);
    WAIT_UNTIL(counts[0] + counts[1] == 64);
    assert_true(counts[0] && counts[1]);
}

TEST(peers_convert_to_and_from_text_and_bad_input_is_named)
{
    static const char *const texts[] = {"192.0.2.1:53", "[2001:db8::1]:65535", "[fe80::1%lo]:1"};
    lull_peer parsed;
    char text[LULL_ADDRESS_MAX];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_int_equal(lull_peer_parse(&parsed, texts[i]), 0);
        assert_string_equal(lull_peer_format(&parsed, text), texts[i]);
    }
    lull_worker *worker = fixture_worker(fixture_new(), 0);
    assert_int_equal(lull_udp_bind(worker, "unix:@udp", &PLAIN, NULL, NULL), -EINVAL);
    assert_holds(lull_error(), "UDP needs an IP address");
    assert_int_equal(lull_udp_connect(worker, "unix:@udp", &PLAIN, NULL, NULL), -EINVAL);
    assert_int_equal(lull_udp_connect(worker, "127.0.0.1:0", &PLAIN, NULL, NULL), -EINVAL);
    assert_int_equal(lull_udp_bind(worker, NULL, &PLAIN, NULL, NULL), -EINVAL);
    assert_int_equal(lull_udp_bind(worker, ANY_PORT, NULL, NULL, NULL), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(datagrams_of_every_size_come_back_whole),
        GUARDED(after_a_burst_the_worker_sleeps_and_still_hears),
        GUARDED(a_datagram_over_max_size_is_flagged_and_spares_the_next),
        GUARDED(a_wildcard_socket_replies_from_the_address_that_was_asked),
        GUARDED(a_run_leaves_as_one_message_and_arrives_as_datagrams),
        GUARDED(boundaries_and_order_survive_any_mix_of_sizes),
        GUARDED(a_route_that_refuses_to_segment_gets_each_datagram_alone),
        GUARDED(a_bad_datagram_or_a_peer_that_left_harms_no_other),
        GUARDED(a_connected_socket_reports_a_refusal_and_loses_no_send_to_it),
        GUARDED(a_bound_socket_has_more_room_than_a_dead_neighbour_can_hold),
        GUARDED(a_full_queue_refuses_at_once_and_says_when_it_has_room),
        GUARDED(a_pause_holds_the_rest_of_a_batch_and_of_a_run),
        GUARDED(close_sends_the_queue_and_abort_abandons_it),
        GUARDED(a_close_that_makes_no_progress_times_out),
        GUARDED(a_flood_stops_neither_other_sockets_nor_shutdown),
        GUARDED(reuse_port_spreads_a_port_and_nothing_else_shares_one),
        GUARDED(peers_convert_to_and_from_text_and_bad_input_is_named),
    };
    return RUN_SUITE(tests);
}
