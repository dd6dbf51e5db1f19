/* A worker: one thread's loop, and what it owns. The boss is one too. */
#ifndef RUNTIME_LOOP_WORKER_H
#define RUNTIME_LOOP_WORKER_H

#include "runtime/driver/driver.h"
#include "runtime/loop/cause.h"
#include "runtime/loop/counters.h"
#include "runtime/loop/job.h"
#include "runtime/loop/resource.h"
#include "runtime/loop/timer.h"
#include "runtime/loop/watchdog.h"
#include "runtime/loop/work.h"
#include "runtime/memory/blocks.h"
#include "sched/inbox.h"
#include "sched/queue.h"
#include "sched/spin.h"

#include <lull/config.h>

/* Something to do at the end of a turn, where operations are started. */
struct deferred {
    struct queue_link link;
    void (*run)(struct deferred *deferred);
    bool queued;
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
    struct pulse pulse;
    struct counters counters;
    struct blocks blocks;
    struct registry registry;
    struct timers timers;
    struct jobs jobs;
    struct internal_timer trim;
    uint64_t turns_at_trim, trims;
    struct wheel wheel;
};

/* What the calling thread is. */
struct context {
    lull_runtime *runtime; /* whose worker, boss or pool thread this is */
    lull_worker *worker;
    struct cause cause;
    bool background;   /* what is running was started by a background timer */
    bool made_runtime; /* so, until that starts, it may make calls that belong to other workers */
};

extern _Thread_local struct context here;

/* On failure, sets lull_error(); worker_destroy() follows either way. */
int worker_init(lull_worker *worker, lull_runtime *runtime, unsigned index,
                const lull_config *config);
void worker_destroy(lull_worker *worker);

void worker_turn(lull_worker *worker, uint64_t longest_wait_ns);

/* The loop has been told to stop, and the kernel holds nothing of it. */
bool worker_finished(const lull_worker *worker);

/* Closes the driver, on the thread that ran the loop. */
void worker_retire(lull_worker *worker);

/* A deferred that is deferred while the deferred run waits for the next turn. */
static inline void worker_defer(lull_worker *worker, struct deferred *deferred)
{
    if (deferred->queued)
        return;
    deferred->queued = true;
    queue_push(&worker->deferred, &deferred->link);
}

static inline void internal_timer_start(lull_worker *worker, struct internal_timer *alarm,
                                        uint64_t due_ns)
{
    wheel_start(&worker->wheel, &alarm->node, due_ns);
}

static inline void internal_timer_stop(lull_worker *worker, struct internal_timer *alarm)
{
    wheel_stop(&worker->wheel, &alarm->node);
}

#endif
