#include "net/ids.h"

#include "net/close.h"
#include "net/evict.h"
#include "net/output.h"
#include "runtime/group.h"
#include "runtime/post.h"

#include <lull/task.h>

#include <errno.h>

/* The functions that take a slot need its lock. */

static void explain_refusal(const struct slot *slot)
{
    if (slot->refusal == -ENOBUFS && slot->out_of_parcels)
        conn_explain(slot->conn, "a send was refused, with %d on their way to the worker",
                     LULL_MAX_WAITING);
    else if (slot->refusal == -ENOBUFS)
        output_explain_limit(slot->conn);
    else if (slot->refusal == -ENOMEM && slot->over_budget)
        evict_note_refusal(slot->conn);
}

static bool add_hold(struct slot *slot)
{
    if (!slot->takes_holds)
        return false;
    slot->holds++;
    if (!slot->hold_is_work && !here.background) {
        slot->hold_is_work = true;
        work_begin(&slot->worker->work);
    }
    return true;
}

static void drop_holds(struct slot *slot, unsigned count)
{
    slot->holds = (unsigned)distance(count, slot->holds);
    if (slot->holds == 0 && slot->hold_is_work) {
        slot->hold_is_work = false;
        work_end(&slot->worker->work, 1);
    }
}

static unsigned unreleased(const struct slot *slot)
{
    return (unsigned)distance(slot->releases_due + slot->releases_later, slot->holds);
}

/* A release must not overtake its thread's sends and posts, yet it may not allocate. So the slot's
 * one note carries only releases made before it was pushed, and goes round again for later ones. */
static void on_note(void *arg)
{
    struct slot *slot = arg;
    pthread_mutex_lock(&slot->lock);
    drop_holds(slot, slot->releases_due);
    slot->releases_due = slot->releases_later;
    slot->releases_later = 0;
    slot->noted = false;
    if (slot->releases_due)
        ids_notify(slot);
    const int refusal = slot->refusal;
    explain_refusal(slot);
    pthread_mutex_unlock(&slot->lock);

    if (refusal)
        close_after_refusal(slot->conn, refusal);
    if (!slot->conn->plain)
        conn_touch(slot->conn);
}

void ids_notify(struct slot *slot)
{
    if (slot->noted)
        return;
    slot->noted = true;
    slot->note = (struct inbox_note){.task = {on_note, slot, TASK_BACKGROUND | TASK_INTERNAL}};
    post_note(slot->worker, &slot->note);
}

bool ids_assign(lull_conn *conn)
{
    struct slot *slot = conn_extras(conn) ? slot_take(&conn->terms->set->slots) : NULL;
    if (!slot)
        return false;
    pthread_mutex_lock(&slot->lock);
    slot->conn = conn;
    slot->takes_sends = conn->outlet == OUTLET_OPEN;
    slot->takes_holds = !conn->close_wanted;
    slot->refusal = 0;
    slot->owned = 0;
    slot->asked_another = false;
    slot->owner_waits = slot->over_budget = false;
    slot->upstream = conn->terms->dialled && conn_handler(conn)->on_data;
    slot->send_high = conn_handler(conn)->send_high;
    slot->send_limit = conn_handler(conn)->send_limit;
    slot->last_job = NULL;
    slot->jobs = 0;
    ids_store_queued(slot, conn);
    pthread_mutex_unlock(&slot->lock);
    conn->extras->slot = slot;
    return true;
}

lull_id lull_conn_id(lull_conn *conn)
{
    if (conn_slot(conn) || ids_assign(conn))
        return conn_slot(conn)->id;
    close_with_error(conn, -ENOMEM);
    return 0;
}

bool ids_hold(lull_conn *conn)
{
    if (!lull_conn_id(conn))
        return false;
    pthread_mutex_lock(&conn_slot(conn)->lock);
    const bool held = add_hold(conn_slot(conn));
    pthread_mutex_unlock(&conn_slot(conn)->lock);
    return held;
}

lull_id lull_hold(lull_conn *conn)
{
    ids_hold(conn);
    return conn_slot(conn) ? conn_slot(conn)->id : 0;
}

int lull_hold_id(lull_runtime *runtime, lull_id id)
{
    struct slot *slot = slot_lock(runtime, id);
    if (!slot)
        return -EPIPE;
    const bool held = add_hold(slot);
    pthread_mutex_unlock(&slot->lock);
    return held ? 0 : -EPIPE;
}

