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

enum { TIMER_BATCH = 128 };

struct timer_change {
    struct lull_timer *timer;
    uint64_t delay_ns; /* 0: stop it */
    bool background;
};

struct timers {
    struct resource resource;
    /* Starts and stops that wait for their timers to reach the CPU's cache, and for one reading of
     * the clock between them. */
    struct timer_change batch[TIMER_BATCH];
    unsigned batched;
    bool clock_read;            /* for a start, in this turn */
    uint64_t awaited_before_ns; /* shutdown waits for foreground timers due before this */
    size_t awaited;
};

void timers_init(lull_worker *worker);

/* Carries out the starts and stops that are still batched. Needed before the wheel is looked at. */
void timers_settle(lull_worker *worker);

#endif
