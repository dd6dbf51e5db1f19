/* The memory that all UDP sockets take together. */
#include "tests/support/net/datagram.h"
#include "tests/support/suite.h"

#define ANY_PORT "127.0.0.1:0"
#define PLAIN ((lull_udp_handler){0})

enum {
    SOCKETS = 20,
    LIMIT = 16 << 20,
    ALLOWANCE = LIMIT / 8,
    ALWAYS_QUEUED = 64 << 10,
    LEN = 1400
};

static fixture *limited_fixture(void)
{
    fixture *f = fixture_new();
    f->config.memory_limit = LIMIT;
    return f;
}

/* Returns how many bytes the socket accepted. */
static size_t fill_queue(const udp_probe *p, const lull_peer *to)
{
    int error = 0;
    while (!error && lull_udp_queued(p->udp) < LIMIT)
        error = lull_udp_send(p->udp, to, datagram_bytes(0), LEN);
    assert_int_equal(error, -ENOBUFS);
    return lull_udp_queued(p->udp);
}

TEST(queues_are_bounded_in_total_and_each_is_told_when_it_has_room)
{
    fixture *f = limited_fixture();
    atomic_bool *jammed = datagram_jam(f);
    const lull_peer to = datagram_peer(datagram_socket());
    const udp_probe *probes[SOCKETS];
    size_t total = 0;

    for (int i = 0; i < SOCKETS; i++) {
        probes[i] = udp_probe_bind(f, ANY_PORT, PLAIN);
        const size_t queued = fill_queue(probes[i], &to);
        assert_true(queued > ALWAYS_QUEUED - 4 * LEN);
        total += queued;
    }
    assert_in_range(total, ALLOWANCE, ALLOWANCE + SOCKETS * ALWAYS_QUEUED);
    fixture_start(f);
    fixture_take_turns(f, 0);
    for (int i = 0; i < SOCKETS; i++)
        assert_int_equal(probes[i]->writables, 0);
    *jammed = false;
    for (int i = 0; i < SOCKETS; i++)
        WAIT_UNTIL(probes[i]->writables == 1);
    assert_int_equal(fixture_stop(f)->bytes_delivered, total);

    fixture_free_runtime(f);
    assert_true(fill_queue(udp_probe_bind(f, ANY_PORT, PLAIN), &to) > ALLOWANCE / 2);
}

static void pause_at_first(lull_udp *udp, const lull_datagram *datagram)
{
    if (((udp_probe *)lull_udp_data(udp))->datagrams == 0)
        lull_udp_pause(udp);
    udp_probe_note(udp, datagram);
}

static void resume(void *arg)
{
    lull_udp_resume(((udp_probe *)arg)->udp);
}

TEST(paused_batches_are_bounded_in_total_and_lose_nothing)
{
    enum { PAUSED = 60, EACH = 4, SLOT = 64 << 10 };
    fixture *f = limited_fixture();
    udp_probe *probes[PAUSED];

    for (int i = 0; i < PAUSED; i++) {
        probes[i] = udp_probe_bind(f, ANY_PORT, (lull_udp_handler){.on_datagram = pause_at_first});
        const int fd = datagram_connect(probes[i]->address);
        for (unsigned number = 0; number < EACH; number++)
            datagram_send(fd, number, 1);
    }
    fixture_start(f);
    for (int i = 0; i < PAUSED; i++)
        WAIT_UNTIL(probes[i]->datagrams == 1);
    /* Each datagram has one byte, and takes a slot once it has been read. */
    assert_in_range(fixture_stats(f).bytes_received, PAUSED, PAUSED + ALLOWANCE / SLOT);
    for (int i = 0; i < PAUSED; i++) {
        fixture_call(f, 0, resume, probes[i]);
        WAIT_UNTIL(probes[i]->datagrams == EACH);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(queues_are_bounded_in_total_and_each_is_told_when_it_has_room),
        GUARDED(paused_batches_are_bounded_in_total_and_lose_nothing),
    };
    return RUN_SUITE(tests);
}