void lull_release(lull_runtime *runtime, lull_id id)
{
    struct slot *slot = slot_lock(runtime, id);
    if (!slot)
        return;
    if (unreleased(slot)) {
        ++*(slot->noted ? &slot->releases_later : &slot->releases_due);
        ids_notify(slot);
    }
    pthread_mutex_unlock(&slot->lock);
}

void ids_release(lull_conn *conn)
{
    pthread_mutex_lock(&conn_slot(conn)->lock);
    drop_holds(conn_slot(conn), 1);
    pthread_mutex_unlock(&conn_slot(conn)->lock);
    if (!conn->plain)
        conn_touch(conn);
}

unsigned ids_holds(const lull_conn *conn)
{
    struct slot *slot = conn_slot(conn);

    if (!slot)
        return 0;
    pthread_mutex_lock(&slot->lock);
    const unsigned holds = unreleased(slot);
    pthread_mutex_unlock(&slot->lock);
    return holds;
}

bool ids_refuse_holds_unless_held(lull_conn *conn)
{
    struct slot *slot = conn_slot(conn);
    if (!slot)
        return true;
    pthread_mutex_lock(&slot->lock);
    const bool unheld = slot->holds == 0;
    if (unheld)
        slot->takes_holds = false;
    pthread_mutex_unlock(&slot->lock);
    return unheld;
}

bool ids_await_owned_work(lull_conn *conn)
{
    struct slot *slot = conn_slot(conn);

    if (!slot)
        return false;
    pthread_mutex_lock(&slot->lock);
    const bool waits = slot->owner_waits = slot->owned > 0;
    pthread_mutex_unlock(&slot->lock);
    return waits;
}

static lull_id current_owner(lull_worker *worker)
{
    return lull_conn_id(((struct conn_set *)worker->net)->speaker);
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
        ids_notify(slot);
    pthread_mutex_unlock(&slot->lock);
}

const struct owner_calls ids_owner_calls = {current_owner, retain_owner, release_owner};

void ids_refuse(struct slot *slot, int error)
{
    slot->takes_sends = false;
    slot->refusal = error;
    pthread_cond_broadcast(&slot->room);
    ids_notify(slot);
}

void ids_fail(lull_runtime *runtime, lull_id id, int error)
{
    struct slot *slot = slot_lock(runtime, id);

    if (!slot)
        return;
    if (slot->takes_sends)
        ids_refuse(slot, error);
    pthread_mutex_unlock(&slot->lock);
}

void ids_lapse_holds(lull_conn *conn)
{
    struct slot *slot = conn_slot(conn);
    if (!slot)
        return;
    pthread_mutex_lock(&slot->lock);
    slot->takes_holds = slot->owner_waits = false;
    conn->extras->holds_lapsed |= unreleased(slot) > 0;
    drop_holds(slot, slot->holds);
    pthread_mutex_unlock(&slot->lock);
}

void ids_refuse_sends(lull_conn *conn)
{
    struct slot *slot = conn_slot(conn);
    if (!slot)
        return;
    pthread_mutex_lock(&slot->lock);
    slot->takes_sends = false;
    explain_refusal(slot);
    /* A refusal whose note has yet to arrive must not be followed by a FIN. */
    if (!conn->error)
        conn->error = slot->refusal;
    pthread_cond_broadcast(&slot->room);
    pthread_mutex_unlock(&slot->lock);
}

bool ids_store_queued(struct slot *slot, const lull_conn *conn)
{
    const size_t queued = lull_conn_queued(conn);
    atomic_store_explicit(&slot->largest_queued, output_largest(conn), memory_order_relaxed);
    atomic_store_explicit(&slot->weight, output_weight(conn), memory_order_relaxed);
    return queued < atomic_exchange(&slot->queued, queued);
}

void ids_publish_queued(lull_conn *conn)
{
    struct slot *slot = conn_slot(conn);
    if (!ids_store_queued(slot, conn) || !atomic_load(&slot->waiters))
        return;
    pthread_mutex_lock(&slot->lock);
    pthread_cond_broadcast(&slot->room);
    pthread_mutex_unlock(&slot->lock);
}

bool ids_settled(const lull_conn *conn)
{
    if (!conn_slot(conn))
        return true;
    pthread_mutex_lock(&conn_slot(conn)->lock);
    conn_slot(conn)->owner_waits =
        false; /* or the end of its work could post the note after this */
    const bool settled = !conn_slot(conn)->noted && !ids_inbound(conn);
    pthread_mutex_unlock(&conn_slot(conn)->lock);
    return settled;
}

void ids_retire(lull_conn *conn)
{
    if (conn_slot(conn))
        slot_give(&conn->terms->set->slots, conn_slot(conn));
}
