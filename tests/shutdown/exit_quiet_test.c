/* What keeps the runtime from going quiet, and what does not. */
#include "tests/support/shutdown/exit_rig.h"

enum { HOPS = 20000 };

static void stamp(void *arg)
{
    (void)arg;
    rig->at_ns = now_ns();
}

static void check_quiet_since_stamp(void *arg)
{
    (void)arg;
    CHECK(now_ns() - rig->at_ns >= rig->f->config.quiet_period_ns);
}

TEST(an_idle_runtime_waits_out_the_quiet_period)
{
    rig_new()->quiet_period_ns = LULL_MS(100);
    rig_start();
    assert_int_equal(lull_add_hook(rig_worker(0), check_quiet_since_stamp, NULL), 0);
    stamp(NULL);
    assert_int_equal(rig_stop()->hooks_run, 1);
}

TEST(a_short_task_on_one_worker_restarts_the_period_for_all)
{
    rig_new()->quiet_period_ns = LULL_MS(600);
    rig_start();
    assert_int_equal(lull_add_hook(rig_worker(0), check_quiet_since_stamp, NULL), 0);
    rig_drain();
    sleep_ns(LULL_MS(50));
    fixture_call(rig->f, 1, stamp, NULL);
    assert_int_equal(rig_wait()->hooks_run, 1);
}

static void hop(void *arg)
{
    unsigned hops = ++rig->count;
    if (!CHECK_EQUAL(rig_phase(), LULL_DRAINING) || hops == HOPS)
        rig_reply(arg);
    else
        CHECK_EQUAL(lull_post(rig_worker(hops % lull_worker_count(rig->runtime)), hop, arg), 0);
}

/* With no quiet period, only exact counting keeps the task that is between two workers. */
TEST(a_task_that_hops_between_workers_is_never_missed)
{
    lull_config *config = rig_new();
    config->workers = 3;
    config->quiet_period_ns = 0;
    config->spin_ns = 0;
    rig_start();
    int fd = rig_client();
    rig_hold_drain();
    assert_int_equal(lull_post(rig_worker(0), hop, WORD("done\n")), 0);
    rig_end_drain();
    assert_true(rig_ends_with(fd, "done\n"));
    assert_true(rig_wait()->tasks_run >= HOPS);
}

TEST(a_hold_counts_until_the_last_one_is_released)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    rig_ask(fd, "hold\n");
    rig_drain();
    assert_int_equal(lull_hold_id(rig->runtime, rig->id), 0);
    lull_release(rig->runtime, rig->id);
    assert_true(rig_stays_in(LULL_DRAINING));
    lull_release(rig->runtime, rig->id);
    assert_true(rig_wait()->clean);
}

TEST(a_hold_stops_counting_when_its_connection_fails)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    rig_ask(fd, "hold\n");
    rig_drain();
    client_reset(fd);
    assert_true(rig_wait()->clean);
    lull_release(rig->runtime, rig->id);
}

static void start_blocked_job(void *word)
{
    CHECK_EQUAL(lull_offload(lull_current_worker(), rig_block, rig_note_done, word), 0);
}

static void expect_to_stay_until_unblocked(lull_phase phase)
{
    WAIT_UNTIL(rig->blocked == 1);
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(phase));
    rig->unblocked = true;
    assert_true(rig_wait()->clean);
}

TEST(a_blocking_job_counts)
{
    rig_new();
    rig_start();
    fixture_call(rig->f, 0, start_blocked_job, WORD("job"));
    expect_to_stay_until_unblocked(LULL_DRAINING);
    assert_string_equal(rig->notes, "job");
}

static void block_in_callback(lull_conn *conn)
{
    rig_block(conn);
}

TEST(a_callback_that_has_not_returned_counts)
{
    rig_new();
    rig->act = block_in_callback;
    rig_start();
    assert_int_equal(client_send_text(rig_client(), "act\n"), 0);
    expect_to_stay_until_unblocked(LULL_DRAINING);
}

