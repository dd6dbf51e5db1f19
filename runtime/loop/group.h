/* The thread group: a runtime's workers, its boss and its blocking pool. */
#ifndef RUNTIME_LOOP_GROUP_H
#define RUNTIME_LOOP_GROUP_H

#include "runtime/config/quota.h"
#include "runtime/driver/kernel.h"
#include "runtime/loop/worker.h"
#include "runtime/util/log.h"

#include <sched.h>
#include <semaphore.h>

struct lull_runtime {
    lull_config config;
    struct quota quota;
    const struct kernel *kernel;
    lull_worker *members; /* the workers, then the boss */
    unsigned members_made;
    void *net, *shutdown; /* the upper layers' */

    char *strings; /* what those of config point into */
    pid_t process; /* that made it */
    cpu_set_t unpinned;
    sem_t gate;
    bool started;                 /* set before the gate opens */
    _Atomic uint64_t deadline_ns; /* no blocking job starts after this */
    atomic_bool draining;         /* it takes on nothing new from outside */
    void (*epilogue)(lull_runtime *runtime);

    struct lookout lookout;
    struct log log;
    struct pool pool;
    _Alignas(CACHE_LINE) atomic_uint visitors;
};

static inline unsigned group_size(const lull_runtime *runtime)
{
    return runtime->config.workers + 1;
}

static inline lull_worker *group_boss(const lull_runtime *runtime)
{
    return &runtime->members[runtime->config.workers];
}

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

void group_await_visitors(lull_runtime *runtime);
void group_free(lull_runtime *runtime);

/* True if no work is left anywhere. `begun` differs between two calls if any began in between. */
bool group_idle(const lull_runtime *runtime, uint64_t *begun);

/* Between these, a thread that is not the runtime's may touch it although it has stopped. Leaving
 * releases to group_await_visitors(). */
static inline lull_runtime *group_enter(lull_runtime *runtime)
{
    atomic_fetch_add(&runtime->visitors, 1);
    return runtime;
}

static inline void group_leave(lull_runtime *const *entered)
{
    if (*entered)
        atomic_fetch_sub(&(*entered)->visitors, 1);
}

/* Enters until the end of the scope. */
#define VISIT(visited)                                                                             \
    __attribute__((cleanup(group_leave), unused)) lull_runtime *const visit =                      \
        here.runtime == (visited) ? NULL : group_enter(visited)

#endif
