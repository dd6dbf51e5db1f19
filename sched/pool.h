/* The blocking pool: jobs run in order of arrival, on threads that start on demand. */
#ifndef SCHED_POOL_H
#define SCHED_POOL_H

#include "sched/list.h"

#include <pthread.h>

struct pool_job {
    struct list link;
    const void *owner;
    void (*run)(struct pool_job *job); /* the pool does not touch the job after calling this */
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t work;
    struct list waiting;
    pthread_t *threads;
    unsigned thread_limit, thread_count, idle_count;
    bool waking; /* a thread has been woken or started, and has yet to look at `waiting` */
    bool stopping;
    void (*on_thread_start)(void *arg);
    void *arg;
};

/* `threads` has room for `thread_limit`. */
void pool_init(struct pool *pool, pthread_t *threads, unsigned thread_limit,
               void (*on_thread_start)(void *), void *arg);

/* False if there is no thread and none can be made. Once it has succeeded it cannot fail. */
bool pool_submit(struct pool *pool, struct pool_job *job);

/* Moves the owner's jobs that have not started to `out`. */
void pool_withdraw(struct pool *pool, const void *owner, struct list *out);

/* Runs what waits, and joins the threads. */
void pool_stop(struct pool *pool);
void pool_destroy(struct pool *pool);

#endif
