/* The timer wheel, against a model that is a plain array. */
#include "sched/wheel.h"
#include "tests/support/suite.h"

#define TICK_NS (UINT64_C(1) << WHEEL_TICK_BITS)

enum { NODES = 96, STEPS = 60000 };

struct model {
    struct wheel wheel;
    struct wheel_node nodes[NODES];
    struct {
        bool started;
        uint64_t due_ns;
        uint64_t tick; /* the one in which its time passes or, if later, that of its start */
    } expected[NODES];
    uint64_t now_ns;
    unsigned popped, visits[NODES];
    prng random;
};

static struct model *model_new(uint64_t now_ns)
{
    struct model *model = guard_alloc(sizeof *model);
    wheel_init(&model->wheel, now_ns);
    model->now_ns = now_ns;
    model->random = prng_new(now_ns);
    return model;
}

static void start(struct model *model, size_t index, uint64_t due_ns)
{
    wheel_start(&model->wheel, &model->nodes[index], due_ns);
    model->expected[index].started = true;
    model->expected[index].due_ns = due_ns;
    model->expected[index].tick = max_u64(due_ns, model->now_ns) / TICK_NS;
}

static void stop(struct model *model, size_t index)
{
    wheel_stop(&model->wheel, &model->nodes[index]);
    model->expected[index].started = false;
}

static uint64_t earliest_tick(const struct model *model)
{
    uint64_t tick = NEVER;
    for (size_t i = 0; i < NODES; i++)
        if (model->expected[i].started)
            tick = min_u64(tick, model->expected[i].tick);
    return tick;
}

/* False if nothing was due. */
static bool pop(struct model *model)
{
    const uint64_t earliest = earliest_tick(model);
    const struct wheel_node *node = wheel_pop(&model->wheel, model->now_ns);
    if (!node) {
        assert_true(earliest >= model->now_ns / TICK_NS);
        assert_true(wheel_next_ns(&model->wheel) > model->now_ns || model->now_ns == NEVER);
        return false;
    }
    const size_t index = (size_t)(node - model->nodes);
    assert_true(model->expected[index].started);
    assert_true(model->expected[index].due_ns < model->now_ns);
    assert_true(model->expected[index].due_ns / TICK_NS <= earliest);
    model->expected[index].started = false;
    model->popped++;
    return true;
}

static void advance(struct model *model, uint64_t now_ns)
{
    model->now_ns = now_ns;
    while (pop(model))
        ;
}

static void compare(const struct model *model)
{
    for (size_t i = 0; i < NODES; i++)
        assert_int_equal(wheel_started(&model->nodes[i]), model->expected[i].started);
    const uint64_t earliest = earliest_tick(model);
    const uint64_t next_ns = wheel_next_ns(&model->wheel);
    if (earliest == NEVER)
        assert_int_equal(next_ns, NEVER);
    else
        assert_true(next_ns <= sat_add(earliest * TICK_NS, TICK_NS));
}

/* Every magnitude up to `bits` is as likely as any other, so that every level is used. */
static uint64_t any_span(struct model *model, unsigned bits)
{
    const uint64_t shift = 63 - prng_below(&model->random, bits);
    return prng_next(&model->random) >> shift;
}

static void step(struct model *model, unsigned delay_bits, unsigned advance_bits)
{
    const size_t index = prng_below(&model->random, NODES);
    switch (prng_below(&model->random, 10)) {
    case 0:
        stop(model, index);
        break;
    case 1:
        start(model, index, sat_sub(model->now_ns, any_span(model, delay_bits)));
        break;
    case 2: /* a timeout that is pushed back */
        start(model, index, sat_add(model->expected[index].due_ns, any_span(model, delay_bits)));
        break;
    case 3:
        advance(model, sat_add(model->now_ns, any_span(model, advance_bits)));
        break;
    case 4: /* a pass that runs out of its budget */
        model->now_ns = sat_add(model->now_ns, any_span(model, advance_bits));
        pop(model);
        break;
    default:
        start(model, index, sat_add(model->now_ns, any_span(model, delay_bits)));
    }
    compare(model);
}

