/* Callbacks that come to a connection later, and may find it gone. */
#include "net/conn/callback.h"
#include "net/remote/ids.h"
#include "net/stream/input.h"
#include "runtime/loop/post.h"

#include <lull/task.h>

#include <errno.h>

struct call {
    lull_runtime *runtime;
    lull_id id;
    lull_conn_fn *fn;
    void *arg;
};

static void call_back(const struct call *call, lull_conn *conn, int status)
{
    if (!conn) {
        call->fn(NULL, call->arg, status);
        return;
    }
    const unsigned before = callback_begin(conn, 0);
    call->fn(conn, call->arg, status);
    callback_end(conn, before);
}

static void run_call(void *arg)
{
    const struct call call = *(struct call *)arg;
    mem_free(arg);
    call_back(&call, slot_own_conn(call.runtime, call.id), 0);
}

int lull_post_to(lull_runtime *runtime, lull_id id, lull_conn_fn *fn, void *arg)
{
    VISIT(runtime);
    const struct slot *slot = slot_find(runtime, id);
    if (!slot)
        return -EINVAL;
    struct call *call = mem_alloc(sizeof *call);
    if (!call)
        return -ENOMEM;
    *call = (struct call){runtime, id, fn, arg};
    const int error = lull_post(slot->worker, run_call, call);
    if (error)
        mem_free(call);
    return error;
}

struct conn_job {
    struct job job;
    struct call call;
    struct conn_job *next; /* of the same connection, waiting for this one */
};

static void finish_job(struct job *job, int status)
{
    struct conn_job *self = container_of(job, struct conn_job, job);
    lull_conn *conn = slot_own_conn(self->call.runtime, self->call.id);
    if (self->call.fn)
        call_back(&self->call, conn, status);
    if (self->next) {
        job_start(&self->next->job);
    } else if (conn) {
        conn_slot(conn)->last_job = NULL;
        input_unstall(conn, STALL_JOB);
    }
    if (conn) {
        conn_slot(conn)->jobs--;
        ids_release(conn);
    }
    mem_free(self);
}

int lull_offload_conn(lull_conn *conn, lull_task_fn *blocking, lull_conn_fn *done, void *arg)
{
    if (!ids_hold(conn))
        return conn_slot(conn) ? -EPIPE : -ENOMEM;
    lull_worker *worker = conn_worker(conn);
    struct slot *slot = conn_slot(conn);
    struct conn_job *self = mem_alloc(sizeof *self);
    if (self)
        *self = (struct conn_job){.job = {.blocking = blocking, .arg = arg, .finish = finish_job},
                                  .call = {worker->runtime, slot->id, done, arg}};
    const int error = self ? job_accept(worker, &self->job, slot->last_job != NULL) : -ENOMEM;
    if (error) {
        mem_free(self);
        ids_release(conn);
        return error;
    }
    if (slot->last_job)
        slot->last_job->next = self;
    slot->last_job = self;
    slot->jobs++;
    conn->stalls |= STALL_JOB;
    return 0;
}
