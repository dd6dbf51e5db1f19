/* Asking for shutdown and waiting for it: from anywhere, at any time, any number of times. */
#include "tests/support/shutdown/exit_rig.h"

#include <pthread.h>
#include <signal.h>

enum { ASKERS = 4, LIVES = 2000, LIVES_AT_ONCE = 8 };

TEST(a_request_brings_its_own_times)
{
    rig_new()->quiet_period_ns = LATER;
    rig_start();
    lull_shutdown_within(rig->runtime, 0, NEVER);
    assert_true(rig_wait()->clean);
}

TEST(a_first_request_may_be_longer_than_the_settings_and_a_plain_one_changes_nothing)
{
    rig_new()->shutdown_timeout_ns = LULL_MS(10);
    rig_start();
    lull_shutdown_within(rig->runtime, LATER, NEVER);
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_DRAINING));
    lull_shutdown_within(rig->runtime, 0, NEVER);
    assert_true(rig_wait()->clean);
}

TEST(a_later_request_cannot_lengthen_the_timeout)
{
    rig_new()->shutdown_timeout_ns = LULL_MS(100);
    rig_start();
    rig_slow_client(MIB(1));
    rig_drain();
    lull_shutdown_within(rig->runtime, NEVER, NEVER);
    assert_int_equal(rig_wait()->connections_cut, 1);
}

TEST(a_later_request_cannot_lengthen_the_quiet_period)
{
    rig_new();
    rig_start();
    rig_hold_drain();
    lull_shutdown_within(rig->runtime, NEVER, NEVER);
    rig_end_drain();
    assert_true(rig_wait()->clean);
}

TEST(a_later_timeout_counts_from_its_request)
{
    const uint64_t timeout_ns = LULL_MS(60);
    rig_new();
    rig_start();
    rig_slow_client(MIB(1));
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_FLUSHING));
    uint64_t asked_ns = now_ns();
    lull_shutdown_within(rig->runtime, 0, timeout_ns);
    assert_int_equal(rig_wait()->connections_cut, 1);
    assert_true(now_ns() - asked_ns >= timeout_ns);
}

TEST(the_longest_times_do_not_wrap_around)
{
    rig_new();
    rig_start();
    lull_shutdown_within(rig->runtime, UINT64_MAX, UINT64_MAX);
    assert_true(rig_stays_in(LULL_DRAINING));
    lull_shutdown_within(rig->runtime, 0, UINT64_MAX);
    assert_true(rig_wait()->clean);
}

static void stop_twice(void *runtime)
{
    lull_shutdown(runtime);
    lull_shutdown_within(runtime, LATER, NEVER);
}

static void ask(void *arg)
{
    (void)arg;
    stop_twice(rig->runtime);
}

static void ask_on_signal(int number)
{
    (void)number;
    lull_shutdown(rig->runtime);
}

static void ask_on_phase(void *arg, lull_phase phase)
{
    (void)phase;
    ask(arg);
    rig->count++;
}

static int ask_in_finalizer(void *word)
{
    ask(NULL);
    return rig_note_final(word);
}

static void keep_asking_then_wait(void *report)
{
    rig_block(NULL);
    while (rig_phase() != LULL_STOPPED) {
        ask(NULL);
        CHECK_EQUAL(raise(SIGUSR1), 0);
        sched_yield();
    }
    CHECK_EQUAL(lull_wait(rig->runtime, report), 0);
}

static void block_then_ask(void *arg)
{
    rig_block(arg);
    ask(arg);
}

TEST(requests_from_everywhere_at_once_make_one_shutdown)
{
    static lull_report reports[ASKERS];
    test_thread *threads[ASKERS];
    struct sigaction before;
    rig_new();
    rig_start();
    int fd = rig_client();
    assert_int_equal(lull_subscribe(rig->runtime, ask_on_phase, NULL), 0);
    assert_int_equal(lull_add_hook(rig_worker(0), ask, NULL), 0);
    assert_int_equal(lull_add_finalizer(rig->runtime, ask_in_finalizer, WORD("final")), 0);
    assert_int_equal(lull_post(rig_worker(1), block_then_ask, NULL), 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ask_on_signal}, &before);
    for (size_t i = 0; i < ASKERS; i++)
        threads[i] = thread_start(keep_asking_then_wait, &reports[i]);
    CHECK(EVENTUALLY(rig->blocked == ASKERS + 1));
    rig->unblocked = true;
    for (size_t i = 0; i < ASKERS; i++)
        thread_join(threads[i]);
    sigaction(SIGUSR1, &before, NULL);

    assert_true(rig_ends_with(fd, ""));
    const lull_report *report = rig_stop();
    assert_true(report->clean);
    for (size_t i = 0; i < ASKERS; i++)
        assert_int_equal(reports[i].draining_ns, report->draining_ns);
    assert_int_equal(report->hooks_run, 1);
    assert_int_equal(rig->count, LULL_STOPPED - LULL_SERVING);
    assert_string_equal(rig->notes, "final");
}

static void try_to_wait(void *word)
{
    CHECK_EQUAL(lull_wait(rig->runtime, NULL), -EDEADLK);
    rig_note(word);
}

static void try_to_wait_in_a_job(void *word)
{
    CHECK_EQUAL(lull_offload(lull_current_worker(), try_to_wait, NULL, word), 0);
}

static int try_to_wait_in_finalizer(void *word)
{
    try_to_wait(word);
    return 0;
}

