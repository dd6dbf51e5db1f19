#include "runtime/loop/job.h"

#include "runtime/loop/post.h"

#include <lull/task.h>

#include <errno.h>

static bool in_background(const struct job *job)
{
    return job->node.task.tag & TASK_BACKGROUND;
}

static void on_return(void *arg)
{
    struct job *job = arg;
    lull_worker *worker = job->worker;
    if (!in_background(job))
        work_end(&worker->work, 1); /* the node that brought it back still counts */
    assert(worker == here.worker && worker->jobs.outstanding > 0);
    worker->jobs.outstanding--;
    counter_add(job->status ? COUNTER(worker, jobs_cancelled) : COUNTER(worker, jobs_run), 1);
    const struct cause cause = job->cause;
    here.cause = cause;
    job->finish(job, job->status);
    here.cause = (struct cause){0};
    cause_release(worker, &cause);
}

static void run(struct pool_job *pooled)
{
    struct job *job = container_of(pooled, struct job, pooled);
    here.background = in_background(job);
    here.cause = job->cause;
    if (job->worker->now() < job->worker->runtime->deadline_ns)
        job->blocking(job->arg);
    else /* its worker may be too busy to withdraw it */
        job->status = -ECANCELED;
    post_node(job->worker, &job->node);
}

static void cancel(struct job *job)
{
    job->status = -ECANCELED;
    post_node(job->worker, &job->node);
}

int job_accept(lull_worker *worker, struct job *job, bool wait)
{
    if (worker_refuses(worker))
        return -ESHUTDOWN;
    if (worker->jobs.outstanding >= LULL_MAX_WAITING)
        return -EAGAIN;
    job->worker = worker;
    job->pooled = (struct pool_job){.owner = worker, .run = run};
    job->node = (struct inbox_node){.task = {on_return, job, internal_tag()}};
    job->status = 0;
    job->cause = cause_inherit(worker);
    if (!wait && !pool_submit(&worker->runtime->pool, &job->pooled)) {
        cause_release(worker, &job->cause);
        return -EAGAIN;
    }
    /* on_return() runs on this thread, so it cannot come before this. */
    worker->jobs.outstanding++;
    if (!in_background(job))
        work_begin(&worker->work);
    return 0;
}

void job_start(struct job *job)
{
    if (!pool_submit(&job->worker->runtime->pool, &job->pooled))
        cancel(job);
}

struct offload {
    struct job job;
    lull_done_fn *done;
};

static void finish_offload(struct job *job, int status)
{
    struct offload *offload = container_of(job, struct offload, job);
    if (offload->done)
        offload->done(job->arg, status);
    mem_free(offload);
}

int lull_offload(lull_worker *worker, lull_task_fn *blocking, lull_done_fn *done, void *arg)
{
    struct offload *offload = mem_alloc(sizeof *offload);
    if (!offload)
        return -ENOMEM;
    *offload = (struct offload){.job = {.blocking = blocking, .arg = arg, .finish = finish_offload},
                                .done = done};
    const int error = job_accept(worker, &offload->job, false);
    if (error)
        mem_free(offload);
    return error;
}

static void tell(struct resource *resource, const struct order *order)
{
    lull_worker *worker = container_of(resource, lull_worker, jobs.resource);
    if (order->command < COMMAND_ABORT)
        return;
    struct list unstarted;
    list_init(&unstarted);
    pool_withdraw(&worker->runtime->pool, worker, &unstarted);
    list_each (link, &unstarted)
        cancel(container_of(link, struct job, pooled.link));
}

/* Background jobs never hold up a phase while more can come, but none that was accepted is dropped
 * before the deadline. */
static bool obeyed(const struct resource *resource, enum shutdown_command command)
{
    (void)command;
    const lull_worker *worker = const_container_of(resource, lull_worker, jobs.resource);
    return worker->jobs.outstanding == 0 || !worker_refuses(worker);
}

static void describe(const struct resource *resource, struct text *text)
{
    const size_t count = const_container_of(resource, struct jobs, resource)->outstanding;
    if (count)
        text_add(text, "%zu blocking job%s; ", count, count == 1 ? "" : "s");
}

void jobs_init(lull_worker *worker)
{
    static const struct resource_kind kind = {tell, obeyed, describe};
    registry_add(&worker->registry, &worker->jobs.resource, &kind);
}
