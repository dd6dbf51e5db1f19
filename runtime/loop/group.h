/* The thread group: a runtime's workers, its boss and its blocking pool. */
#ifndef RUNTIME_LOOP_GROUP_H
#define RUNTIME_LOOP_GROUP_H

#include "runtime/loop/worker.h"

/* `config` is resolved. On failure, sets lull_error(), and nothing else. */
int group_new(lull_runtime **out, const lull_config *config, const struct kernel *kernel);

/* -EPERM, with lull_error() set, in a forked child. Its copy of the runtime has no threads, rings
 * or receive buffers, may have locks that are held, and shares its sockets with the parent. */
int group_check_process(const lull_runtime *runtime);

/* Starts every thread or none. When all loops have ended, and every thread but the boss's is gone,
 * that one runs `epilogue`. */
int group_start(lull_runtime *runtime, void (*epilogue)(lull_runtime *));
void group_join(lull_runtime *runtime);

/* Runs all loops to their end on one thread, and waits, for a group that never started. */
void group_run_unstarted(lull_runtime *runtime, void (*epilogue)(lull_runtime *));

/* Waits until no thread is inside VISIT(). */
void group_await_visitors(lull_runtime *runtime);
void group_free(lull_runtime *runtime);

/* True if no work is left anywhere. `begun` differs between two calls if any began in between. */
bool group_idle(const lull_runtime *runtime, uint64_t *begun);

#endif
