/* A worker's event loop. The boss runs one too. The layers above include this for all that a worker
 * offers on its own thread. */
#ifndef RUNTIME_LOOP_WORKER_H
#define RUNTIME_LOOP_WORKER_H

#include "runtime/loop/context.h"
#include "runtime/loop/job.h"
#include "runtime/loop/state.h"

/* On failure, sets lull_error(); worker_destroy() follows either way. */
int worker_init(lull_worker *worker, lull_runtime *runtime, unsigned index,
                const lull_config *config);
void worker_destroy(lull_worker *worker);

/* Waits for work if there is none; then runs completions, timers, tasks and deferred callbacks. */
void worker_turn(lull_worker *worker, uint64_t longest_wait_ns);

/* The loop has been told to stop, and the kernel holds nothing of it. */
bool worker_finished(const lull_worker *worker);

/* Closes the driver, on the thread that ran the loop. */
void worker_retire(lull_worker *worker);

#endif
