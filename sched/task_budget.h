/* How long timers and tasks may run in a turn, given how long its I/O took. */
#ifndef SCHED_TASK_BUDGET_H
#define SCHED_TASK_BUDGET_H

#include "sched/base.h"

enum {
    TASK_BUDGET_FLOOR_NS = 50000, /* what a turn with little I/O still grants */
    TASK_BUDGET_MAX_STRIDE = 64
};

struct task_budget {
    uint64_t ends_ns;
    unsigned done, next_check;
};

/* `io_ratio` is the percentage of a turn kept for I/O; at 100 there is no limit. */
static inline uint64_t task_budget_allowance_ns(uint64_t io_ns, unsigned io_ratio)
{
    if (io_ratio >= 100)
        return NEVER;
    return max_u64(io_ns * (100 - io_ratio) / io_ratio, TASK_BUDGET_FLOOR_NS);
}

static inline struct task_budget task_budget_begin(uint64_t now_ns, uint64_t allowance_ns)
{
    return (struct task_budget){.ends_ns = sat_add(now_ns, allowance_ns), .next_check = 1};
}

/* Counts one item, and says whether to compare the clock with `ends_ns` now. Reading the clock
 * costs more than a short task, so the checks thin out: after 1, 2, 4 ... items. */
static inline bool task_budget_spend(struct task_budget *budget)
{
    if (++budget->done < budget->next_check)
        return false;
    budget->next_check += (unsigned)min_u64(budget->done, TASK_BUDGET_MAX_STRIDE);
    return true;
}

#endif
