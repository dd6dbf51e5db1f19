/* Alarms, which are the runtime's own timers, and a worker's share of the program's timers. */
#ifndef RUNTIME_TIMER_H
#define RUNTIME_TIMER_H

#include "runtime/resource.h"
#include "sched/wheel.h"

/* Never counts as work, and is never cancelled for its owner. A zeroed node is stopped. */
struct alarm {
    struct wheel_node node;
    void (*fire)(struct alarm *alarm);
};

enum { TIMER_BATCH = 32 };

struct timer_start {
    struct lull_timer *timer;
    uint64_t delay_ns;
    bool background;
};

struct timers {
    struct resource resource;
    /* Starts that wait for one reading of the clock between them. */
    struct timer_start batch[TIMER_BATCH];
    unsigned batched;
    bool clock_read;            /* for a start, in this turn */
    uint64_t awaited_before_ns; /* shutdown waits for foreground timers due before this */
    size_t awaited;
};

void timers_init(lull_worker *worker);

/* Arms the timers whose start is still batched. Needed before the wheel is looked at. */
void timers_settle(lull_worker *worker);

#endif
