/* Timers, through the public calls. */
#include "tests/support/suite.h"

typedef struct alarm_clock {
    lull_timer *timer;
    lull_worker *worker;
    uint64_t due_ns;
    void (*on_ring)(struct alarm_clock *clock);
    atomic_uint rings, cancels;
} alarm_clock;

static void ring(void *arg, int status)
{
    alarm_clock *clock = arg;
    if (status == -ECANCELED) {
        clock->cancels++;
        return;
    }
    CHECK(status == 0 && lull_current_worker() == clock->worker);
    CHECK(now_ns() >= clock->due_ns);
    if (clock->on_ring)
        clock->on_ring(clock);
    clock->rings++;
}

static void free_timer(void *clock)
{
    lull_timer_free(((alarm_clock *)clock)->timer);
}

/* Clocks on worker 0 of a runtime that is yet to start. They are freed after the runtime is. */
static alarm_clock *make_clocks(size_t count, fixture **out)
{
    alarm_clock *clocks = guard_alloc(count * sizeof *clocks);
    for (size_t i = 0; i < count; i++)
        guard_defer(free_timer, &clocks[i]);
    *out = fixture_new();
    for (size_t i = 0; i < count; i++) {
        clocks[i].worker = fixture_worker(*out, 0);
        assert_int_equal(lull_timer_new(&clocks[i].timer, clocks[i].worker, ring, &clocks[i]), 0);
    }
    return clocks;
}

static void set(alarm_clock *clock, uint64_t delay_ns, unsigned flags)
{
    clock->due_ns = now_ns() + delay_ns;
    CHECK_EQUAL(lull_timer_start(clock->timer, delay_ns, flags), 0);
}

enum { MANY = 2000 };

/* Every third ends up stopped, and every second is set twice. */
static void set_many(void *arg)
{
    alarm_clock *clocks = arg;
    prng random = prng_new(0);
    for (size_t step = 1; step <= 2; step++)
        for (size_t i = 0; i < MANY; i += step)
            set(&clocks[i], prng_below(&random, UINT64_C(1) << prng_below(&random, 28)), 0);
    for (size_t i = 0; i < MANY; i += 3) {
        lull_timer_stop(clocks[i].timer);
        lull_timer_stop(clocks[i].timer);
    }
}

/* Long delays that are set in one turn wait for one reading of the clock, and can be stopped
 * meanwhile. */
static void set_many_for_long(void *arg)
{
    alarm_clock *clocks = arg;
    for (size_t i = 0; i < MANY; i++) {
        set(&clocks[i], LULL_MS(50), 0);
        if (i % 300 == 299)
            lull_timer_stop(clocks[i].timer);
    }
}

TEST(long_timers_that_are_set_together_all_fire_unless_stopped)
{
    fixture *f;
    alarm_clock *clocks = make_clocks(MANY, &f);
    fixture_start(f);
    fixture_call(f, 0, set_many_for_long, clocks);
    WAIT_UNTIL(clocks[MANY - 1].rings);
    fixture_stop(f);
    for (size_t i = 0; i < MANY; i++) {
        assert_int_equal(clocks[i].rings, i % 300 != 299);
        assert_int_equal(clocks[i].cancels, 0);
    }
}

static void put_off_next(alarm_clock *clock)
{
    set(clock + 1, LULL_MS(50), 0);
}

/* Both are overdue by the time that the loop goes on. */
static void set_two_and_linger(void *arg)
{
    alarm_clock *clocks = arg;
    set(&clocks[0], 0, 0);
    set(&clocks[1], LULL_MS(1), 0);
    sleep_ns(LULL_MS(2));
}

TEST(a_timer_that_is_due_can_be_put_off_in_the_same_turn)
{
    fixture *f;
    alarm_clock *clocks = make_clocks(2, &f);
    clocks[0].on_ring = put_off_next;
    fixture_start(f);
    fixture_call(f, 0, set_two_and_linger, clocks);
    WAIT_UNTIL(clocks[1].rings);
    fixture_stop(f);
    assert_int_equal(clocks[1].rings, 1);
}

TEST(timers_fire_once_and_never_early_unless_stopped)
{
    fixture *f;
    alarm_clock *clocks = make_clocks(MANY, &f);
    fixture_start(f);
    fixture_call(f, 0, set_many, clocks);
    for (size_t i = 0; i < MANY; i++)
        WAIT_UNTIL(i % 3 == 0 || clocks[i].rings);
    fixture_stop(f);
    for (size_t i = 0; i < MANY; i++)
        assert_int_equal(clocks[i].rings + clocks[i].cancels, i % 3 != 0);
    assert_int_equal(fixture_stats(f).timers_fired, MANY - (MANY + 2) / 3);
}

