/* Sends from other threads. Each travels to its connection's worker in a parcel, and is accepted or
 * refused before it sets out: a connection does not close while a parcel is on its way. */
#include "net/close.h"
#include "net/ids.h"
#include "net/output.h"
#include "runtime/post.h"

#include <lull/buf.h>
#include <lull/task.h>

#include <errno.h>
#include <string.h>

enum { LARGEST_GROWN_PARCEL = 64 << 10, SMALLEST_ADOPTED = 16 << 10 };

struct parcel {
    struct inbox_note note;
    struct slot *slot;
    lull_buf *buf; /* a reference that stands in for the bytes, or NULL */
    size_t len, capacity, largest;
    char bytes[];
};

static void on_arrival(void *arg)
{
    struct parcel *parcel = arg;
    struct slot *slot = parcel->slot;
    lull_conn *conn = slot->conn;

    /* A large parcel joins the queue as it is. The lock keeps senders from adding to it meanwhile,
     * and from seeing its bytes both on their way and queued, or neither. */
    pthread_mutex_lock(&slot->lock);
    if (slot->open_parcel == parcel)
        slot->open_parcel = NULL;
    lull_buf *buf = parcel->buf;
    const bool adopted = !buf && parcel->len >= SMALLEST_ADOPTED &&
                         !lull_buf_wrap(&buf, parcel->bytes, parcel->len, mem_free, parcel);
    const bool queued = output_take_over(conn, parcel->bytes, parcel->len, parcel->largest, buf);
    ids_store_queued(slot, conn);
    slot->inbound_bytes -= parcel->len;
    if (--slot->parcels == 0)
        slot->largest_inbound = 0;
    pthread_mutex_unlock(&slot->lock);

    lull_buf_unref(buf);
    if (!adopted)
        mem_free(parcel);
    if (!queued && !conn->extras->given_up)
        close_abruptly(conn, -ENOMEM);
    if (!queued)
        conn_touch(conn);
}

/* The functions below that take a slot need its lock. */

static size_t backlog(const struct slot *slot)
{
    return slot->queued + slot->inbound_bytes;
}

/* Copies in a row share a parcel, as long as nothing else has entered the inbox between them. A
 * buffer has one to itself. */
static int pack(struct slot *slot, const void *data, size_t len, lull_buf *buf)
{
    struct parcel *parcel = slot->open_parcel;
    const unsigned tag = internal_tag();
    const bool in_a_row = !buf && parcel && !parcel->buf && parcel->note.task.tag == tag &&
                          inbox_is_newest(&slot->worker->inbox, &parcel->note);
    if (!in_a_row || len > parcel->capacity - parcel->len) {
        if (slot->parcels >= LULL_MAX_WAITING)
            return -ENOBUFS;
        const size_t capacity =
            buf ? 0
                : max_u64(len, in_a_row ? min_u64(parcel->capacity * 4, LARGEST_GROWN_PARCEL) : 0);
        parcel = capacity < SIZE_MAX / 2 ? mem_alloc(sizeof *parcel + capacity) : NULL;
        if (!parcel)
            return -ENOMEM;
        *parcel = (struct parcel){
            .note.task = {on_arrival, parcel, tag}, .slot = slot, .capacity = capacity};
    }
    if (buf)
        parcel->buf = lull_buf_ref(buf);
    else
        memcpy(parcel->bytes + parcel->len, data, len);
    parcel->len += len;
    parcel->largest = max_u64(parcel->largest, len);
    slot->inbound_bytes += len;
    if (len > slot->largest_inbound)
        slot->largest_inbound = len;
    if (parcel != slot->open_parcel) {
        slot->open_parcel = parcel;
        slot->parcels++;
        post_note(slot->worker, &parcel->note);
    }
    return 0;
}

