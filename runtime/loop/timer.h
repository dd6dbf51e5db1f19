/* Alarms, which are the runtime's own timers, and a worker's share of the program's timers. */
#ifndef RUNTIME_LOOP_TIMER_H
#define RUNTIME_LOOP_TIMER_H

#include "runtime/loop/resource.h"
#include "sched/wheel.h"

/* Never counts as work, and is never cancelled for its owner. A zeroed node is stopped. */
struct internal_timer {
    struct wheel_node node;
    void (*fire)(struct internal_timer *alarm);
};

enum { MAX_PENDING_TIMERS = 128 };

struct timers {
    struct resource resource;
    /* Started in this turn, and waiting for one reading of the clock. Some may be stopped again. */
    struct lull_timer *pending[MAX_PENDING_TIMERS];
    unsigned pending_count;
    uint64_t awaited_before_ns; /* shutdown waits for foreground timers due before this */
    size_t awaited;
};

void timers_init(lull_worker *worker);

/* Reads the clock, and puts the pending timers in the wheel. Needed before the worker sleeps. */
void timers_arm_pending(lull_worker *worker);

#endif