static void block_then_set(void *clock)
{
    sleep_ns(LULL_MS(300));
    set(clock, LULL_MS(200), 0);
}

TEST(a_delay_counts_from_the_call_even_after_a_slow_callback)
{
    fixture *f;
    alarm_clock *clock = make_clocks(1, &f);
    fixture_start(f);
    fixture_call(f, 0, block_then_set, clock);
    WAIT_UNTIL(clock->rings);
}

enum { BEAT_MS = 5, BEATS_MISSED = 20, BEATS = 10 };

/* Ring n is due n beats after the start, and later by the beats that the first ring blocks for. */
static void miss_some_beats(alarm_clock *clock)
{
    clock->due_ns += LULL_MS(BEAT_MS);
    if (clock->rings == 0) {
        sleep_ns(LULL_MS(BEATS_MISSED * BEAT_MS));
        clock->due_ns += LULL_MS((BEATS_MISSED - 1) * BEAT_MS);
    }
    if (clock->rings == BEATS - 1)
        lull_timer_stop(clock->timer);
}

TEST(a_repeating_timer_skips_the_beats_it_missed_and_can_stop_itself)
{
    fixture *f;
    alarm_clock *clock = make_clocks(1, &f);
    clock->on_ring = miss_some_beats;
    set(clock, LULL_MS(BEAT_MS), LULL_TIMER_REPEAT);
    fixture_start(f);
    WAIT_UNTIL(clock->rings >= BEATS);
    sleep_ns(LULL_MS(3 * BEAT_MS));
    fixture_stop(f);
    assert_int_equal(clock->rings, BEATS);
    assert_int_equal(clock->cancels, 0);
}

static alarm_clock *pair;

static void free_the_pair(alarm_clock *clock)
{
    (void)clock;
    for (size_t i = 0; i < 2; i++) {
        lull_timer_free(pair[i].timer);
        pair[i].timer = NULL;
    }
}

TEST(a_callback_may_free_its_own_timer_and_one_that_is_due)
{
    fixture *f;
    pair = make_clocks(2, &f);
    for (size_t i = 0; i < 2; i++) {
        pair[i].on_ring = free_the_pair;
        set(&pair[i], LULL_MS(1), LULL_TIMER_REPEAT);
    }
    sleep_ns(LULL_MS(3));
    fixture_start(f);
    WAIT_UNTIL(pair[0].rings + pair[1].rings);
    fixture_stop(f);
    assert_int_equal(pair[0].rings + pair[1].rings, 1);
    assert_int_equal(pair[0].cancels + pair[1].cancels, 0);
}

TEST(bad_flags_and_a_repeat_with_no_delay_are_refused)
{
    fixture *f;
    alarm_clock *clock = make_clocks(1, &f);
    assert_int_equal(lull_timer_start(clock->timer, 1, 4), -EINVAL);
    assert_int_equal(lull_timer_start(clock->timer, 0, LULL_TIMER_REPEAT), -EINVAL);
    assert_int_equal(lull_post_after(clock->worker, 1, 4, ring, clock), -EINVAL);
    assert_int_equal(lull_post_after(clock->worker, 0, LULL_TIMER_REPEAT, ring, clock), -EINVAL);
    fixture_start(f);
    fixture_stop(f);
    assert_int_equal(lull_post_after(clock->worker, 1, 0, ring, clock), -ESHUTDOWN);
    assert_int_equal(clock->rings + clock->cancels, 0);
}

TEST(the_longest_delay_does_not_wrap_and_is_cancelled_at_the_end)
{
    fixture *f;
    alarm_clock *clock = make_clocks(1, &f);
    assert_int_equal(lull_timer_start(clock->timer, UINT64_MAX, 0), 0);
    fixture_start(f);
    assert_int_equal(lull_post_after(clock->worker, UINT64_MAX, 0, ring, clock), 0);
    assert_int_equal(fixture_stop(f)->timers_cancelled, 2);
    assert_int_equal(clock->rings, 0);
    assert_int_equal(clock->cancels, 2);
}

