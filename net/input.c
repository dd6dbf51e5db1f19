#include "net/input.h"

#include "net/budget.h"
#include "net/close.h"
#include "net/drain.h"
#include "net/secure.h"
#include "net/timeout.h"

#include <errno.h>

enum { EOF_REVIEW_MS = 200 };
enum { FLOOD_REVIEW_MS = 200, PIPELINED = 16 /* messages in one receive */, SMALLEST_JOIN = 256 };

size_t input_stashed(const lull_conn *conn)
{
    return stash_len(conn->stash);
}

void input_count_discarded(lull_conn *conn, size_t len)
{
    conn->discarded += len;
    if (len && conn->intake == INTAKE_CUT && conn_handler(conn)->on_data)
        conn->cut_short = true;
}

void input_drop(lull_conn *conn)
{
    const size_t len = stash_len(conn->stash);
    if (!len)
        return;
    input_count_discarded(conn, len);
    stash_consume(&conn->stash, &conn_worker(conn)->blocks, len);
}

void input_end(lull_conn *conn, enum intake how)
{
    if (conn->intake < INTAKE_CUT)
        conn->intake = (uint8_t)how;
    conn->stalls |= STALL_ENDED;
}

/* Returns how much the handler consumed. No call begins within the last `spared` bytes. */
static size_t offer(lull_conn *conn, const char *data, size_t len, size_t spared)
{
    size_t (*const on_data)(lull_conn *, const void *, size_t) = conn_handler(conn)->on_data;
    /* While a request is still going out, what comes in is not the last reply. */
    const bool was_awaiting = conn->awaiting;
    if (unlikely(was_awaiting))
        conn->awaiting = lull_conn_queued(conn) > 0;

    size_t left = len, calls = 0;
    conn->starved = false;
    while (left > spared && !conn->stalls) {
        const size_t consumed = min_u64(on_data(conn, data, left), left);
        if (!consumed) {
            conn->starved = !conn->stalls;
            break;
        }
        calls++;
        data += consumed;
        left -= consumed;
        if (unlikely(conn->intake == INTAKE_CUTTING))
            drain_consumed(conn, consumed);
    }
    conn_worker(conn)->unhurried |= calls >= PIPELINED;
    if (unlikely(was_awaiting) && left == len)
        conn->awaiting = true;
    return len - left;
}

/* Deals with what the handler has left. */
static void settle(lull_conn *conn)
{
    if (conn->starved && stash_len(conn->stash) > conn_handler(conn)->input_limit) {
        conn_explain(conn, "more input is left unconsumed than the limit of %zu bytes",
                     conn_handler(conn)->input_limit);
        close_with_error(conn, -EMSGSIZE);
    }
    if (conn->stalls & STALL_ENDED)
        input_drop(conn);
}

static void offer_stash(lull_conn *conn, size_t spared)
{
    const size_t consumed = offer(conn, stash_data(conn->stash), stash_len(conn->stash), spared);
    stash_consume(&conn->stash, &conn_worker(conn)->blocks, consumed);
}

static void after_keeping(lull_conn *conn)
{
    settle(conn);
    budget_watch(conn->terms->set);
    if (conn->stalls)
        conn_touch(conn);
}

/* Joins little more than the frame that has begun, so that the later ones are read in place.
 * Returns how many of the bytes are dealt with. */
static __attribute__((noinline)) size_t finish_frame(lull_conn *conn, const char *data, size_t len)
{
    struct blocks *blocks = &conn_worker(conn)->blocks;
    size_t joined = 0;
    while (conn->stash && joined < len && !conn->stalls) {
        const size_t step = min_u64(len - joined, max_u64(stash_len(conn->stash), SMALLEST_JOIN));
        if (!stash_append(&conn->stash, blocks, data + joined, step))
            break;
        joined += step;
        offer_stash(conn, joined);
        const size_t left = stash_len(conn->stash);
        if (left && left <= joined) {
            stash_consume(&conn->stash, blocks, left);
            joined -= left;
        }
    }
    after_keeping(conn);
    return joined;
}