static void run_model(uint64_t from_ns, unsigned delay_bits, unsigned advance_bits)
{
    struct model *model = model_new(from_ns);
    for (unsigned i = 0; i < STEPS; i++)
        step(model, delay_bits, advance_bits);
    assert_true(model->popped > STEPS / 20);
    advance(model, NEVER);
    compare(model);
}

TEST(short_delays_follow_the_model)
{
    run_model(0, 24, 20);
}

TEST(delays_of_every_size_follow_the_model)
{
    run_model(LULL_SECONDS(12345), 64, 52);
}

TEST(the_model_holds_while_every_digit_of_the_clock_carries)
{
    run_model((UINT64_C(1) << 62) - (UINT64_C(1) << 34), 34, 28);
}

TEST(the_model_holds_at_the_end_of_time)
{
    run_model(NEVER - (UINT64_C(1) << 44), 48, 30);
}

TEST(a_sleeper_wakes_at_most_once_a_level_and_within_a_tick_of_the_time)
{
    for (unsigned bits = 0; bits < 64; bits++) {
        struct model *model = model_new(LULL_SECONDS(7) + bits);
        const uint64_t due_ns =
            model->now_ns + (UINT64_C(1) << bits) + any_span(model, bits + 1) / 4;
        start(model, 0, due_ns);
        for (unsigned wakes = 0; !model->popped; wakes++) {
            assert_true(wakes < WHEEL_LEVELS);
            advance(model, wheel_next_ns(&model->wheel));
        }
        assert_in_range(model->now_ns, due_ns + 1, due_ns + TICK_NS);
    }
}

TEST(a_node_due_never_asks_for_no_wake_up)
{
    struct model *model = model_new(LULL_SECONDS(1));
    start(model, 0, NEVER);
    assert_int_equal(wheel_next_ns(&model->wheel), NEVER);
    assert_null(wheel_pop(&model->wheel, NEVER));
}

TEST(nodes_with_one_time_come_in_the_order_of_their_starts)
{
    struct model *model = model_new(0);
    for (size_t i = 0; i < NODES; i++) {
        start(model, i, LULL_SECONDS(NODES));
        advance(model, model->now_ns + LULL_SECONDS(1));
    }
    for (size_t i = 0; i < NODES; i++)
        assert_ptr_equal(wheel_pop(&model->wheel, LULL_SECONDS(NODES + 1)), &model->nodes[i]);
}

TEST(a_node_restarted_in_a_pass_waits_for_the_next)
{
    struct model *model = model_new(0);
    start(model, 0, 0);
    assert_non_null(wheel_pop(&model->wheel, TICK_NS));
    start(model, 0, 0);
    assert_null(wheel_pop(&model->wheel, TICK_NS));
    assert_non_null(wheel_pop(&model->wheel, 2 * TICK_NS));
}

static void count_and_stop(struct wheel_node *node, void *arg)
{
    struct model *model = arg;
    const size_t index = (size_t)(node - model->nodes);
    model->visits[index]++;
    stop(model, index);
}

TEST(a_visit_meets_each_node_once_also_in_the_middle_of_a_pass)
{
    struct model *model = model_new(0);
    for (size_t i = 0; i < NODES; i++)
        start(model, i, i < 4 ? 0 : sat_add(TICK_NS, any_span(model, 64)));
    model->now_ns = TICK_NS;
    assert_true(pop(model));
    wheel_each(&model->wheel, count_and_stop, model);
    for (size_t i = 0; i < NODES; i++)
        assert_int_equal(model->visits[i], i != 0);
    compare(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(short_delays_follow_the_model),
        GUARDED(delays_of_every_size_follow_the_model),
        GUARDED(the_model_holds_while_every_digit_of_the_clock_carries),
        GUARDED(the_model_holds_at_the_end_of_time),
        GUARDED(a_sleeper_wakes_at_most_once_a_level_and_within_a_tick_of_the_time),
        GUARDED(a_node_due_never_asks_for_no_wake_up),
        GUARDED(nodes_with_one_time_come_in_the_order_of_their_starts),
        GUARDED(a_node_restarted_in_a_pass_waits_for_the_next),
        GUARDED(a_visit_meets_each_node_once_also_in_the_middle_of_a_pass),
    };
    return RUN_SUITE(tests);
}
