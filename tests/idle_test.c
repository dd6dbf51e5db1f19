/* A runtime with nothing to do uses no CPU, and gives memory back. */
#include "tests/support/suite.h"

static uint64_t turns_during(const fixture *f, uint64_t duration_ns)
{
    uint64_t before = fixture_stats(f).turns;
    sleep_ns(duration_ns);
    return fixture_stats(f).turns - before;
}

TEST(an_idle_runtime_makes_no_turns)
{
    fixture *f = fixture_new();
    fixture_serve(f, &echo_handler, NULL);
    for (int i = 0; i < 4; i++)
        assert_true(echo_answers(client_connect(f->address)));
    probe *stuck = probe_accept(f, (lull_handler){0});
    assert_int_equal(probe_send(stuck, PROBE_STUCK_BYTES), 0);

    /* Longer than housekeeping waits, so a worker that kept doing it would never pass. */
    sleep_ns(LULL_MS(1200));
    WAIT_UNTIL(turns_during(f, LULL_MS(2100)) == 0);
    assert_true(fixture_stats(f).sleeps > 0);
}

enum { BURST = 48 << 20 };

static void send_burst(lull_conn *conn)
{
    static const char block[4096];
    for (size_t sent = 0; sent < BURST; sent += sizeof block)
        CHECK_EQUAL(lull_send(conn, block, sizeof block), 0);
    lull_close(conn);
}

TEST(memory_goes_back_to_the_system_after_a_burst)
{
    if (!process_uses_jemalloc())
        skip();
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    size_t before = process_resident_bytes();
    probe_do(p, send_burst);
    assert_true(process_resident_bytes() > before + BURST / 2);
    assert_int_equal(client_read_to_end(p->fd, 0).bytes, BURST);
    WAIT_UNTIL(process_resident_bytes() < before + BURST / 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(an_idle_runtime_makes_no_turns),
        GUARDED(memory_goes_back_to_the_system_after_a_burst),
    };
    return RUN_SUITE(tests);
}
