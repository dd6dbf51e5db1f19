#include "sched/pool.h"

void pool_init(struct pool *pool, pthread_t *threads, unsigned thread_limit,
               void (*on_thread_start)(void *), void *arg)
{
    *pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .work = PTHREAD_COND_INITIALIZER,
                          .thread_limit = thread_limit,
                          .on_thread_start = on_thread_start,
                          .arg = arg};
    pool->threads = threads;
    list_init(&pool->waiting);
}

static void *serve(void *arg);

/* The lock is held. */
static bool start_thread(struct pool *pool)
{
    if (pool->thread_count == pool->thread_limit ||
        pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool))
        return false;
    pool->thread_count++;
    pool->waking = true;
    return true;
}

/* Releases the lock, with a thread on its way if a job waits. That thread wakes the next when it
 * has taken its job, so a burst costs one wake-up, and no job waits behind one that blocks. */
static void wake_one_and_unlock(struct pool *pool)
{
    const bool needed = !pool->waking && !list_empty(&pool->waiting);
    const bool wakes = needed && pool->idle_count;
    if (wakes)
        pool->waking = true;
    else if (needed)
        start_thread(pool);
    pthread_mutex_unlock(&pool->lock);
    if (wakes)
        pthread_cond_signal(&pool->work);
}

/* The lock is held. NULL when the pool stops. */
static struct pool_job *take_job(struct pool *pool)
{
    while (list_empty(&pool->waiting) && !pool->stopping) {
        pool->idle_count++;
        pthread_cond_wait(&pool->work, &pool->lock);
        pool->idle_count--;
        pool->waking = false;
    }
    return list_empty(&pool->waiting)
               ? NULL
               : container_of(list_shift(&pool->waiting), struct pool_job, link);
}

static void *serve(void *arg)
{
    struct pool *pool = arg;
    pool->on_thread_start(pool->arg);
    pthread_mutex_lock(&pool->lock);
    pool->waking = false;
    for (struct pool_job *job; (job = take_job(pool));) {
        wake_one_and_unlock(pool);
        job->run(job);
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

bool pool_submit(struct pool *pool, struct pool_job *job)
{
    pthread_mutex_lock(&pool->lock);
    if (!pool->thread_count && !start_thread(pool)) {
        pthread_mutex_unlock(&pool->lock);
        return false;
    }
    list_append(&pool->waiting, &job->link);
    wake_one_and_unlock(pool);
    return true;
}

void pool_withdraw(struct pool *pool, const void *owner, struct list *out)
{
    pthread_mutex_lock(&pool->lock);
    list_each (link, &pool->waiting) {
        if (container_of(link, struct pool_job, link)->owner != owner)
            continue;
        list_unlink(link);
        list_append(out, link);
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_stop(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work);
    for (unsigned i = 0; i < pool->thread_count; i++) { /* the last jobs may still start some */
        pthread_mutex_unlock(&pool->lock);
        pthread_join(pool->threads[i], NULL);
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_destroy(struct pool *pool)
{
    pthread_cond_destroy(&pool->work);
    pthread_mutex_destroy(&pool->lock);
}
