/* Under a kernel that refuses SIOCOUTQ, as gVisor does, the FIN's acknowledgement is the proof. */
#include "tests/support/suite.h"

#include "runtime/driver/kernel.h"

static int refuse_to_count(int fd)
{
    (void)fd;
    return -ENOTTY;
}

static fixture *sandboxed(unsigned workers)
{
    fixture *f = fixture_new();

    f->config.workers = workers;
    f->config.shutdown_timeout_ns = f->config.close_timeout_ns = GUARD_NEVER_NS;
    fixture_own_kernel(f)->unacknowledged = refuse_to_count;
    return f;
}

TEST(an_exit_is_clean_whoever_closes_first)
{
    for (unsigned workers = 1; workers <= 4; workers += 3) {
        fixture *f = sandboxed(workers);
        const lull_handler handler = {.on_eof = probe_on_eof};
        probe *first = probe_accept(f, handler), *after = probe_accept(f, handler),
              *never = probe_accept(f, handler);
        probe *const all[] = {first, after, never};

        client_half_close(first->fd);
        for (size_t i = 0; i < COUNT_OF(all); i++)
            assert_int_equal(probe_send(all[i], PROBE_STUCK_BYTES), 0);
        lull_shutdown(f->runtime);
        for (size_t i = 0; i < COUNT_OF(all); i++)
            assert_whole_stream(client_read_to_end(all[i]->fd, 0), PROBE_STUCK_BYTES);
        client_half_close(after->fd);
        for (size_t i = 0; i < COUNT_OF(all); i++)
            probe_expect_orderly_end(all[i], PROBE_STUCK_BYTES);
        assert_true(fixture_wait(f)->clean);
    }
}

static probe *closing_with_output_in_the_kernel(fixture *f, bool half_closed)
{
    probe *p =
        probe_accept(f, (lull_handler){.on_eof = probe_on_eof, .socket_send_buffer = KIB(200)});

    if (half_closed)
        client_half_close(p->fd);
    assert_int_equal(probe_send(p, KIB(150)), 0);
    probe_do(p, lull_close);
    WAIT_UNTIL(fixture_stats(f).bytes_queued == 0);
    probe_settle(p);
    assert_int_equal(p->closes, 0);
    return p;
}

TEST(a_reset_is_not_taken_for_that_proof)
{
    for (int half_closed = 0; half_closed < 2; half_closed++) {
        probe *p = closing_with_output_in_the_kernel(sandboxed(1), half_closed);
        client_reset(p->fd);
        assert_true(probe_outcome(p)->error < 0);
        assert_int_equal(p->outcome.delivered, 0);
    }
}

TEST(a_close_that_ends_in_a_reset_does_not_wait_for_a_proof_that_cannot_come)
{
    probe *p = probe_accept(sandboxed(1), (lull_handler){0});

    assert_int_equal(probe_send(p, 10), 0);
    probe_do(p, lull_close_reset);
    const client_stream stream = client_read_to_end(p->fd, 0);
    assert_int_equal(stream.bytes, 10);
    assert_int_equal(stream.error, -ECONNRESET);
}

TEST(a_write_timeout_does_not_strike_a_peer_that_has_read_everything)
{
    probe *p = probe_accept(sandboxed(1), (lull_handler){.write_timeout_ns = LULL_MS(20)});

    assert_int_equal(probe_send(p, 10), 0);
    sleep_ns(LULL_MS(100));
    probe_close_and_expect_all(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(an_exit_is_clean_whoever_closes_first),
        GUARDED(a_reset_is_not_taken_for_that_proof),
        GUARDED(a_close_that_ends_in_a_reset_does_not_wait_for_a_proof_that_cannot_come),
        GUARDED(a_write_timeout_does_not_strike_a_peer_that_has_read_everything),
    };

    return RUN_SUITE(tests);
}
