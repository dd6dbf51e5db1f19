#include "runtime/loop/post.h"

#include <lull/task.h>

#include <errno.h>
#include <sys/eventfd.h>

void post_node(lull_worker *worker, struct inbox_node *node)
{
    if (!(node->task.tag & TASK_BACKGROUND))
        work_begin(&worker->work);
    inbox_push(&worker->inbox, node);
    if (inbox_must_wake(&worker->inbox))
        eventfd_write(worker->wake_fd, 1);
}

int post_admitted(lull_worker *worker, struct inbox_node *node)
{
    VISIT(worker->runtime);
    const enum inbox_verdict verdict = inbox_admit(&worker->inbox);
    if (verdict != INBOX_OK)
        return verdict == INBOX_FULL ? -EAGAIN : -ESHUTDOWN;
    node->admitted = true;
    post_node(worker, node);
    return 0;
}

struct wrapped {
    struct inbox_node node;
    lull_task_fn *run;
    void *arg;
    struct cause cause;
};

static void run_wrapped(void *arg)
{
    const struct wrapped task = *(struct wrapped *)arg;

    mem_free(arg);
    here.cause = task.cause;
    task.run(task.arg);
    here.cause = (struct cause){0};
    cause_release(here.worker, &task.cause);
}

static int post_wrapped(lull_worker *worker, struct inbox_task task, bool inherits)
{
    VISIT(worker->runtime);
    struct wrapped *wrapped = mem_alloc(sizeof *wrapped);

    if (!wrapped)
        return -ENOMEM;
    *wrapped = (struct wrapped){.node.task = {run_wrapped, wrapped, task.tag},
                                .run = task.run,
                                .arg = task.arg,
                                .cause = inherits ? cause_inherit(worker) : (struct cause){0}};
    const int error = post_admitted(worker, &wrapped->node);
    if (error) {
        cause_release(worker, &wrapped->cause);
        mem_free(wrapped);
    }
    return error;
}

int post_task(lull_worker *worker, struct inbox_task task)
{
    return post_wrapped(worker, task, false);
}

int post_inheriting(lull_worker *worker, struct inbox_task task)
{
    return post_wrapped(worker, task, true);
}

static __attribute__((noinline)) int post_in_node(lull_worker *worker, lull_task_fn *task,
                                                  void *arg)
{
    return post_inheriting(worker, (struct inbox_task){task, arg, task_tag()});
}

static __attribute__((noinline)) int fill_and_wake(lull_worker *worker, uint64_t position,
                                                   lull_task_fn *task, void *arg)
{
    VISIT(worker->runtime);
    inbox_fill(&worker->inbox, position, task, arg);
    eventfd_write(worker->wake_fd, 1);
    return 0;
}

/* The claimed slot keeps the worker running, and filling it is the last touch. So the usual path
 * needs no visit. The claim also begins the task's unit of work: see group_idle(). */
__attribute__((flatten)) int lull_post(lull_worker *worker, lull_task_fn *task, void *arg)
{
    struct inbox *inbox = &worker->inbox;
    uint64_t position = 0;
    if (unlikely(here.background || here.cause.flags || inbox_claim(inbox, &position) != INBOX_OK))
        return post_in_node(worker, task, arg);
    if (unlikely(inbox_must_wake(inbox)))
        return fill_and_wake(worker, position, task, arg);
    inbox_fill(inbox, position, task, arg);
    return 0;
}