static __attribute__((noinline)) void keep(lull_conn *conn, const char *data, size_t len)
{
    const bool joins = conn->stash != NULL;
    if (conn->stalls & STALL_ENDED) {
        input_count_discarded(conn, len);
    } else if (!stash_append(&conn->stash, &conn_worker(conn)->blocks, data, len)) {
        input_count_discarded(conn, len);
        close_with_error(conn, -ENOMEM);
    } else if (joins) {
        offer_stash(conn, 0);
    } else {
        conn->stash->scanned = conn->terms->set->scanned;
    }
    conn->terms->set->scanned = 0;
    after_keeping(conn);
}

void input_take(lull_conn *conn, const char *data, size_t len)
{
    counter_add(COUNTER(conn_worker(conn), bytes_received), len);
    if (unlikely(!conn->plain || conn->awaiting))
        drain_received(conn, len);
    conn->heard = true;
    if (unlikely(!conn_handler(conn)->on_data)) {
        conn->awaiting = false;
        input_count_discarded(conn, len);
        return;
    }
    size_t consumed = 0;
    if (unlikely(conn->stash) && conn_handler(conn)->on_message)
        consumed = finish_frame(conn, data, len);
    if (likely(!conn->stash))
        consumed += offer(conn, data + consumed, len - consumed, 0);
    if (unlikely(consumed < len))
        keep(conn, data + consumed, len - consumed);
}

static void on_no_data(lull_conn *conn, int result)
{
    if (result == 0) {
        conn->peer_ended = true;
        if (conn_secure(conn))
            secure_eof(conn);
    } else if (result == -ENOBUFS) {
        counter_add(COUNTER(conn_worker(conn), buffer_shortages), 1);
        if (!conn->dirty)
            conn_set_enqueue(conn->terms->set, &conn->terms->set->hungry, &conn->queued);
        conn->dirty = true;
    } else if (result != -ECANCELED && result != -EAGAIN && result != -EINTR) {
        close_on_socket_error(conn, result);
    }
}

/* A receive that goes on by itself takes dozens of buffers from a fast sender before anyone else
 * has a turn. Such a sender is read one piece a turn instead, until it lets up. */
static void note_size(lull_conn *conn, size_t len)
{
    lull_worker *worker = conn_worker(conn);
    if (unlikely(len >= min_u64(LARGE_TRANSFER, conn_config(conn)->recv_buffer_size)))
        conn->flooding = conn->flooded_lately = worker->unhurried = true;
    else if (likely(!conn->flooding))
        conn_set_note_light_input(conn->terms->set);
}

/* On some kernels from 6.17 on, a ring's receive misses the EOF of a Unix socket if that arrives
 * together with data, and no event follows. A new receive finds it. */
static void doubt_eof(lull_conn *conn)
{
    conn->eof_in_doubt = true;
    conn_set_look_in(conn->terms->set, conn, EOF_REVIEW_MS);
}

static void on_receive(struct op *op, const struct completion *completion)
{
    lull_conn *conn = container_of(op, lull_conn, op);
    if (likely(completion->result > 0)) {
        struct conn_set *set = conn->terms->set;
        note_size(conn, completion->lease->len);
        if (unlikely(conn->terms->local) && completion->more && !conn->eof_in_doubt)
            doubt_eof(conn);
        set->lease = completion->lease;
        if (unlikely(conn->extras))
            timeouts_heard(conn);
        (conn_secure(conn) ? secure_receive : input_take)(conn, completion->lease->data,
                                                          completion->lease->len);
        set->lease = NULL;
    } else {
        on_no_data(conn, completion->result);
    }
    if (likely(completion->more && !conn->flooding && conn->plain))
        return;
    if (!completion->more)
        conn->armed = ARMED_NOT;
    conn_touch(conn);
}

