/* How long timers and tasks may run in a turn, given how long its I/O took. */
#ifndef SCHED_BUDGET_H
#define SCHED_BUDGET_H

#include "sched/base.h"

enum {
    BUDGET_FLOOR_NS = 50000, /* what a turn with little I/O still grants */
    BUDGET_MAX_STRIDE = 64
};

struct budget {
    uint64_t ends_ns;
    unsigned done, next_look;
};

/* `io_ratio` is the percentage of a turn kept for I/O; at 100 there is no limit. */
static inline uint64_t budget_allowance_ns(uint64_t io_ns, unsigned io_ratio)
{
    if (io_ratio >= 100)
        return NEVER;
    return max_u64(io_ns * (100 - io_ratio) / io_ratio, BUDGET_FLOOR_NS);
}

static inline struct budget budget_begin(uint64_t now_ns, uint64_t allowance_ns)
{
    return (struct budget){.ends_ns = sat_add(now_ns, allowance_ns), .next_look = 1};
}

/* Counts one item, and says whether to compare the clock with `ends_ns` now. Reading the clock
 * costs more than a short task, so the looks thin out: after 1, 2, 4 ... items. */
static inline bool budget_spend(struct budget *budget)
{
    if (++budget->done < budget->next_look)
        return false;
    budget->next_look += (unsigned)min_u64(budget->done, BUDGET_MAX_STRIDE);
    return true;
}

#endif
