/* A worker's and a runtime's state. It has no code of its own but accessors, so every file of the
 * loop can include it; worker.c and group.c drive those files from above. */
#ifndef RUNTIME_LOOP_STATE_H
#define RUNTIME_LOOP_STATE_H

#include "runtime/config/quota.h"
#include "runtime/driver/kernel.h"
#include "runtime/loop/counters.h"
#include "runtime/loop/resource.h"
#include "runtime/loop/work.h"
#include "runtime/memory/blocks.h"
#include "sched/inbox.h"
#include "sched/linked_queue.h"
#include "sched/pool.h"
#include "sched/spin.h"
#include "sched/wheel.h"

#include <sched.h>
#include <semaphore.h>

/* A callback for the end of a turn, which is where the driver's operations are started. */
struct deferred {
    struct queue_link link;
    void (*run)(struct deferred *deferred);
    bool queued;
};

/* A timer of the library's own. It never counts as work, and shutdown does not cancel it. A zeroed
 * node is stopped. */
struct internal_timer {
    struct wheel_node node;
    void (*fire)(struct internal_timer *timer);
};

enum { MAX_PENDING_TIMERS = 128 };

/* The program's timers on one worker. */
struct timers {
    struct resource resource;
    /* Started in this turn, and waiting for one reading of the clock. Some may be stopped again. */
    struct lull_timer *pending[MAX_PENDING_TIMERS];
    unsigned pending_count;
    uint64_t awaited_before_ns; /* shutdown waits for foreground timers due before this */
    size_t awaited;
};

/* The blocking jobs that one worker has started. */
struct jobs {
    struct resource resource;
    size_t outstanding;
};

struct heartbeat {
    _Atomic uint64_t turn_began_ns; /* 0 between turns; relaxed: it publishes nothing */
    /* This and the watchdog's `running` are sequentially consistent: either a worker that wakes
     * sees the watchdog stopped, or the watchdog sees that worker active before it stops. */
    atomic_bool active;
    uint64_t reported_turn_ns; /* the boss's: when the turn that it last logged began */
};

struct watchdog {
    lull_runtime *runtime;
    atomic_bool running;
    struct inbox_node start;
    struct internal_timer check;
};

struct lull_worker {
    /* Any thread. */
    struct inbox inbox;
    struct work work;

    /* Fixed before the thread starts. */
    _Alignas(CACHE_LINE) lull_runtime *runtime;
    uint64_t (*now)(void);
    void *net, *shutdown; /* the upper layers' */
    const struct owner_calls *owner_calls;
    pthread_t thread;
    unsigned index;
    int wake_fd;

    /* The worker's thread. */
    _Alignas(CACHE_LINE) struct driver *driver;
    struct queue deferred;
    struct spin spin;
    uint64_t io_began_ns, gather_until_ns;
    bool stopping;
    /* Set by work that takes far longer than a wake-up, such as a large transfer, a pipelined batch
     * or a connection's making. Spinning after it would cost much and gain little. */
    bool skip_spin;
    void *data;
    struct heartbeat heartbeat;
    struct counters counters;
    struct blocks blocks;
    struct registry registry;
    struct timers timers;
    struct jobs jobs;
    struct internal_timer trim;
    uint64_t turns_at_trim, trims;
    struct wheel wheel;
};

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
    sem_t gate;                   /* new threads wait here until all have been made */
    bool started;                 /* set before the gate opens */
    _Atomic uint64_t deadline_ns; /* no blocking job starts after this */
    atomic_bool draining;         /* it takes on nothing new from outside */
    void (*epilogue)(lull_runtime *runtime);

    struct watchdog watchdog;
    struct log log;
    struct pool pool;
    _Alignas(CACHE_LINE) atomic_uint visitors; /* see VISIT() */
};

static inline unsigned group_size(const lull_runtime *runtime)
{
    return runtime->config.workers + 1;
}

static inline lull_worker *group_boss(const lull_runtime *runtime)
{
    return &runtime->members[runtime->config.workers];
}

/* Whether the worker refuses new work. */
static inline bool worker_refuses(const lull_worker *worker)
{
    return inbox_closed(&worker->inbox);
}

/* Harmless if it is queued already. From a deferred callback, it waits for the next turn. */
static inline void worker_defer(lull_worker *worker, struct deferred *deferred)
{
    if (deferred->queued)
        return;
    deferred->queued = true;
    queue_push(&worker->deferred, &deferred->link);
}

static inline void internal_timer_start(lull_worker *worker, struct internal_timer *timer,
                                        uint64_t due_ns)
{
    wheel_start(&worker->wheel, &timer->node, due_ns);
}

/* The same, unless it is due sooner. */
static inline void internal_timer_start_by(lull_worker *worker, struct internal_timer *timer,
                                           uint64_t due_ns)
{
    if (!wheel_started(&timer->node) || due_ns < timer->node.due_ns)
        internal_timer_start(worker, timer, due_ns);
}

static inline void internal_timer_stop(lull_worker *worker, struct internal_timer *timer)
{
    wheel_stop(&worker->wheel, &timer->node);
}

#endif
