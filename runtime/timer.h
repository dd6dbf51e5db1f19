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

struct timers {
    struct resource resource;
    uint64_t awaited_before_ns; /* shutdown waits for foreground timers due before this */
    size_t awaited;
};

void timers_init(lull_worker *worker);

#endif