TEST(another_thread_can_post_a_timer_once_or_repeating)
{
    fixture *f;
    alarm_clock *clocks = make_clocks(2, &f);
    fixture_start(f);
    for (size_t i = 0; i < 2; i++) {
        unsigned flags = i ? LULL_TIMER_REPEAT : 0;
        clocks[i].due_ns = now_ns() + LULL_MS(5);
        assert_int_equal(lull_post_after(clocks[i].worker, LULL_MS(5), flags, ring, &clocks[i]), 0);
    }
    WAIT_UNTIL(clocks[1].rings >= 3);
    fixture_stop(f);
    assert_true(clocks[0].rings == 1 && clocks[0].cancels == 0);
    assert_int_equal(clocks[1].cancels, 1);
}

static size_t stop_one_that_is_due(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    alarm_clock *clocks = lull_conn_data(conn);
    set(&clocks[0], 0, 0);
    set(&clocks[1], LULL_MS(5), 0);
    sleep_ns(LULL_MS(2));
    lull_timer_stop(clocks[0].timer);
    return len;
}

TEST(input_can_stop_a_timer_that_is_due_in_the_same_turn)
{
    fixture *f;
    alarm_clock *clocks = make_clocks(2, &f);
    const peer *other = peer_listen();
    const lull_handler handler = {.on_data = stop_one_that_is_due};
    assert_int_equal(lull_connect(clocks->worker, other->address, &handler, clocks, NULL), 0);
    fixture_start(f);
    assert_int_equal(client_send_text(peer_accept(other), "!"), 0);
    WAIT_UNTIL(clocks[1].rings == 1);
    assert_int_equal(clocks[0].rings, 0);
}

static void set_up_another_runtime(void *arg)
{
    alarm_clock *clocks = arg;
    lull_runtime *other;
    CHECK_EQUAL(lull_runtime_new(&other, NULL), 0);
    for (size_t i = 0; i < 2; i++) {
        clocks[i].worker = lull_worker_at(other, 0);
        CHECK_EQUAL(lull_timer_new(&clocks[i].timer, clocks[i].worker, ring, &clocks[i]), 0);
        set(&clocks[i], LULL_MS(1 + i), 0);
    }
    lull_timer_stop(clocks[0].timer);
    CHECK_EQUAL(lull_start(other), 0);
    CHECK(EVENTUALLY(clocks[1].rings == 1));
    lull_runtime_free(other);
    free_timer(&clocks[0]);
    free_timer(&clocks[1]);
}

TEST(a_worker_can_stop_a_timer_of_a_runtime_that_it_has_made)
{
    alarm_clock *clocks = guard_alloc(2 * sizeof *clocks);
    fixture *f = fixture_new();
    fixture_start(f);
    fixture_call(f, 0, set_up_another_runtime, clocks);
    assert_int_equal(clocks[0].rings, 0);
}

TEST(a_fraction_of_a_unit_is_not_lost)
{
    assert_int_equal(LULL_SECONDS(0.5), 500000000);
    assert_int_equal(LULL_MS(1.5), 1500000);
    assert_int_equal(LULL_US(0.25), 250);
}

TEST(the_clock_is_the_monotonic_one_and_never_stale)
{
    lull_runtime *runtime = fixture_runtime(fixture_new());
    uint64_t before_ns = now_ns();
    uint64_t reading_ns = lull_now(runtime);
    assert_in_range(reading_ns, before_ns, now_ns());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(long_timers_that_are_set_together_all_fire_unless_stopped),
        GUARDED(a_timer_that_is_due_can_be_put_off_in_the_same_turn),
        GUARDED(timers_fire_once_and_never_early_unless_stopped),
        GUARDED(a_delay_counts_from_the_call_even_after_a_slow_callback),
        GUARDED(a_repeating_timer_skips_the_beats_it_missed_and_can_stop_itself),
        GUARDED(a_callback_may_free_its_own_timer_and_one_that_is_due),
        GUARDED(bad_flags_and_a_repeat_with_no_delay_are_refused),
        GUARDED(the_longest_delay_does_not_wrap_and_is_cancelled_at_the_end),
        GUARDED(another_thread_can_post_a_timer_once_or_repeating),
        GUARDED(input_can_stop_a_timer_that_is_due_in_the_same_turn),
        GUARDED(a_worker_can_stop_a_timer_of_a_runtime_that_it_has_made),
        GUARDED(a_fraction_of_a_unit_is_not_lost),
        GUARDED(the_clock_is_the_monotonic_one_and_never_stale),
    };
    return RUN_SUITE(tests);
}
