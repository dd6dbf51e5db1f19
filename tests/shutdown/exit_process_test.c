/* A whole process, from SIGTERM to its exit status. */
#include "tests/support/shutdown/exit_rig.h"

#include <signal.h>

static void serve_a_slow_talker(size_t len)
{
    rig_new()->linger_ns = NEVER;
    child *server = rig_fork(NULL);
    int fd = rig_slow_client(len);
    child_signal(server, SIGTERM);
    WAIT_UNTIL(rig->drained == 1);

    assert_whole_stream(client_read_slowly_talking(fd), len);
    client_half_close(fd);
    assert_int_equal(child_wait(server), 0);
    assert_holds(child_stderr(server), "stopped clean in ");
    assert_int_equal(child_reported(server, "accepted"), len);
    assert_int_equal(child_reported(server, "delivered"), len);
}

TEST(a_slow_talker_gets_a_reply_that_fits_the_kernels_buffer)
{
    serve_a_slow_talker(MIB(1));
}

TEST(a_slow_talker_gets_a_reply_that_is_still_being_sent)
{
    serve_a_slow_talker(MIB(16));
}

TEST(a_client_that_never_reads_is_reset_at_the_deadline_and_reported)
{
    const uint64_t timeout_ns = LULL_MS(300);
    rig_new()->shutdown_timeout_ns = timeout_ns;
    child *server = rig_fork(NULL);
    int fd = rig_slow_client(RIG_BIG);
    uint64_t signalled_ns = now_ns();
    child_signal(server, SIGTERM);

    assert_int_equal(child_wait(server), 1);
    assert_true(now_ns() - signalled_ns >= timeout_ns);
    client_stream stream = client_read_to_end(fd, 0);
    assert_true(stream.intact);
    assert_int_equal(stream.error, -ECONNRESET);

    assert_holds(child_stderr(server), "stopped unclean in ");
    uint64_t delivered = child_reported(server, "delivered");
    assert_in_range(delivered, 1, stream.bytes);
    assert_int_equal(child_reported(server, "accepted"), RIG_BIG);
    assert_int_equal(child_reported(server, "cut"), RIG_BIG - delivered);
    assert_int_equal(child_reported(server, "abandoned"), 0);
}

TEST(bytes_that_a_peer_abandons_leave_the_status_at_zero)
{
    rig_new();
    child *server = rig_fork(NULL);
    int fd = rig_slow_client(RIG_BIG);
    child_signal(server, SIGTERM);
    WAIT_UNTIL(rig->drained == 1);
    client_reset(fd);

    assert_int_equal(child_wait(server), 0);
    uint64_t abandoned = child_reported(server, "abandoned");
    assert_true(abandoned > 0);
    assert_int_equal(child_reported(server, "delivered"), RIG_BIG - abandoned);
    assert_string_equal(strchr(child_stdout(server), '\n'), "\n");
}

static int fail_to_save(void *arg)
{
    (void)arg;
    return -ENOSPC;
}

static void add_failing_finalizer(void)
{
    CHECK_EQUAL(lull_add_finalizer(rig->runtime, fail_to_save, NULL), 0);
}

TEST(a_failed_finalizer_makes_the_status_one)
{
    rig_new();
    child *server = rig_fork(add_failing_finalizer);
    int fd = rig_client();
    child_signal(server, SIGTERM);
    assert_true(rig_ends_with(fd, ""));
    assert_int_equal(child_wait(server), 1);
}

static void start_early(void)
{
    CHECK_EQUAL(lull_handle_signals(rig->runtime), 0);
    CHECK_EQUAL(lull_start(rig->runtime), 0);
}

TEST(run_takes_over_a_runtime_that_has_started)
{
    rig_new();
    child *server = rig_fork(start_early);
    int fd = rig_client();
    child_signal(server, SIGTERM);
    assert_true(rig_ends_with(fd, ""));
    assert_int_equal(child_wait(server), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_slow_talker_gets_a_reply_that_fits_the_kernels_buffer),
        GUARDED(a_slow_talker_gets_a_reply_that_is_still_being_sent),
        GUARDED(a_client_that_never_reads_is_reset_at_the_deadline_and_reported),
        GUARDED(bytes_that_a_peer_abandons_leave_the_status_at_zero),
        GUARDED(a_failed_finalizer_makes_the_status_one),
        GUARDED(run_takes_over_a_runtime_that_has_started),
    };
    return RUN_SUITE(tests);
}
