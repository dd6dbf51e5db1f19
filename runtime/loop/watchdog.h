/* Each worker's heartbeat, which times its turns, and the boss's watchdog, which logs a turn that
 * does not end. A worker reads no clock for this, and the watchdog stops while all workers are
 * idle. Its checks also review the CPU quota. */
#ifndef RUNTIME_LOOP_WATCHDOG_H
#define RUNTIME_LOOP_WATCHDOG_H

#include "runtime/loop/state.h"

/* A turn of this length is logged. */
#define LONG_TURN_NS LULL_MS(500)

void watchdog_init(struct watchdog *watchdog, lull_runtime *runtime);

/* On the worker. `worker->io_began_ns` is the time for both; ending no turn is harmless. */
void heartbeat_begin_turn(lull_worker *worker);
void heartbeat_end_turn(lull_worker *worker);

/* On a worker that has long been idle, and is about to sleep. */
void heartbeat_rest(lull_worker *worker);

/* [any] The age of the oldest turn that a worker has not ended. */
uint64_t heartbeat_longest_turn_ns(const lull_runtime *runtime);

#endif
