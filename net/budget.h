/* LULL_MEMORY_LIMIT: when connections hold more than that between them, those that hold most go. */
#ifndef NET_BUDGET_H
#define NET_BUDGET_H

#include "net/set.h"

/* [any] What the queues and leftovers of all workers take now. */
size_t budget_held(const lull_runtime *runtime);

void budget_check(struct conn_set *set);

/* Call when a connection has come to hold more. */
static inline void budget_watch(struct conn_set *set)
{
    const size_t held = blocks_held(&set->worker->blocks);
    if (unlikely(held > set->budget.look_above))
        budget_check(set);
    else
        set->budget.look_above = min_u64(set->budget.look_above, held + set->budget.step);
}

/* The mark comes down only at a call, so after memory was freed one large send could stay below. */
static inline void budget_watch_send(struct conn_set *set, size_t len)
{
    if (unlikely(len > set->budget.step))
        budget_check(set);
    else
        budget_watch(set);
}

#endif
