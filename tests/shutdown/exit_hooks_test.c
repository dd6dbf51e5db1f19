/* Hooks, finalizers and lull_work_begin(). */
#include "tests/support/shutdown/exit_rig.h"

static void note_on_second_worker(void *word)
{
    CHECK(lull_current_worker() == rig_worker(1));
    CHECK_EQUAL(rig_phase(), LULL_FLUSHING);
    rig_note(word);
}

TEST(hooks_run_once_on_their_worker_newest_first)
{
    rig_new();
    rig_runtime();
    assert_int_equal(lull_add_hook(rig_worker(1), note_on_second_worker, WORD("unstarted")), 0);
    rig_start();
    assert_int_equal(lull_add_hook(rig_worker(1), note_on_second_worker, WORD("serving")), 0);
    rig_hold_drain();
    assert_int_equal(lull_add_hook(rig_worker(1), note_on_second_worker, WORD("draining")), 0);
    assert_true(rig_stays_in(LULL_DRAINING));
    assert_int_equal(rig->noted, 0);
    rig_end_drain();
    assert_int_equal(rig_wait()->hooks_run, 3);
    assert_string_equal(rig->notes, "draining serving unstarted");
}

static lull_worker *other_worker(void)
{
    return rig_worker(1 - lull_worker_index(lull_current_worker()));
}

static void nap(void *arg)
{
    (void)arg;
    sleep_ns(LULL_MS(20));
}

static void then_job(void *text, int status)
{
    CHECK_EQUAL(status, 0);
    CHECK_EQUAL(lull_offload(lull_current_worker(), nap, rig_reply_done, text), 0);
}

static void then_timer(void *text)
{
    CHECK_EQUAL(lull_post_after(lull_current_worker(), LULL_MS(20), 0, then_job, text), 0);
}

static void then_task(void *text)
{
    CHECK_EQUAL(lull_post(other_worker(), then_timer, text), 0);
}

static void then_hook(void *text)
{
    CHECK_EQUAL(lull_add_hook(other_worker(), then_task, text), 0);
}

TEST(connections_wait_for_all_that_a_hook_starts)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    assert_int_equal(lull_add_hook(rig_worker(0), then_hook, WORD("batch\n")), 0);
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(fd, "batch\n"));
    assert_int_equal(rig_wait()->hooks_run, 2);
}

static void block_then_reply(void *text)
{
    rig_block(NULL);
    rig_reply(text);
}

static void add_slow_hook_elsewhere(lull_conn *conn)
{
    (void)conn;
    CHECK_EQUAL(lull_add_hook(other_worker(), block_then_reply, WORD("batch\n")), 0);
}

TEST(connections_wait_for_another_workers_hook)
{
    rig_new();
    rig->act = add_slow_hook_elsewhere;
    rig_start();
    int fd = rig_client();
    rig_ask(fd, "act\n");
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_FLUSHING));
    assert_true(client_is_silent(fd));
    rig->unblocked = true;
    assert_true(rig_ends_with(fd, "batch\n"));
    assert_true(rig_wait()->clean);
}

TEST(a_client_that_never_reads_delays_neither_hooks_nor_other_clients)
{
    rig_new()->workers = 1;
    rig_start();
    int stuck = rig_slow_client(RIG_BIG);
    rig_deposit(stuck, "held back\n");
    int healthy = rig_client();
    assert_int_equal(lull_add_hook(rig_worker(0), rig_reply, WORD("batch\n")), 0);
    lull_shutdown(rig->runtime);

    assert_true(rig_ends_with(healthy, "batch\n"));
    WAIT_UNTIL(rig->closed == 1);
    assert_int_equal(rig_phase(), LULL_FLUSHING);
    assert_whole_stream(client_read_to_end(stuck, 0), RIG_BIG);
    assert_true(rig_wait()->clean);
}

TEST(a_hook_added_while_flushing_runs_at_once)
{
    rig_new();
    rig_start();
    int stuck = rig_slow_client(RIG_BIG);
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_FLUSHING));
    assert_int_equal(lull_add_hook(rig_worker(1), note_on_second_worker, WORD("late")), 0);
    WAIT_UNTIL(rig->noted == 1);
    client_reset(stuck);
    assert_int_equal(rig_wait()->hooks_run, 1);
}

static void note_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    (void)outcome;
    rig_note(WORD("close"));
}

