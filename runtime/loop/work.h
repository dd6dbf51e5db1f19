/* The count of unfinished work, from which shutdown learns that the runtime is quiet.
 *
 * A unit is begun before its work is published and ended after the work has run, so whatever it
 * starts overlaps it. For a task in the inbox's ring, claiming the slot is the beginning.
 * Both counts only grow, and every access is sequentially consistent: if the
 * sum of `ended` equals a later sum of `begun`, there was no work at all between the two sums. */
#ifndef RUNTIME_LOOP_WORK_H
#define RUNTIME_LOOP_WORK_H

#include "sched/base.h"

#include <stdatomic.h>

struct work {
    _Alignas(CACHE_LINE) _Atomic uint64_t begun;
    _Alignas(CACHE_LINE) _Atomic uint64_t ended;
};

/* [any] */
static inline void work_begin(struct work *work)
{
    atomic_fetch_add(&work->begun, 1);
}

/* [any] */
static inline void work_end(struct work *work, uint64_t units)
{
    atomic_fetch_add(&work->ended, units);
}

/* For what counts as one unit while it is working. Returns `working`, for the caller to keep. */
static inline bool work_update(struct work *work, bool was_working, bool working)
{
    if (working != was_working)
        atomic_fetch_add(working ? &work->begun : &work->ended, 1);
    return working;
}

#endif
