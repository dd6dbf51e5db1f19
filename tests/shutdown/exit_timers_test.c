/* Which timers shutdown waits for. */
#include "tests/support/shutdown/exit_rig.h"

#define DELAY_NS LULL_MS(150)

static lull_timer *timer;

static void start_timer(uint64_t delay_ns, unsigned flags)
{
    assert_int_equal(lull_post_after(rig_worker(1), delay_ns, flags, rig_note_done, WORD("timer")),
                     0);
}

static void expect_cancelled(void)
{
    const lull_report *report = rig_wait();
    assert_true(report->clean);
    assert_int_equal(report->timers_cancelled, 1);
    assert_string_equal(rig->notes, "!timer");
}

static void check_punctual(void *word, int status)
{
    CHECK(now_ns() - rig->at_ns >= DELAY_NS);
    rig_note_done(word, status);
}

TEST(a_timer_due_before_the_deadline_fires_at_its_time_and_before_the_hooks)
{
    rig_new();
    rig_start();
    rig->at_ns = now_ns();
    assert_int_equal(lull_post_after(rig_worker(1), DELAY_NS, 0, check_punctual, WORD("timer")), 0);
    assert_int_equal(lull_add_hook(rig_worker(0), rig_note, WORD("hook")), 0);
    assert_int_equal(rig_stop()->timers_cancelled, 0);
    assert_string_equal(rig->notes, "timer hook");
}

TEST(a_timer_due_after_the_deadline_is_cancelled)
{
    rig_new();
    rig_start();
    start_timer(2 * NEVER, 0);
    lull_shutdown(rig->runtime);
    expect_cancelled();
}

TEST(so_is_one_that_is_started_while_draining)
{
    rig_new();
    rig_start();
    rig_hold_drain();
    start_timer(NEVER, 0);
    rig_end_drain();
    expect_cancelled();
}

TEST(so_is_one_that_a_shortened_deadline_leaves_behind)
{
    rig_new();
    rig_start();
    start_timer(LATER, 0);
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_DRAINING));
    lull_shutdown_within(rig->runtime, NEVER, LATER / 2);
    expect_cancelled();
}

TEST(a_background_timer_holds_nothing_up)
{
    rig_new();
    rig_start();
    start_timer(LATER, LULL_TIMER_BACKGROUND);
    lull_shutdown(rig->runtime);
    expect_cancelled();
}

static void count_beat(void *word, int status)
{
    if (status == 0)
        rig->count++;
    else
        rig_note_done(word, status);
}

static bool keeps_beating(void)
{
    unsigned before = rig->count;
    return EVENTUALLY(rig->count > before + 3);
}

TEST(a_repeating_timer_keeps_firing_and_holds_nothing_up)
{
    rig_new()->quiet_period_ns = LULL_MS(50);
    rig_start();
    int stuck = rig_slow_client(RIG_BIG);
    assert_int_equal(
        lull_post_after(rig_worker(1), LULL_MS(1), LULL_TIMER_REPEAT, count_beat, WORD("timer")),
        0);
    rig_hold_drain();
    assert_true(keeps_beating());
    rig_end_drain();
    WAIT_UNTIL(rig_phase() == LULL_FLUSHING);
    assert_true(keeps_beating());
    client_reset(stuck);
    expect_cancelled();
}

static void refuse_restart(void *word, int status)
{
    CHECK_EQUAL(lull_timer_start(timer, 0, 0), -ESHUTDOWN);
    rig_note_done(word, status);
}

static void start_with_own_timer(uint64_t delay_ns)
{
    rig_new();
    rig_runtime();
    assert_int_equal(lull_timer_new(&timer, rig_worker(0), refuse_restart, WORD("timer")), 0);
    assert_int_equal(lull_timer_start(timer, delay_ns, 0), 0);
    rig_start();
    lull_shutdown(rig->runtime);
}

TEST(a_cancelled_timer_cannot_restart_and_may_outlive_the_runtime)
{
    start_with_own_timer(2 * NEVER);
    expect_cancelled();
    fixture_free_runtime(rig->f);
    lull_timer_free(timer);
}

static void stop_timer(void *arg)
{
    (void)arg;
    lull_timer_stop(timer);
}

TEST(stopping_a_timer_ends_the_wait_for_it)
{
    start_with_own_timer(LATER);
    assert_true(rig_stays_in(LULL_DRAINING));
    fixture_call(rig->f, 0, stop_timer, NULL);
    assert_int_equal(rig_wait()->timers_cancelled, 0);
    assert_string_equal(rig->notes, "");
    lull_timer_free(timer);
}

static void postpone_timer(void *arg)
{
    (void)arg;
    CHECK_EQUAL(lull_timer_start(timer, 2 * NEVER, 0), 0);
}

TEST(restarting_a_timer_past_the_deadline_ends_the_wait_for_it)
{
    start_with_own_timer(LATER);
    assert_true(rig_stays_in(LULL_DRAINING));
    fixture_call(rig->f, 0, postpone_timer, NULL);
    expect_cancelled();
    lull_timer_free(timer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_timer_due_before_the_deadline_fires_at_its_time_and_before_the_hooks),
        GUARDED(a_timer_due_after_the_deadline_is_cancelled),
        GUARDED(so_is_one_that_is_started_while_draining),
        GUARDED(so_is_one_that_a_shortened_deadline_leaves_behind),
        GUARDED(a_background_timer_holds_nothing_up),
        GUARDED(a_repeating_timer_keeps_firing_and_holds_nothing_up),
        GUARDED(a_cancelled_timer_cannot_restart_and_may_outlive_the_runtime),
        GUARDED(stopping_a_timer_ends_the_wait_for_it),
        GUARDED(restarting_a_timer_past_the_deadline_ends_the_wait_for_it),
    };
    return RUN_SUITE(tests);
}
