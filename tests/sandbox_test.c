/* Under a kernel that refuses SIOCOUTQ, as gVisor does, the FIN's acknowledgement is the proof. */
#include "tests/support/suite.h"

#include "runtime/kernel.h"

#include <poll.h>

static int refuse_to_count(int fd)
{
    (void)fd;
    return -ENOTTY;
}

/* gVisor's TCP_INFO has the state, and 0 for every time. */
static int tell_no_times(int fd, struct socket_silence *out)
{
    const int result = linux_kernel.silence(fd, out);

    out->sent_ms = out->heard_ms = out->acknowledged_ms = 0;
    return result;
}

/* gVisor polls POLLERR for a closed socket, even one that ended in order. */
static int fail_once_closed(int fd)
{
    struct socket_silence socket;

    return !linux_kernel.silence(fd, &socket) && socket.closed ? POLLERR | POLLHUP
                                                               : linux_kernel.failure(fd);
}

static struct kernel *sandbox(fixture *f)
{
    f->config.shutdown_timeout_ns = f->config.close_timeout_ns = GUARD_NEVER_NS;
    struct kernel *kernel = fixture_own_kernel(f);

    kernel->unacknowledged = refuse_to_count;
    kernel->silence = tell_no_times;
    kernel->failure = fail_once_closed;
    return kernel;
}

static fixture *sandboxed(unsigned workers)
{
    fixture *f = fixture_new();

    f->config.workers = workers;
    sandbox(f);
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

TEST(a_peer_that_closed_first_gets_an_orderly_end)
{
    probe *p = probe_accept(sandboxed(1), (lull_handler){0});

    assert_int_equal(probe_send(p, 10), 0);
    assert_int_equal(client_read(p->fd, guard_alloc(10), 10), 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 10);
}

/* Linux delays the ACK of a FIN. On gVisor it has come before the socket is first asked. */
static int shut_down_until_acknowledged(int fd, int how)
{
    const int result = linux_kernel.shutdown(fd, how);

    while (!result && how == SHUT_WR && linux_kernel.unacknowledged(fd) > 0)
        sleep_ns(LULL_MS(1));
    return result;
}

static probe *lingering_for(uint64_t linger_ns)
{
    fixture *f = fixture_new();

    f->config.linger_ns = linger_ns;
    sandbox(f)->shutdown = shut_down_until_acknowledged;
    probe *p = probe_accept(f, (lull_handler){0});
    assert_int_equal(probe_send(p, 10), 0);
    probe_do(p, lull_close);
    assert_whole_stream(client_read_to_end(p->fd, 0), 10);
    return p;
}

TEST(a_silent_peer_is_waited_for_only_as_long_as_the_linger)
{
    probe_expect_orderly_end(lingering_for(LULL_MS(20)), 10);
}

TEST(a_peer_that_talks_is_waited_for_beyond_the_linger)
{
    probe *p = lingering_for(LULL_MS(500));

    for (int i = 0; i < 100; i++) {
        assert_int_equal(client_send_text(p->fd, "."), 0);
        sleep_ns(LULL_MS(10));
    }
    assert_int_equal(p->closes, 0);
    probe_expect_orderly_end(p, 10);
    assert_int_equal(p->outcome.discarded, 100);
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
        GUARDED(a_peer_that_closed_first_gets_an_orderly_end),
        GUARDED(a_silent_peer_is_waited_for_only_as_long_as_the_linger),
        GUARDED(a_peer_that_talks_is_waited_for_beyond_the_linger),
        GUARDED(a_reset_is_not_taken_for_that_proof),
        GUARDED(a_close_that_ends_in_a_reset_does_not_wait_for_a_proof_that_cannot_come),
        GUARDED(a_write_timeout_does_not_strike_a_peer_that_has_read_everything),
    };

    return RUN_SUITE(tests);
}
