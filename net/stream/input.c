#include "net/stream/input.h"

#include "net/conn/answer.h"
#include "net/conn/callback.h"
#include "net/conn/close.h"
#include "net/conn/drain.h"
#include "net/conn/timeout.h"
#include "net/memory/throttle.h"
#include "net/tls/transport.h"

#include <errno.h>

enum { SMALLEST_JOIN = 256 };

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
    throttle_holds_back(conn);
    const uint64_t accepted_at_start = conn->accepted;
    uint64_t accepted_at_last_call = 0;
    const unsigned before = callback_begin(conn, CAUSE_INPUT);
    while (left > spared && !conn->stalls) {
        const uint64_t accepted = conn->accepted;
        const size_t consumed = min_u64(on_data(conn, data, left), left);
        if (!consumed) {
            conn->starved = !conn->stalls;
            break;
        }
        calls++;
        accepted_at_last_call = accepted;
        data += consumed;
        left -= consumed;
        if (unlikely(conn->intake == INTAKE_CUTTING))
            drain_consumed(conn, consumed);
    }
    callback_end(conn, before);
    if (likely(calls))
        answer_note_input(conn, accepted_at_start, accepted_at_last_call);
    conn_worker(conn)->skip_spin |= calls >= PIPELINED;
    if (unlikely(conn->has_turn) && calls)
        throttle_end_turn(conn);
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
    if (unlikely(consumed >= conn_config(conn)->recv_buffer_size) && conn_extras(conn))
        conn->extras->long_message = consumed;
    stash_consume(&conn->stash, &conn_worker(conn)->blocks, consumed);
}

static void after_keeping(lull_conn *conn)
{
    settle(conn);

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

static void note_arrival(lull_conn *conn, size_t len)
{
    counter_add(COUNTER(conn_worker(conn), bytes_received), len);
    if (unlikely(!conn->plain || conn->awaiting))
        drain_received(conn, len);
    if (unlikely(conn_slot(conn) != NULL) && conn->terms->dialled)
        relay_note_input(conn);
    conn->heard = true;
}

void input_take_stashed(lull_conn *conn, size_t len)
{
    note_arrival(conn, len);
    conn->stash->end += len;
    offer_stash(conn, 0);
    after_keeping(conn);
}

void input_take(lull_conn *conn, const char *data, size_t len)
{
    note_arrival(conn, len);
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
        conn->closed_at_eof = true; /* for lull_close() to see */
        callback_run(conn, handler->on_eof, CAUSE_INPUT);
        conn->closed_at_eof = conn->close_wanted;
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
