/* Signals are touched only on request, reach every runtime that asked, and are put back. */
#include "tests/support/shutdown/exit_rig.h"

#include <signal.h>
#include <sys/wait.h>

static const int host_signals[] = {SIGTERM, SIGINT, SIGUSR2, SIGHUP};
static struct sigaction saved[COUNT_OF(host_signals)];
static atomic_uint host_caught;

static void host_handler(int number)
{
    (void)number;
    host_caught++;
}

static void restore_saved(void *arg)
{
    (void)arg;
    for (size_t i = 0; i < COUNT_OF(host_signals); i++)
        sigaction(host_signals[i], &saved[i], NULL);
}

/* A rig in a program that has handlers of its own. */
static lull_config *rig_in_host(void)
{
    host_caught = 0;
    for (size_t i = 0; i < COUNT_OF(host_signals); i++)
        sigaction(host_signals[i], &(struct sigaction){.sa_handler = host_handler}, &saved[i]);
    guard_defer(restore_saved, NULL);
    return rig_new();
}

static bool reaches_host(int number)
{
    unsigned before = host_caught;
    return raise(number) == 0 && host_caught == before + 1;
}

static void expect_host_has_all(void)
{
    for (size_t i = 0; i < COUNT_OF(host_signals); i++)
        assert_true(reaches_host(host_signals[i]));
}

static void start_with_signals(void)
{
    assert_int_equal(lull_handle_signals(rig_runtime()), 0);
    rig_start();
}

TEST(without_a_request_signals_stay_with_the_host)
{
    rig_in_host();
    rig_start();
    expect_host_has_all();
    assert_true(rig_stays_in(LULL_SERVING));
}

TEST(each_default_signal_stops_the_runtime_and_is_then_put_back)
{
    const int numbers[] = {SIGTERM, SIGINT, SIGUSR2};
    rig_in_host();
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        start_with_signals();
        assert_int_equal(lull_handle_signals(rig->runtime), 0);
        assert_true(reaches_host(SIGHUP));
        assert_false(reaches_host(numbers[i]));
        assert_true(rig_wait()->clean);
        expect_host_has_all();
        assert_int_equal(lull_handle_signals(rig->runtime), -ESHUTDOWN);
        fixture_free_runtime(rig->f);
    }
}

TEST(the_setting_chooses_the_signals)
{
    rig_in_host()->signals = LULL_SIGNAL(SIGHUP);
    start_with_signals();
    assert_true(reaches_host(SIGTERM));
    assert_true(rig_stays_in(LULL_SERVING));
    assert_false(reaches_host(SIGHUP));
    rig_wait();
}

TEST(a_signal_before_the_start_takes_effect_then)
{
    rig_in_host();
    assert_int_equal(lull_handle_signals(rig_runtime()), 0);
    assert_false(reaches_host(SIGTERM));
    rig_start();
    assert_true(rig_wait()->clean);
}

TEST(a_runtime_that_never_started_puts_signals_back_too)
{
    rig_in_host();
    assert_int_equal(lull_handle_signals(rig_runtime()), 0);
    fixture_free_runtime(rig->f);
    expect_host_has_all();
}

static void raise_term(void *arg)
{
    (void)arg;
    errno = EDOM;
    CHECK(!reaches_host(SIGTERM));
    CHECK_EQUAL(errno, EDOM);
}

TEST(a_signal_on_any_thread_stops_every_runtime_that_asked)
{
    rig_in_host();
    start_with_signals();
    fixture *asking = fixture_new();
    assert_int_equal(lull_handle_signals(fixture_runtime(asking)), 0);
    fixture_start(asking);
    fixture *deaf = fixture_new();
    fixture_start(deaf);

    thread_join(thread_start(raise_term, NULL));
    rig_wait();
    fixture_wait(asking);
    assert_int_equal(lull_current_phase(deaf->runtime), LULL_SERVING);
    expect_host_has_all();
}

TEST(signals_are_put_back_only_when_the_last_runtime_stops)
{
    rig_in_host();
    fixture *first = fixture_new();
    assert_int_equal(lull_handle_signals(fixture_runtime(first)), 0);
    fixture_start(first);
    start_with_signals();
    fixture_stop(first);
    fixture_free_runtime(first);
    assert_false(reaches_host(SIGTERM));
    rig_wait();
    expect_host_has_all();
}

TEST(a_repeat_changes_nothing_but_a_late_sigint_brings_the_deadline)
{
    rig_in_host();
    start_with_signals();
    int stuck = rig_slow_client(MIB(1));
    assert_false(reaches_host(SIGINT));
    assert_false(reaches_host(SIGINT));
    assert_true(rig_stays_in(LULL_FLUSHING));
    sleep_ns(LULL_SECONDS(1));
    assert_false(reaches_host(SIGTERM));
    assert_false(reaches_host(SIGUSR2));
    assert_true(rig_stays_in(LULL_FLUSHING));

    assert_false(reaches_host(SIGINT));
    assert_int_equal(rig_wait()->connections_cut, 1);
    assert_true(rig_ends_in_reset(stuck));
}

