/* Sends from other threads. Each travels to its connection's worker in a batch, and is accepted or
 * refused before it sets out: a connection does not close while a batch is on its way. */
#include "net/queue/output.h"
#include "net/queue/share.h"
#include "net/remote/holds.h"
#include "net/remote/id.h"
#include "net/socket/close.h"
#include "net/stream/answer.h"
#include "net/stream/send.h"
#include "runtime/loop/post.h"

#include <lull/buf.h>
#include <lull/task.h>

#include <errno.h>
#include <stdalign.h>
#include <string.h>

#define MEMORY_POLL_NS LULL_MS(2)

enum {
    SMALLEST_BATCH = 64,
    GROWTH = 4,
    LARGEST_GROWN_BATCH = 64 << 10,
    SMALLEST_ADOPTED = 16 << 10
};

/* Sends in a row share a batch, as long as nothing else has entered the inbox between them. */
struct remote_send {
    struct inbox_node node;
    struct slot *slot;
    bool of_bufs; /* its contents are references to buffers, and not the bytes themselves */
    bool answers; /* one of its sends is an answer */
    size_t used, capacity; /* of the contents */
    size_t len, largest;   /* of its sends */
    alignas(lull_buf *) char contents[];
};

static lull_buf **bufs_of(struct remote_send *batch)
{
    return (void *)batch->contents;
}

static size_t buf_count(const struct remote_send *batch)
{
    return batch->of_bufs ? batch->used / sizeof(lull_buf *) : 0;
}

/* The lock makes this the only writer, which saves an atomic addition. */
static void add_inbound(struct slot *slot, size_t len)
{
    atomic_store_explicit(&slot->inbound_bytes, slot->inbound_bytes + len, memory_order_relaxed);
}

/* False if anything could not be queued. `whole` is the batch as a buffer, or NULL. */
static bool unpack(lull_conn *conn, struct remote_send *batch, lull_buf *whole)
{
    if (!batch->of_bufs)
        return send_take_over(conn, batch->contents, batch->len, batch->largest, whole);
    bool queued = true;
    for (size_t i = 0; i < buf_count(batch); i++) {
        lull_buf *buf = bufs_of(batch)[i];
        queued &= send_take_over(conn, NULL, lull_buf_len(buf), batch->largest, buf);
    }
    return queued;
}

static struct conn_set *set_of(const struct slot *slot)
{
    return set_of_worker(slot->worker);
}

static struct memory_budget *budget_of(const struct slot *slot)
{
    return set_of(slot)->throttle.budget;
}

static size_t footprint(size_t capacity)
{
    return mem_footprint(sizeof(struct remote_send) + capacity);
}

static void free_batch(struct remote_send *batch)
{
    struct conn_set *set = set_of(batch->slot);
    const size_t size = footprint(batch->capacity);

    for (size_t i = 0; i < buf_count(batch); i++)
        share_end(set, bufs_of(batch)[i]);
    mem_free(batch);
    blocks_note_freed(&set->worker->blocks, size);
}

static bool is_worth_adopting(const struct remote_send *batch)
{
    return !batch->of_bufs && batch->len >= SMALLEST_ADOPTED &&
           batch->len >= batch->capacity - batch->capacity / 8;
}

static void on_arrival(void *arg)
{
    struct remote_send *batch = arg;
    struct slot *slot = batch->slot;
    lull_conn *conn = slot->conn;

    /* A large batch joins the queue as it is. The lock keeps senders from adding to it meanwhile,
     * and from seeing its bytes both on their way and queued, or neither. */
    pthread_mutex_lock(&slot->lock);
    if (slot->open_send == batch)
        slot->open_send = NULL;
    lull_buf *whole = NULL;
    if (is_worth_adopting(batch))
        lull_buf_wrap(&whole, batch->contents, batch->len, mem_free, batch);
    budget_uncharge(budget_of(slot), footprint(batch->capacity));
    if (batch->answers)
        here.cause = (struct cause){CAUSE_INPUT | CAUSE_OWNED, {slot->id}};
    const bool queued = unpack(conn, batch, whole);
    here.cause = (struct cause){0};
    holds_store_queued(slot, conn);
    add_inbound(slot, -batch->len);
    if (--slot->in_transit == 0)
        slot->largest_inbound = 0;
    pthread_mutex_unlock(&slot->lock);

    if (!queued && conn->write.phase != WRITE_DROPPING)
        close_now(conn, -ENOMEM);
    if (!queued)
        conn_touch(conn);
    if (whole)
        lull_buf_unref(whole);
    else
        free_batch(batch);
}

