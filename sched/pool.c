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

/* NULL when the pool stops. */
static struct pool_job *take_job(struct pool *pool)
{
    struct pool_job *job = NULL;
    pthread_mutex_lock(&pool->lock);
    pool->idle_count++;
    while (list_empty(&pool->waiting) && !pool->stopping)
        pthread_cond_wait(&pool->work, &pool->lock);
    pool->idle_count--;
    if (!list_empty(&pool->waiting)) {
        job = container_of(list_shift(&pool->waiting), struct pool_job, link);
        pool->waiting_count--;
    }
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void *serve(void *arg)
{
    struct pool *pool = arg;
    pool->on_thread_start(pool->arg);
    for (struct pool_job *job; (job = take_job(pool));)
        job->run(job);
    return NULL;
}

bool pool_submit(struct pool *pool, struct pool_job *job)
{
    pthread_mutex_lock(&pool->lock);
    if (pool->waiting_count >= pool->idle_count && pool->thread_count < pool->thread_limit &&
        pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool) == 0)
        pool->thread_count++;
    const bool accepted = pool->thread_count > 0;
    if (accepted) {
        list_append(&pool->waiting, &job->link);
        pool->waiting_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->work);
    return accepted;
}

void pool_withdraw(struct pool *pool, const void *owner, struct list *out)
{
    pthread_mutex_lock(&pool->lock);
    list_each (link, &pool->waiting) {
        if (container_of(link, struct pool_job, link)->owner != owner)
            continue;
        list_unlink(link);
        list_append(out, link);
        pool->waiting_count--;
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_stop(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    const unsigned count = pool->thread_count;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->work);
    for (unsigned i = 0; i < count; i++)
        pthread_join(pool->threads[i], NULL);
}

void pool_destroy(struct pool *pool)
{
    pthread_cond_destroy(&pool->work);
    pthread_mutex_destroy(&pool->lock);
}