TEST(a_wait_that_could_never_end_is_refused)
{
    rig_new();
    assert_int_equal(lull_wait(rig_runtime(), NULL), -EINVAL);
    rig_start();
    fixture_call(rig->f, 0, try_to_wait, WORD("task"));
    fixture_call(rig->f, 0, try_to_wait_in_a_job, WORD("job"));
    assert_int_equal(lull_add_finalizer(rig->runtime, try_to_wait_in_finalizer, WORD("final")), 0);
    rig_stop();
    assert_string_equal(rig->notes, "task job final");
}

TEST(free_shuts_down_gracefully)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    assert_int_equal(lull_add_hook(rig_worker(0), rig_reply, WORD("batch\n")), 0);
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("final")), 0);
    fixture_free_runtime(rig->f);
    assert_true(rig_ends_with(fd, "batch\n"));
    assert_string_equal(rig->notes, "final");
}

static int leave_work_pending(void)
{
    rig_new()->workers = 1;
    assert_int_equal(lull_add_finalizer(rig_runtime(), rig_note_final, WORD("final")), 0);
    assert_int_equal(lull_post(rig_worker(0), rig_note, WORD("task")), 0);
    assert_int_equal(lull_add_hook(rig_worker(0), rig_note, WORD("hook")), 0);
    assert_int_equal(lull_post_after(rig_worker(0), LATER, 0, rig_note_done, WORD("timer")), 0);
    int fd = client_connect(rig->address);
    rig_deposit(fd, "unserved\n");
    return fd;
}

static void expect_no_service(int fd)
{
    assert_string_equal(rig->notes, "task hook !timer");
    assert_int_equal(rig->opened, 0);
    assert_true(rig_ends_in_reset(fd));
}

TEST(freeing_a_runtime_that_never_started_serves_and_saves_nothing)
{
    int fd = leave_work_pending();
    fixture_free_runtime(rig->f);
    expect_no_service(fd);
}

TEST(nor_does_waiting_for_one)
{
    int fd = leave_work_pending();
    fixture_stop(rig->f);
    expect_no_service(fd);
}

static void stop_and_wait(void *runtime)
{
    lull_shutdown(runtime);
    CHECK_EQUAL(lull_wait(runtime, NULL), 0);
}

TEST(one_runtime_stops_another_and_serves_on)
{
    rig_new();
    rig_start();
    int kept = rig_client();
    fixture *other = fixture_new();
    rig->address = fixture_serve(other, &rig->handler, NULL);
    int ended = rig_client();

    fixture_call(rig->f, 0, stop_and_wait, other->runtime);
    assert_true(rig_ends_with(ended, ""));
    assert_int_equal(fixture_wait(other)->connections, 1);
    rig_ask(kept, "more\n");
    assert_true(client_receives(kept, "more\n"));
    assert_int_equal(rig_phase(), LULL_SERVING);
}

static int count_finalizer(void *arg)
{
    (void)arg;
    rig->count++;
    return 0;
}

static void live_briefly(void *arg)
{
    enum { BEFORE_START, TWICE, FROM_A_TASK, BY_FREE, WAYS };
    lull_config config = *(const lull_config *)arg;
    for (unsigned life = 0; life < LIVES / LIVES_AT_ONCE; life++) {
        const unsigned way = life % WAYS;
        lull_runtime *runtime;
        lull_report report;
        config.workers = 1 + life / WAYS % 2;
        if (!CHECK_EQUAL(lull_runtime_new(&runtime, &config), 0))
            return;
        CHECK_EQUAL(lull_add_finalizer(runtime, count_finalizer, NULL), 0);
        if (way == BEFORE_START)
            stop_twice(runtime);
        CHECK_EQUAL(lull_start(runtime), 0);
        if (way == TWICE)
            stop_twice(runtime);
        if (way == FROM_A_TASK)
            CHECK_EQUAL(lull_post(lull_worker_at(runtime, 0), stop_twice, runtime), 0);
        if (way != BY_FREE)
            CHECK(lull_wait(runtime, &report) == 0 && report.clean);
        lull_runtime_free(runtime);
    }
}

TEST(many_short_lives_end_however_they_are_stopped)
{
    lull_config *config = rig_new();
    test_thread *threads[LIVES_AT_ONCE];
    config->quiet_period_ns = 0;
    config->recv_buffers = 4;
    config->ring_entries = 16;
    config->log_level = LULL_LOG_OFF;
    for (size_t i = 0; i < LIVES_AT_ONCE; i++)
        threads[i] = thread_start(live_briefly, config);
    for (size_t i = 0; i < LIVES_AT_ONCE; i++)
        thread_join(threads[i]);
    assert_int_equal(rig->count, LIVES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_request_brings_its_own_times),
        GUARDED(a_first_request_may_be_longer_than_the_settings_and_a_plain_one_changes_nothing),
        GUARDED(a_later_request_cannot_lengthen_the_timeout),
        GUARDED(a_later_request_cannot_lengthen_the_quiet_period),
        GUARDED(a_later_timeout_counts_from_its_request),
        GUARDED(the_longest_times_do_not_wrap_around),
        GUARDED(requests_from_everywhere_at_once_make_one_shutdown),
        GUARDED(a_wait_that_could_never_end_is_refused),
        GUARDED(free_shuts_down_gracefully),
        GUARDED(freeing_a_runtime_that_never_started_serves_and_saves_nothing),
        GUARDED(nor_does_waiting_for_one),
        GUARDED(one_runtime_stops_another_and_serves_on),
        GUARDED(many_short_lives_end_however_they_are_stopped),
    };
    return RUN_SUITE(tests);
}
