/* How a worker spends its time: the budget for tasks, and the window for spinning. */
#include "sched/spin.h"
#include "sched/task_budget.h"
#include "tests/support/suite.h"

#define LONGEST_NS LULL_US(64)

TEST(the_allowance_is_the_share_that_io_leaves)
{
    assert_int_equal(task_budget_allowance_ns(LULL_MS(8), 50), LULL_MS(8));
    assert_int_equal(task_budget_allowance_ns(LULL_MS(8), 80), LULL_MS(2));
    assert_int_equal(task_budget_allowance_ns(LULL_MS(8), 1), LULL_MS(792));
    assert_int_equal(task_budget_allowance_ns(0, 99), TASK_BUDGET_FLOOR_NS);
    assert_int_equal(task_budget_begin(LULL_MS(5), LULL_MS(2)).ends_ns, LULL_MS(7));
    assert_int_equal(task_budget_begin(LULL_MS(5), task_budget_allowance_ns(0, 100)).ends_ns,
                     NEVER);
}

TEST(looks_at_the_clock_thin_out_to_a_fixed_stride)
{
    struct task_budget budget = task_budget_begin(0, 0);
    for (unsigned done = 1; done <= 1000; done++)
        assert_int_equal(task_budget_spend(&budget),
                         (done & (done - 1)) == 0 || done % TASK_BUDGET_MAX_STRIDE == 0);
}

static unsigned short_sleeps_until_it_spins(struct spin *spin)
{
    unsigned sleeps = 0;
    for (; !spin->window_ns; sleeps++) {
        assert_true(sleeps < SPIN_MAX_BACK_OFF);
        spin_slept(spin, LONGEST_NS - 1);
    }
    return sleeps;
}

static void waste_the_window(struct spin *spin)
{
    for (unsigned spins = 0; spin->window_ns; spins++) {
        assert_true(spins < SPIN_STEPS);
        spin_wasted(spin);
    }
}

TEST(long_sleeps_never_start_a_spin_nor_any_sleep_when_it_is_off)
{
    struct spin on = spin_init(LONGEST_NS), off = spin_init(0);
    for (unsigned i = 0; i <= SPIN_MAX_BACK_OFF; i++) {
        spin_slept(&on, LONGEST_NS);
        spin_slept(&off, 0);
        assert_int_equal(on.window_ns + off.window_ns, 0);
    }
}

TEST(the_window_halves_when_wasted_and_doubles_up_to_its_limit_when_it_pays)
{
    struct spin spin = spin_init(LONGEST_NS);
    assert_int_equal(short_sleeps_until_it_spins(&spin), 1);
    spin_wasted(&spin);
    spin_wasted(&spin);
    spin_slept(&spin, 0);
    assert_int_equal(spin.window_ns, LONGEST_NS / 4);
    spin_paid(&spin);
    assert_int_equal(spin.window_ns, LONGEST_NS / 2);
    spin_paid(&spin);
    spin_paid(&spin);
    assert_int_equal(spin.window_ns, LONGEST_NS);
}

TEST(failed_tries_grow_rare_and_success_is_remembered)
{
    struct spin spin = spin_init(LONGEST_NS);
    uint64_t expected = 1;
    for (unsigned tries = 0; tries < 20; tries++) {
        waste_the_window(&spin);
        assert_int_equal(short_sleeps_until_it_spins(&spin), expected);
        expected = min_u64(expected * 4, SPIN_MAX_BACK_OFF);
    }
    for (unsigned i = 0; i < 2 * SPIN_MAX_BACK_OFF; i++)
        spin_paid(&spin);
    waste_the_window(&spin);
    assert_int_equal(short_sleeps_until_it_spins(&spin), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_allowance_is_the_share_that_io_leaves),
        GUARDED(looks_at_the_clock_thin_out_to_a_fixed_stride),
        GUARDED(long_sleeps_never_start_a_spin_nor_any_sleep_when_it_is_off),
        GUARDED(the_window_halves_when_wasted_and_doubles_up_to_its_limit_when_it_pays),
        GUARDED(failed_tries_grow_rare_and_success_is_remembered),
    };
    return RUN_SUITE(tests);
}
