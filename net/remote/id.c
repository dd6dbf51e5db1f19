#include "net/remote/id.h"

#include "net/conn/callback.h"
#include "net/remote/holds.h"
#include "net/socket/close.h"
#include "net/stream/pause.h"
#include "runtime/loop/post.h"

#include <lull/task.h>

#include <errno.h>

struct slot *slot_find(const lull_runtime *runtime, lull_id id)
{
    const unsigned worker = slot_worker_of(id);

    return worker < runtime->config.workers
               ? slot_find_in(&set_of_worker(&runtime->members[worker])->slots, id)
               : NULL;
}

void slot_await_lock(struct slot *slot)
{
    if (likely(pthread_mutex_trylock(&slot->lock) == 0))
        return;
    VISIT(slot->worker->runtime); /* or slot_table_destroy() might get the lock first */
    pthread_mutex_lock(&slot->lock);
}

struct slot *slot_lock(const lull_runtime *runtime, lull_id id)
{
    struct slot *slot = slot_find(runtime, id);

    if (!slot)
        return NULL;
    slot_await_lock(slot);
    if (slot_is_current(slot, id))
        return slot;
    pthread_mutex_unlock(&slot->lock);
    return NULL;
}

lull_conn *id_own_conn(const lull_runtime *runtime, lull_id id)
{
    const struct slot *slot = here.runtime == runtime ? slot_find(runtime, id) : NULL;

    return slot && slot->worker == here.worker && slot->id == id ? slot->conn : NULL;
}

lull_id lull_conn_id(lull_conn *conn)
{
    if (conn->slot || holds_assign_slot(conn))
        return conn->slot->id;
    close_with_error(conn, -ENOMEM);
    return 0;
}

int lull_hold_id(lull_runtime *runtime, lull_id id)
{
    struct slot *slot = slot_lock(runtime, id);

    if (!slot)
        return -EPIPE;
    const bool held = holds_add(slot);
    pthread_mutex_unlock(&slot->lock);
    return held ? 0 : -EPIPE;
}

/* False if the connection is closing, or has no id for want of memory. */
static bool hold(lull_conn *conn)
{
    if (!lull_conn_id(conn))
        return false;
    pthread_mutex_lock(&conn->slot->lock);
    const bool held = holds_add(conn->slot);
    pthread_mutex_unlock(&conn->slot->lock);
    return held;
}

lull_id lull_hold(lull_conn *conn)
{
    hold(conn);
    return conn->slot ? conn->slot->id : 0;
}

void lull_release(lull_runtime *runtime, lull_id id)
{
    struct slot *slot = slot_lock(runtime, id);

    if (!slot)
        return;
    holds_release_later(slot);
    pthread_mutex_unlock(&slot->lock);
}

void id_fail(lull_runtime *runtime, lull_id id, int error)
{
    struct slot *slot = slot_lock(runtime, id);

    if (!slot)
        return;
    if (slot->takes_sends)
        holds_refuse(slot, error);
    pthread_mutex_unlock(&slot->lock);
}

static lull_id current_owner(lull_worker *worker)
{
    return lull_conn_id(set_of_worker(worker)->current);
}

static void retain_owner(lull_runtime *runtime, lull_id id)
{
    struct slot *slot = slot_lock(runtime, id);

    if (!slot)
        return;
    slot->owned++;
    pthread_mutex_unlock(&slot->lock);
}

/* Past the deadline the work may have been cancelled, or what it meant to start refused. Then it
 * goes on counting, so that its owner ends in a reset. */
static void release_owner(lull_runtime *runtime, lull_id id)
{
    if (unlikely(runtime->deadline_ns != NEVER) && runtime->kernel->now() >= runtime->deadline_ns)
        return;
    struct slot *slot = slot_lock(runtime, id);
    if (!slot)
        return;
    assert(slot->owned > 0);
    if (--slot->owned == 0 && slot->owner_waits)
        holds_notify(slot);
    pthread_mutex_unlock(&slot->lock);
}

const struct owner_calls id_owner_calls = {current_owner, retain_owner, release_owner};

/* A callback that comes to a connection later, and may find it gone. */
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
    call_back(&call, id_own_conn(call.runtime, call.id), 0);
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
    lull_conn *conn = id_own_conn(self->call.runtime, self->call.id);
    if (self->call.fn)
        call_back(&self->call, conn, status);
    if (self->next) {
        job_start(&self->next->job);
    } else if (conn) {
        conn->slot->last_job = NULL;
        pause_clear(conn, PAUSE_JOB);
    }
    if (conn) {
        conn->slot->jobs--;
        holds_release_now(conn);
    }
    mem_free(self);
}

int lull_offload_conn(lull_conn *conn, lull_task_fn *blocking, lull_conn_fn *done, void *arg)
{
    if (!hold(conn))
        return conn->slot ? -EPIPE : -ENOMEM;
    lull_worker *worker = conn_worker(conn);
    struct slot *slot = conn->slot;
    struct conn_job *self = mem_alloc(sizeof *self);
    if (self)
        *self = (struct conn_job){.job = {.blocking = blocking, .arg = arg, .finish = finish_job},
                                  .call = {worker->runtime, slot->id, done, arg}};
    const int error = self ? job_accept(worker, &self->job, slot->last_job != NULL) : -ENOMEM;
    if (error) {
        mem_free(self);
        holds_release_now(conn);
        return error;
    }
    if (slot->last_job)
        slot->last_job->next = self;
    slot->last_job = self;
    slot->jobs++;
    pause_set(conn, PAUSE_JOB);
    return 0;
}