TEST(finalizers_run_newest_first_after_every_other_callback)
{
    rig_new();
    rig->handler.on_close = note_close;
    assert_int_equal(lull_add_finalizer(rig_runtime(), rig_note_final, WORD("old")), 0);
    rig_start();
    rig_client();
    assert_int_equal(lull_add_hook(rig_worker(0), rig_note, WORD("hook")), 0);
    assert_int_equal(lull_post_after(rig_worker(1), 2 * NEVER, 0, rig_note_done, WORD("timer")), 0);
    rig_hold_drain();
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("new")), 0);
    rig_end_drain();

    assert_true(rig_wait()->clean);
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("late")), -ESHUTDOWN);
    fixture_free_runtime(rig->f);
    assert_string_equal(rig->notes, "hook close !timer new old");
}

static int fail_to_save(void *word)
{
    rig_note(word);
    return 1;
}

TEST(a_failed_finalizer_is_reported_and_the_others_still_run)
{
    rig_new();
    rig_start();
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("good")), 0);
    assert_int_equal(lull_add_finalizer(rig->runtime, fail_to_save, WORD("bad")), 0);
    const lull_report *report = rig_stop();
    assert_false(report->clean);
    assert_int_equal(report->finalizers_failed, 1);
    assert_string_equal(rig->notes, "bad good");
}

static int add_finalizer(void *word)
{
    rig_note(WORD("adding"));
    rig->count = lull_add_finalizer(rig->runtime, rig_note_final, word) == 0;
    return 0;
}

TEST(a_finalizer_added_by_a_finalizer_runs_or_is_refused)
{
    rig_new();
    rig_start();
    assert_int_equal(lull_add_finalizer(rig->runtime, add_finalizer, WORD("added")), 0);
    rig_stop();
    assert_string_equal(rig->notes, rig->count ? "adding added" : "adding");
}

TEST(a_finalizer_outlasts_the_deadline)
{
    rig_new();
    rig_start();
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("saved")), 0);
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_block_final, NULL), 0);
    lull_shutdown(rig->runtime);
    WAIT_UNTIL(rig->blocked == 1);
    rig_expire();
    assert_true(rig_stays_in(LULL_CANCELLING));
    rig->unblocked = true;
    assert_true(rig_wait()->clean);
    assert_string_equal(rig->notes, "saved");
}

static void begin_work(void *arg)
{
    (void)arg;
    CHECK_EQUAL(lull_work_begin(rig->runtime), 0);
}

static void begin_work_in_a_job(void *arg)
{
    CHECK_EQUAL(lull_offload(lull_current_worker(), begin_work, rig_note_done, arg), 0);
}

TEST(while_draining_only_the_runtimes_threads_may_begin_work)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    rig_hold_drain();
    assert_int_equal(lull_work_begin(rig->runtime), -ESHUTDOWN);
    fixture_call(rig->f, 0, begin_work, NULL);
    fixture_call(rig->f, 1, begin_work_in_a_job, WORD("job"));
    WAIT_UNTIL(rig->noted == 1);

    rig_end_drain();
    lull_work_end(rig->runtime);
    assert_true(rig_stays_in(LULL_DRAINING));
    rig_reply(WORD("done\n"));
    lull_work_end(rig->runtime);
    assert_true(rig_ends_with(fd, "done\n"));
    assert_true(rig_wait()->clean);
}

TEST(work_that_a_hook_begins_keeps_connections_open)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    assert_int_equal(lull_add_hook(rig_worker(0), rig_note, WORD("begun")), 0);
    assert_int_equal(lull_add_hook(rig_worker(0), begin_work, NULL), 0);
    lull_shutdown(rig->runtime);
    WAIT_UNTIL(rig->noted == 1);
    assert_true(rig_stays_in(LULL_FLUSHING));
    rig_reply(WORD("done\n"));
    lull_work_end(rig->runtime);
    assert_true(rig_ends_with(fd, "done\n"));
    assert_true(rig_wait()->clean);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(hooks_run_once_on_their_worker_newest_first),
        GUARDED(connections_wait_for_all_that_a_hook_starts),
        GUARDED(connections_wait_for_another_workers_hook),
        GUARDED(a_client_that_never_reads_delays_neither_hooks_nor_other_clients),
        GUARDED(a_hook_added_while_flushing_runs_at_once),
        GUARDED(finalizers_run_newest_first_after_every_other_callback),
        GUARDED(a_failed_finalizer_is_reported_and_the_others_still_run),
        GUARDED(a_finalizer_added_by_a_finalizer_runs_or_is_refused),
        GUARDED(a_finalizer_outlasts_the_deadline),
        GUARDED(while_draining_only_the_runtimes_threads_may_begin_work),
        GUARDED(work_that_a_hook_begins_keeps_connections_open),
    };
    return RUN_SUITE(tests);
}
