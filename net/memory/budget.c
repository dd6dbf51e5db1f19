#include "net/memory/budget.h"

#include "runtime/loop/group.h"
#include "runtime/loop/post.h"

enum { STEPS_PER_LIMIT = 128, LARGEST_STEP = 1 << 20 };

static atomic_uint last_tag;

void budget_init(struct memory_budget *budget, lull_runtime *runtime)
{
    const size_t step = runtime->config.memory_limit / STEPS_PER_LIMIT / runtime->config.workers;

    budget->runtime = runtime;
    budget->step = max_u64(min_u64(step, LARGEST_STEP), 1);
    budget->tag = ++last_tag;
}

static size_t sixteenths(const struct memory_budget *budget, unsigned count)
{
    return (uint64_t)budget->runtime->config.memory_limit * count / 16;
}

/* Of two workers that have just grown and come here, the second sees the first one's part, since
 * both write to `common`. */
size_t budget_held(struct memory_budget *budget)
{
    const lull_runtime *runtime = budget->runtime;
    size_t held = atomic_fetch_add(&budget->common, 0);

    for (unsigned i = 0; i < runtime->config.workers; i++)
        held += blocks_held(&runtime->members[i].blocks);
    return held;
}

static enum pressure pressure_at(const struct memory_budget *budget, size_t held)
{
    const lull_config *config = &budget->runtime->config;
    const size_t sessions = min_u64(budget->sessions, config->memory_limit);
    const size_t rest = config->memory_limit - sessions;
    /* The mark is lower on the way down, since each rise makes every connection change its ways. */
    const size_t tight = budget->pressure == PRESSURE_NONE ? rest / 2 : rest / 2 - rest / 16;

    if (held <= sessions + tight && held <= config->memory_limit)
        return PRESSURE_NONE;
    return held > config->memory_limit ||
                   budget_is_overrun(budget, held + config->workers * budget->largest_reply)
               ? PRESSURE_FULL
               : PRESSURE_TIGHT;
}

enum pressure budget_judge(struct memory_budget *budget, size_t held)
{
    lull_runtime *runtime = budget->runtime;
    const enum pressure pressure = pressure_at(budget, held);

    if (pressure != budget->pressure &&
        atomic_exchange(&budget->pressure, pressure) == PRESSURE_FULL)
        budget->on_room(runtime);
    for (unsigned i = 0; pressure != PRESSURE_NONE && i < runtime->config.workers; i++) {
        struct budget_share *share = budget->share_of(runtime, i);
        if (share->pressure < pressure && !atomic_exchange(&share->noted, true))
            post_node(&runtime->members[i], &share->node);
    }
    return pressure;
}

bool budget_refuses(const struct memory_budget *budget, size_t held, size_t size)
{
    return held > sixteenths(budget, 19) + (size <= LIGHT_BYTES ? sixteenths(budget, 1) / 2 : 0);
}

bool budget_is_overrun(const struct memory_budget *budget, size_t held)
{
    return held > sixteenths(budget, 17);
}

/* An idle session gives nothing back, so new ones must leave room for input and output. */
bool budget_admits_clients(const struct memory_budget *budget)
{
    return budget->pressure != PRESSURE_FULL && budget->sessions <= sixteenths(budget, 12);
}

bool budget_charge(struct memory_budget *budget, size_t size)
{
    const size_t before = atomic_fetch_add(&budget->common, size);

    if (likely(before / budget->step == (before + size) / budget->step))
        return true;
    const size_t held = budget_held(budget);
    const bool refused = budget_refuses(budget, held, size);
    if (refused)
        budget_uncharge(budget, size);
    budget_judge(budget, refused ? held - size : held);
    return !refused;
}

void budget_uncharge(struct memory_budget *budget, size_t size)
{
    atomic_fetch_sub(&budget->common, size);
}