/* The functions below that take a slot need its lock. */

static size_t backlog(const struct slot *slot)
{
    return slot->queued + slot->inbound_bytes;
}

static size_t weight(const struct slot *slot)
{
    return slot->weight + slot->inbound_bytes;
}

/* The open batch if it will do, or a new one that is yet to be sent. */
static int find_batch(struct slot *slot, bool of_bufs, size_t room, struct remote_send **out)
{
    struct remote_send *open = *out = slot->open_send;
    const unsigned tag = internal_tag();
    const bool in_a_row = open && open->of_bufs == of_bufs && open->node.task.tag == tag &&
                          inbox_is_newest(&slot->worker->inbox, &open->node);
    if (in_a_row && room <= open->capacity - open->used)
        return 0;
    if (slot->in_transit >= LULL_MAX_WAITING)
        return -ENOBUFS;
    const size_t usual = in_a_row ? min_u64(open->capacity * GROWTH, LARGEST_GROWN_BATCH) : 0;
    const size_t capacity = max_u64(max_u64(room, usual), SMALLEST_BATCH);
    slot->over_budget =
        capacity >= SIZE_MAX / 2 || !budget_charge(budget_of(slot), footprint(capacity));
    if (slot->over_budget)
        return -ENOMEM;
    if (!(*out = mem_alloc(sizeof **out + capacity))) {
        budget_uncharge(budget_of(slot), footprint(capacity));
        return -ENOMEM;
    }
    **out = (struct remote_send){.node.task = {on_arrival, *out, tag},
                                 .slot = slot,
                                 .of_bufs = of_bufs,
                                 .capacity = capacity};
    return 0;
}

static int pack(struct slot *slot, const void *data, size_t len, lull_buf *buf)
{
    const size_t room = buf ? sizeof(lull_buf *) : len;
    struct remote_send *batch;
    const int error = find_batch(slot, buf != NULL, room, &batch);
    if (error)
        return error;
    if (buf && (slot->over_budget = !share_begin(set_of(slot), buf))) {
        if (batch != slot->open_send) {
            budget_uncharge(budget_of(slot), footprint(batch->capacity));
            mem_free(batch);
        }
        return -ENOMEM;
    }
    if (buf)
        bufs_of(batch)[buf_count(batch)] = buf;
    else
        memcpy(batch->contents + batch->used, data, len);
    batch->used += room;
    batch->len += len;
    batch->answers |= answer_is_for(slot->id) && !slot->upstream;
    batch->largest = max_u64(batch->largest, len);
    add_inbound(slot, len);
    if (len > slot->largest_inbound)
        slot->largest_inbound = len;
    if (batch != slot->open_send) {
        slot->open_send = batch;
        slot->in_transit++;
        post_node(slot->worker, &batch->node);
    }
    return 0;
}

static int send_locked(struct slot *slot, const void *data, size_t len, lull_buf *buf)
{
    if (!slot->takes_sends)
        return -EPIPE;
    if (!len)
        return 0;
    const size_t largest = max_u64(slot->largest_queued, slot->largest_inbound);
    const bool full = output_over_limit(weight(slot), largest, slot->send_limit);
    const int error = full ? -ENOBUFS : pack(slot, data, len, buf);
    if (error) {
        slot->too_many_sends = slot->in_transit >= LULL_MAX_WAITING;
        holds_refuse(slot, error);
    }
    return error;
}

static int count_refusal(lull_runtime *runtime, int error)
{
    if (error)
        counter_add_shared(COUNTER(group_boss(runtime), sends_refused), 1);
    return error;
}

