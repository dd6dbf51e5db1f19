/* How long the turns of the workers' loops take, and the boss's lookout for one that does not end.
 * A worker reads no clock for this, and the lookout sleeps while all workers are idle. Its
 * rounds also review the CPU quota. */
#ifndef RUNTIME_LOOP_WATCHDOG_H
#define RUNTIME_LOOP_WATCHDOG_H

#include "runtime/loop/timer.h"
#include "sched/inbox.h"

/* A turn of this length is logged. */
#define LONG_TURN_NS LULL_MS(500)

struct pulse {
    _Atomic uint64_t turn_began_ns; /* 0 between turns; relaxed: it publishes nothing */
    /* This and the lookout's `on_duty` are sequentially consistent: either a worker that wakes sees
     * the lookout gone, or the lookout sees that worker active before it goes. */
    atomic_bool active;
    uint64_t reported_turn_ns; /* the boss's: when the turn that it last logged began */
};

struct lookout {
    lull_runtime *runtime;
    atomic_bool on_duty;
    struct inbox_node call;
    struct internal_timer round;
};

void lookout_init(struct lookout *lookout, lull_runtime *runtime);

/* On the worker. `worker->io_began_ns` is the time for both; ending no turn is harmless. */
void pulse_begin_turn(lull_worker *worker);
void pulse_end_turn(lull_worker *worker);

/* On a worker that has long been idle, and is about to sleep. */
void pulse_rest(lull_worker *worker);

/* [any] The age of the oldest turn that a worker has not ended. */
uint64_t pulse_longest_turn_ns(const lull_runtime *runtime);

#endif
