#include "shutdown/observers.h"

#include <errno.h>

struct subscriber {
    struct queue_link link;
    lull_phase_fn *tell;
    void *arg;
    lull_phase joined_in;
};

struct finalizer {
    struct finalizer *older;
    lull_finalizer_fn *run;
    void *arg;
};

int lull_subscribe(lull_runtime *runtime, lull_phase_fn *fn, void *arg)
{
    VISIT(runtime);
    struct exit *exit = exit_of(runtime);
    struct subscriber *subscriber = mem_alloc(sizeof *subscriber);
    if (!subscriber)
        return -ENOMEM;
    pthread_mutex_lock(&exit->lock);
    *subscriber = (struct subscriber){.tell = fn, .arg = arg, .joined_in = exit->phase};
    const bool in_time = subscriber->joined_in < LULL_CANCELLING;
    if (in_time)
        queue_push(&exit->subscribers, &subscriber->link);
    pthread_mutex_unlock(&exit->lock);
    if (in_time)
        return 0;
    mem_free(subscriber);
    return -ESHUTDOWN;
}

void observers_notify(struct exit *exit, lull_phase phase)
{
    pthread_mutex_lock(&exit->lock);
    for (struct queue_link *link = exit->subscribers.first; link; link = link->next) {
        const struct subscriber *subscriber = container_of(link, struct subscriber, link);
        if (subscriber->joined_in >= phase)
            continue;
        pthread_mutex_unlock(&exit->lock);
        subscriber->tell(subscriber->arg, phase);
        pthread_mutex_lock(&exit->lock);
    }
    for (struct queue_link *link; phase == LULL_STOPPED && (link = queue_pop(&exit->subscribers));)
        mem_free(container_of(link, struct subscriber, link));
    pthread_mutex_unlock(&exit->lock);
}

int lull_add_finalizer(lull_runtime *runtime, lull_finalizer_fn *fn, void *arg)
{
    VISIT(runtime);
    struct exit *exit = exit_of(runtime);
    struct finalizer *finalizer = mem_alloc(sizeof *finalizer);
    if (!finalizer)
        return -ENOMEM;
    pthread_mutex_lock(&exit->lock);
    const bool in_time = !exit->finalized;
    *finalizer = (struct finalizer){exit->finalizers, fn, arg};
    if (in_time)
        exit->finalizers = finalizer;
    pthread_mutex_unlock(&exit->lock);
    if (in_time)
        return 0;
    mem_free(finalizer);
    return -ESHUTDOWN;
}

static struct finalizer *take_finalizer(struct exit *exit)
{
    pthread_mutex_lock(&exit->lock);
    struct finalizer *finalizer = exit->finalizers;
    if (finalizer)
        exit->finalizers = finalizer->older;
    else
        exit->finalized = true;
    pthread_mutex_unlock(&exit->lock);
    return finalizer;
}

void observers_finalize(struct exit *exit)
{
    for (struct finalizer *finalizer; (finalizer = take_finalizer(exit));) {
        const bool served = exit->runtime->started && !exit->handover.failed;
        const int result = served ? finalizer->run(finalizer->arg) : 0;
        mem_free(finalizer);
        if (result) {
            exit->finalizers_failed++;
            log_line(&exit->runtime->log, LULL_LOG_ERROR, "a finalizer returned %d", result);
        }
    }
}
