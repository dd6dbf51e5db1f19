#include "net/remote/holds.h"

#include "net/queue/output.h"
#include "runtime/loop/post.h"

#include <lull/task.h>

#include <errno.h>

bool holds_assign_slot(lull_conn *conn)
{
    struct slot *slot = slot_take(&conn_set(conn)->slots);

    if (!slot)
        return false;
    pthread_mutex_lock(&slot->lock);
    assert(!slot->holds && !slot->in_transit && !slot->notified);
    slot->conn = conn;
    slot->takes_sends = conn->write.phase == WRITE_OPEN;
    slot->takes_holds = conn->close.phase == CLOSE_NONE;
    slot->refusal = 0;
    slot->owned = slot->jobs = 0;
    slot->dropped = 0;
    slot->over_budget = slot->holds_lapsed = false;
    slot->upstream = conn_is_dialled(conn) && conn_handler(conn)->on_data;
    slot->tracking.asked_another = slot->tracking.in_doubt = false;
    slot->send_high = conn_handler(conn)->send_high;
    slot->send_limit = conn_handler(conn)->send_limit;
    slot->last_job = NULL;
    holds_store_queued(slot, conn);
    pthread_mutex_unlock(&slot->lock);
    conn->slot = slot;
    return true;
}

bool holds_add(struct slot *slot)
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
    slot->holds = (unsigned)sat_sub(slot->holds, count);
    if (slot->holds == 0 && slot->hold_is_work) {
        slot->hold_is_work = false;
        work_end(&slot->worker->work, 1);
    }
}

static unsigned unreleased(const struct slot *slot)
{
    return (unsigned)sat_sub(slot->holds, slot->releases_due + slot->releases_later);
}

/* A release must not overtake its thread's sends and posts, yet it may not allocate. So the slot's
 * one message carries only releases made before it was pushed, and goes round again for later ones.
 */
static void on_notified(void *arg)
{
    struct slot *slot = arg;

    pthread_mutex_lock(&slot->lock);
    drop_holds(slot, slot->releases_due);
    slot->releases_due = slot->releases_later;
    slot->releases_later = 0;
    slot->notified = false;
    if (slot->releases_due)
        holds_notify(slot);
    pthread_mutex_unlock(&slot->lock);
    if (!slot->conn->calm || slot->refusal)
        conn_touch(slot->conn);
}

void holds_notify(struct slot *slot)
{
    if (slot->notified)
        return;
    slot->notified = true;
    slot->message =
        (struct inbox_node){.task = {on_notified, slot, TASK_BACKGROUND | TASK_INTERNAL}};
    post_node(slot->worker, &slot->message);
}

void holds_release_later(struct slot *slot)
{
    if (!unreleased(slot))
        return;
    ++*(slot->notified ? &slot->releases_later : &slot->releases_due);
    holds_notify(slot);
}

void holds_refuse(struct slot *slot, int error)
{
    slot->takes_sends = false;
    slot->refusal = error;
    pthread_cond_broadcast(&slot->room);
    holds_notify(slot);
}

void holds_release_now(lull_conn *conn)
{
    pthread_mutex_lock(&conn->slot->lock);
    drop_holds(conn->slot, 1);
    pthread_mutex_unlock(&conn->slot->lock);
    if (!conn->calm)
        conn_touch(conn);
}

static void unlock(struct slot *const *slot)
{
    pthread_mutex_unlock(&(*slot)->lock);
}

/* Declares `slot`, and keeps it locked until the end of the scope. */
#define LOCK_SLOT_OF(conn)                                                                         \
    __attribute__((cleanup(unlock))) struct slot *const slot = (conn)->slot;                       \
    pthread_mutex_lock(&slot->lock)

unsigned holds_count(const lull_conn *conn)
{
    if (!conn->slot)
        return 0;
    LOCK_SLOT_OF(conn);
    return unreleased(slot);
}

bool holds_await_owned_work(lull_conn *conn)
{
    if (!conn->slot)
        return false;
    LOCK_SLOT_OF(conn);
    slot->owner_waits = slot->owned > 0;
    return slot->owner_waits;
}

bool holds_refuse_unless_held(lull_conn *conn)
{
    if (!conn->slot)
        return true;
    LOCK_SLOT_OF(conn);
    slot->takes_holds &= slot->holds > 0;
    return slot->holds == 0;
}

void holds_lapse(lull_conn *conn)
{
    if (!conn->slot)
        return;
    LOCK_SLOT_OF(conn);
    slot->takes_holds = false;
    slot->holds_lapsed |= unreleased(slot) > 0;
    drop_holds(slot, slot->holds);
}

int holds_refuse_sends(lull_conn *conn)
{
    if (!conn->slot)
        return 0;
    LOCK_SLOT_OF(conn);
    slot->takes_sends = false;
    pthread_cond_broadcast(&slot->room);
    if (slot->refusal == -ENOBUFS && slot->too_many_sends)
        conn_explain(conn, "a send was refused, with %d on their way to the worker",
                     LULL_MAX_WAITING);
    else if (slot->refusal == -ENOBUFS)
        output_explain_limit(conn);
    else if (slot->refusal && slot->over_budget && !conn->close.error)
        conn_explain_eviction(conn, "needed more");
    return slot->refusal;
}

bool holds_store_queued(struct slot *slot, const lull_conn *conn)
{
    const size_t queued = lull_conn_queued(conn);

    atomic_store_explicit(&slot->largest_queued, output_largest(conn), memory_order_relaxed);
    atomic_store_explicit(&slot->weight, output_weight(conn), memory_order_relaxed);
    return queued < atomic_exchange(&slot->queued, queued);
}

void holds_publish_queued(lull_conn *conn)
{
    if (!holds_store_queued(conn->slot, conn) || !atomic_load(&conn->slot->waiters))
        return;
    LOCK_SLOT_OF(conn);
    pthread_cond_broadcast(&slot->room);
}

bool holds_settle(lull_conn *conn)
{
    if (!conn->slot)
        return true;
    LOCK_SLOT_OF(conn);
    slot->owner_waits = false; /* or the end of its work could still notify */
    return !slot->notified && !slot->in_transit;
}