/* As slot_lock(), but counts a refusal while the lock still keeps the runtime from being freed. */
static struct slot *lock_or_refuse(lull_runtime *runtime, lull_id id)
{
    struct slot *slot = slot_find(runtime, id);
    if (!slot) {
        count_refusal(runtime, -EPIPE);
        return NULL;
    }
    if (unlikely(here.cause.flags) && slot->upstream && slot->id == id)
        set_of(slot)->tracker->on_remote_request(slot, id);
    slot_await_lock(slot);
    if (slot_is_current(slot, id))
        return slot;
    count_refusal(runtime, -EPIPE);
    pthread_mutex_unlock(&slot->lock);
    return NULL;
}

/* `buf` holds the bytes, or is NULL. */
static int send_by_id(lull_runtime *runtime, lull_id id, const void *data, size_t len,
                      lull_buf *buf)
{
    lull_conn *own = id_own_conn(runtime, id);
    if (own)
        return buf ? lull_send_buf(own, buf) : lull_send(own, data, len);
    struct slot *slot = lock_or_refuse(runtime, id);
    if (!slot)
        return -EPIPE;
    const int error =
        count_refusal(runtime, send_locked(slot, data, len, len < SMALLEST_SHARED ? NULL : buf));
    pthread_mutex_unlock(&slot->lock);
    return error;
}

int lull_send_to(lull_runtime *runtime, lull_id id, const void *data, size_t len)
{
    return send_by_id(runtime, id, data, len, NULL);
}

int lull_send_buf_to(lull_runtime *runtime, lull_id id, lull_buf *buf)
{
    return send_by_id(runtime, id, lull_buf_data(buf), lull_buf_len(buf), buf);
}

static bool memory_is_full(const struct slot *slot)
{
    struct memory_budget *budget = budget_of(slot);

    return budget->pressure == PRESSURE_FULL &&
           budget_held(budget) > budget->runtime->config.memory_limit;
}

static bool queue_is_full(const struct slot *slot)
{
    return backlog(slot) > slot->send_high || weight(slot) >= slot->send_limit ||
           slot->in_transit >= LULL_MAX_WAITING;
}

static bool has_no_room(const struct slot *slot)
{
    return queue_is_full(slot) || memory_is_full(slot);
}

static int wait_for_room(struct slot *slot, lull_id id, uint64_t timeout_ns)
{
    VISIT(slot->worker->runtime); /* waiting lets go of the lock */
    const uint64_t until_ns = sat_add(slot->worker->now(), timeout_ns);
    int error = 0;

    slot->waiters++;
    while (!error && slot->id == id && slot->takes_sends && has_no_room(slot)) {
        /* Only a queue that drains signals, and not the memory that others give back. */
        const uint64_t wake_ns = !queue_is_full(slot)
                                     ? min_u64(until_ns, slot->worker->now() + MEMORY_POLL_NS)
                                     : until_ns;
        const struct timespec wake = {(time_t)(wake_ns / LULL_SECONDS(1)),
                                      (long)(wake_ns % LULL_SECONDS(1))};
        error = -pthread_cond_clockwait(&slot->room, &slot->lock, CLOCK_MONOTONIC, &wake);
        if (wake_ns < until_ns)
            error = 0;
    }
    slot->waiters--;
    return slot->id == id ? error : -EPIPE;
}

int lull_send_wait(lull_runtime *runtime, lull_id id, const void *data, size_t len,
                   uint64_t timeout_ns)
{
    if (here.worker)
        return -EDEADLK;
    struct slot *slot = lock_or_refuse(runtime, id);
    if (!slot)
        return -EPIPE;
    int error = has_no_room(slot) ? wait_for_room(slot, id, timeout_ns) : 0;
    if (!error)
        error = send_locked(slot, data, len, NULL);
    if (error != -ETIMEDOUT)
        count_refusal(runtime, error);
    pthread_mutex_unlock(&slot->lock);
    return error;
}

int lull_id_queued(lull_runtime *runtime, lull_id id, size_t *out)
{
    struct slot *slot = slot_lock(runtime, id);
    *out = 0;
    if (!slot)
        return -EPIPE;
    *out = slot->worker == here.worker ? lull_conn_queued(slot->conn) + slot->inbound_bytes
                                       : backlog(slot);
    pthread_mutex_unlock(&slot->lock);
    return 0;
}