static int send_locked(struct slot *slot, const void *data, size_t len, lull_buf *buf)
{
    if (!slot->takes_sends)
        return -EPIPE;
    if (!len)
        return 0;
    const size_t weight = slot->weight + slot->inbound_bytes;
    const int error =
        output_over_limit(weight, max_u64(slot->largest_queued, slot->largest_inbound),
                          slot->send_limit)
            ? -ENOBUFS
            : pack(slot, data, len, buf);
    if (error) {
        slot->takes_sends = false;
        slot->out_of_parcels = slot->parcels >= LULL_MAX_WAITING;
        slot->refusal = error;
        pthread_cond_broadcast(&slot->room);
        ids_notify(slot);
    }
    return error;
}

static int count_refusal(lull_runtime *runtime, int error)
{
    if (error)
        counter_add_shared(COUNTER(group_boss(runtime), sends_refused), 1);
    return error;
}

/* `buf` holds the bytes, or is NULL. */
static int send_by_id(lull_runtime *runtime, lull_id id, const void *data, size_t len,
                      lull_buf *buf)
{
    VISIT(runtime);
    struct slot *slot = slot_lock(runtime, id);
    if (!slot)
        return count_refusal(runtime, -EPIPE);
    if (slot->worker == here.worker) {
        pthread_mutex_unlock(&slot->lock);
        return buf ? lull_send_buf(slot->conn, buf) : lull_send(slot->conn, data, len);
    }
    const int error = send_locked(slot, data, len, len < SMALLEST_SHARED ? NULL : buf);
    pthread_mutex_unlock(&slot->lock);
    return count_refusal(runtime, error);
}

int lull_send_to(lull_runtime *runtime, lull_id id, const void *data, size_t len)
{
    return send_by_id(runtime, id, data, len, NULL);
}

int lull_send_buf_to(lull_runtime *runtime, lull_id id, lull_buf *buf)
{
    return send_by_id(runtime, id, lull_buf_data(buf), lull_buf_len(buf), buf);
}

static bool has_no_room(const struct slot *slot)
{
    return backlog(slot) > slot->send_high ||
           slot->weight + slot->inbound_bytes >= slot->send_limit ||
           slot->parcels >= LULL_MAX_WAITING;
}

static int wait_for_room(struct slot *slot, lull_id id, uint64_t timeout_ns)
{
    const uint64_t until_ns = capped_sum(slot->worker->now(), timeout_ns);
    const struct timespec until = {(time_t)(until_ns / LULL_SECONDS(1)),
                                   (long)(until_ns % LULL_SECONDS(1))};
    int error = 0;
    slot->waiters++;
    while (!error && slot->id == id && slot->takes_sends && has_no_room(slot))
        error = -pthread_cond_clockwait(&slot->room, &slot->lock, CLOCK_MONOTONIC, &until);
    slot->waiters--;
    return slot->id == id ? error : -EPIPE;
}

int lull_send_wait(lull_runtime *runtime, lull_id id, const void *data, size_t len,
                   uint64_t timeout_ns)
{
    if (here.worker)
        return -EDEADLK;
    VISIT(runtime);
    struct slot *slot = slot_lock(runtime, id);
    if (!slot)
        return count_refusal(runtime, -EPIPE);
    int error = has_no_room(slot) ? wait_for_room(slot, id, timeout_ns) : 0;
    if (!error)
        error = send_locked(slot, data, len, NULL);
    pthread_mutex_unlock(&slot->lock);
    return error == -ETIMEDOUT ? error : count_refusal(runtime, error);
}

int lull_id_queued(lull_runtime *runtime, lull_id id, size_t *out)
{
    VISIT(runtime);
    struct slot *slot = slot_lock(runtime, id);
    *out = 0;
    if (!slot)
        return -EPIPE;
    *out = slot->worker == here.worker ? lull_conn_queued(slot->conn) + slot->inbound_bytes
                                       : backlog(slot);
    pthread_mutex_unlock(&slot->lock);
    return 0;
}