/* Why the peer's EOF does not end a whole stream, or NULL. */
static const char *truncation(const lull_conn *conn)
{
    if (conn_secure(conn) && secure_truncated(conn))
        return "the peer's TLS stream ended without close_notify, so it may be truncated";
    return conn->stash && conn_handler(conn)->on_message ? "the peer's stream ended inside a frame"
                                                         : NULL;
}

static void tell_eof(lull_conn *conn)
{
    const lull_handler *handler = conn_handler(conn);
    const bool matters = conn->intake != INTAKE_CLOSED && !conn->cut_short && !conn->close_wanted &&
                         conn->life == LIFE_OPEN;
    const char *truncated = matters ? truncation(conn) : NULL;
    const bool to_be_told = matters && handler->on_eof && !truncated;
    if (input_waiting(conn) || (to_be_told && conn->stalls & (STALL_PAUSED | STALL_JOB)))
        return;
    conn->input_over = true;
    input_end(conn, INTAKE_CLOSED);
    input_drop(conn);
    if (truncated) {
        conn_explain(conn, "%s", truncated);
        close_with_error(conn, -EPROTO);
    } else if (to_be_told) {
        handler->on_eof(conn);
    }
}

void input_catch_up(lull_conn *conn)
{
    if (input_waiting(conn) && !conn->stalls)
        offer_stash(conn, 0);
    settle(conn);
    if (conn->peer_ended && !conn->input_over)
        tell_eof(conn);
}

/* A single receive must not stay pending for good, or the buffers could never be trimmed. */
static void review_flooding(lull_conn *conn, bool look_due)
{
    if (look_due) {
        conn->flooding = conn->flooded_lately;
        conn->flooded_lately = false;
    }
    if (conn->flooding && !conn->watched)
        conn_set_look_in(conn->terms->set, conn, FLOOD_REVIEW_MS);
}

/* Large pieces are cheaper, and small ones keep a turn short for clients that send little. */
static unsigned piece_size(const lull_conn *conn)
{
    const size_t whole = conn_config(conn)->recv_buffer_size;
    return (unsigned)(conn_set_has_light_input(conn->terms->set) ? min_u64(whole, LARGE_TRANSFER)
                                                                 : whole);
}

/* A stalled connection is read until something arrives that it cannot take. So a pause that ends
 * in time costs no call to the kernel, and a reset is still noticed. */
void input_arm(lull_conn *conn, bool look_due)
{
    if (conn->flooding)
        review_flooding(conn, look_due);
    if (look_due && conn->eof_in_doubt) {
        conn->eof_in_doubt = false;
        conn_disarm(conn);
    }
    const bool reading = !conn->peer_ended && !conn->resting &&
                         (conn->stalls & STALL_ENDED || !conn->stalls || !conn->stash);
    const enum armed wanted = !reading ? ARMED_NOT : conn->flooding ? ARMED_ONCE : ARMED_STREAM;
    if (conn->armed == wanted)
        return;
    if (conn->armed != ARMED_NOT) {
        conn_disarm(conn);
        return;
    }
    struct driver *driver = conn_worker(conn)->driver;
    conn->op.complete = on_receive;
    conn->armed = (uint8_t)wanted;
    if (wanted == ARMED_ONCE)
        driver->call->receive_once(driver, &conn->op, conn->fd, piece_size(conn));
    else
        driver->call->receive(driver, &conn->op, conn->fd);
}

void input_unstall(lull_conn *conn, enum stall stall)
{
    if (!(conn->stalls & stall))
        return;
    conn->stalls &= (uint8_t)~stall;
    if (conn->extras)
        timeouts_heard(conn);
    if (conn->intake == INTAKE_CUTTING) /* the gap was not the peer's */
        conn->waiting_since_ms = conn_set_now_ms(conn->terms->set);
    if (conn->stash || conn->armed != ARMED_STREAM || !conn->plain)
        conn_touch(conn);
}

void lull_pause(lull_conn *conn)
{
    conn->stalls |= STALL_PAUSED;
}

void lull_resume(lull_conn *conn)
{
    input_unstall(conn, STALL_PAUSED);
}