TEST(a_signal_does_not_disturb_a_finalizer)
{
    rig_in_host();
    start_with_signals();
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_block_final, NULL), 0);
    lull_shutdown(rig->runtime);
    WAIT_UNTIL(rig->blocked == 1);
    assert_false(reaches_host(SIGTERM));
    rig->unblocked = true;
    assert_true(rig_wait()->clean);
}

static void count_hangup(void *worker, int number)
{
    CHECK(lull_current_worker() == worker);
    CHECK_EQUAL(number, SIGHUP);
    rig->count++;
}

static int watch_hangup(unsigned index)
{
    return lull_on_signal(rig_worker(index), SIGHUP, count_hangup, rig_worker(index));
}

TEST(another_signal_is_a_callback_on_each_worker_that_asked)
{
    rig_in_host();
    rig_start();
    assert_int_equal(watch_hangup(0), 0);
    assert_int_equal(watch_hangup(1), 0);
    for (unsigned round = 1; round <= 3; round++) {
        assert_false(reaches_host(SIGHUP));
        WAIT_UNTIL(rig->count == 2 * round);
    }
    assert_true(reaches_host(SIGTERM));
    assert_int_equal(rig_phase(), LULL_SERVING);
    rig_stop();
    expect_host_has_all();
    assert_int_equal(watch_hangup(0), -ESHUTDOWN);
}

TEST(signals_that_arrive_before_the_callback_runs_are_merged)
{
    rig_in_host();
    rig_start();
    assert_int_equal(watch_hangup(1), 0);
    rig_block_worker(1);
    for (unsigned i = 0; i < 5; i++)
        assert_false(reaches_host(SIGHUP));
    rig->unblocked = true;
    WAIT_UNTIL(rig->count > 0);
    rig_stop();
    assert_int_equal(rig->count, 1);
}

TEST(a_signal_that_cannot_be_caught_is_refused)
{
    const int numbers[] = {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE, SIGILL, 0, -1, NSIG};
    rig_in_host();
    rig_runtime();
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_int_equal(lull_on_signal(rig_worker(0), numbers[i], count_hangup, NULL), -EINVAL);
}

TEST(watchers_have_a_limit_and_a_stopped_runtime_gives_its_places_back)
{
    rig_in_host();
    for (unsigned round = 0; round < 2; round++) {
        rig_start();
        for (unsigned i = 0; i < LULL_MAX_SIGNAL_WATCHERS; i++)
            assert_int_equal(watch_hangup(0), 0);
        assert_int_equal(watch_hangup(0), -ENOSPC);
        assert_int_equal(lull_handle_signals(rig->runtime), -ENOSPC);
        assert_true(reaches_host(SIGTERM));
        fixture_free_runtime(rig->f);
    }
}

/* The fork shares the parent's wake-up descriptors and inherits its handlers. */
TEST(a_signal_in_a_forked_child_has_its_usual_effect_and_stops_nothing)
{
    rig_in_host();
    assert_true(signal(SIGTERM, SIG_DFL) != SIG_ERR);
    start_with_signals();
    pid_t pid = fork();
    /* In a fork, ThreadSanitizer holds a signal back until the next atomic access. */
    if (pid == 0)
        _exit(raise(SIGTERM) == 0 && EVENTUALLY(host_caught > 0));
    int status = -1;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    assert_true(rig_stays_in(LULL_SERVING));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(without_a_request_signals_stay_with_the_host),
        GUARDED(each_default_signal_stops_the_runtime_and_is_then_put_back),
        GUARDED(the_setting_chooses_the_signals),
        GUARDED(a_signal_before_the_start_takes_effect_then),
        GUARDED(a_runtime_that_never_started_puts_signals_back_too),
        GUARDED(a_signal_on_any_thread_stops_every_runtime_that_asked),
        GUARDED(signals_are_put_back_only_when_the_last_runtime_stops),
        GUARDED(a_repeat_changes_nothing_but_a_late_sigint_brings_the_deadline),
        GUARDED(a_signal_does_not_disturb_a_finalizer),
        GUARDED(another_signal_is_a_callback_on_each_worker_that_asked),
        GUARDED(signals_that_arrive_before_the_callback_runs_are_merged),
        GUARDED(a_signal_that_cannot_be_caught_is_refused),
        GUARDED(watchers_have_a_limit_and_a_stopped_runtime_gives_its_places_back),
        GUARDED(a_signal_in_a_forked_child_has_its_usual_effect_and_stops_nothing),
    };
    return RUN_SUITE(tests);
}