static lull_task_fn *background_work;

static void begin_background(void *arg, int status)
{
    CHECK_EQUAL(status, 0);
    background_work(arg);
    rig->count++;
}

static void run_in_background(lull_task_fn *work, void *arg)
{
    background_work = work;
    assert_int_equal(
        lull_post_after(rig_worker(0), 0, LULL_TIMER_BACKGROUND, begin_background, arg), 0);
    WAIT_UNTIL(rig->count > 0);
}

static void hop_for_ever(void *arg)
{
    int error = lull_post(rig_worker(rig->count++ % 2), hop_for_ever, arg);
    CHECK(error == 0 || error == -ESHUTDOWN);
}

TEST(tasks_that_stem_from_a_background_timer_do_not_count)
{
    rig_new();
    rig_start();
    run_in_background(hop_for_ever, NULL);
    assert_true(rig_stop()->clean);
}

static void start_far_timer(void *word, int status)
{
    CHECK_EQUAL(status, 0);
    CHECK_EQUAL(lull_post_after(rig_worker(1), LATER, 0, rig_note_done, word), 0);
    rig_note(WORD("armed"));
}

static void start_job_then_timer(void *word)
{
    CHECK_EQUAL(lull_offload(lull_current_worker(), stamp, start_far_timer, word), 0);
}

TEST(a_timer_that_stems_from_a_background_timer_does_not_count)
{
    rig_new();
    rig_start();
    run_in_background(start_job_then_timer, WORD("timer"));
    WAIT_UNTIL(rig->noted == 1);
    assert_true(rig_stop()->clean);
    assert_string_equal(rig->notes, "armed !timer");
}

TEST(a_background_job_delays_only_the_finalizers)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("final")), 0);
    run_in_background(start_blocked_job, WORD("job"));
    WAIT_UNTIL(rig->blocked == 1);
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(fd, ""));
    assert_true(rig_stays_in(LULL_CANCELLING));
    rig->unblocked = true;
    assert_true(rig_wait()->clean);
    assert_string_equal(rig->notes, "job final");
}

static void hold_by_id(void *arg)
{
    (void)arg;
    CHECK_EQUAL(lull_hold_id(rig->runtime, rig->id), 0);
}

TEST(a_background_hold_delays_only_its_own_connection)
{
    rig_new();
    rig_start();
    int other = rig_client();
    int held = rig_client();
    run_in_background(hold_by_id, NULL);
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(other, ""));
    assert_true(rig_stays_in(LULL_FLUSHING));
    rig_reply(WORD("reply\n"));
    lull_release(rig->runtime, rig->id);
    assert_true(rig_ends_with(held, "reply\n"));
    assert_true(rig_wait()->clean);
}

TEST(input_that_is_discarded_does_not_count)
{
    rig_new()->quiet_period_ns = LULL_MS(50);
    rig_start();
    int fd = rig_client();
    rig_drain();
    WAIT_UNTIL(client_send_text(fd, "chatter\n") != 0 || rig_phase() > LULL_DRAINING);
    assert_true(rig_wait()->clean);
    assert_int_equal(rig->lines, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(an_idle_runtime_waits_out_the_quiet_period),
        GUARDED(a_short_task_on_one_worker_restarts_the_period_for_all),
        GUARDED(a_task_that_hops_between_workers_is_never_missed),
        GUARDED(a_hold_counts_until_the_last_one_is_released),
        GUARDED(a_hold_stops_counting_when_its_connection_fails),
        GUARDED(a_blocking_job_counts),
        GUARDED(a_callback_that_has_not_returned_counts),
        GUARDED(tasks_that_stem_from_a_background_timer_do_not_count),
        GUARDED(a_timer_that_stems_from_a_background_timer_does_not_count),
        GUARDED(a_background_job_delays_only_the_finalizers),
        GUARDED(a_background_hold_delays_only_its_own_connection),
        GUARDED(input_that_is_discarded_does_not_count),
    };
    return RUN_SUITE(tests);
}
