#include "net/stream/input.h"

#include "net/conn/callback.h"
#include "net/memory/throttle.h"

#include "net/socket/close.h"
#include "net/stream/answer.h"
#include "net/stream/drain.h"
#include "net/stream/pause.h"

#include <errno.h>

enum { SMALLEST_JOIN = 256 };

void input_count_discarded(lull_conn *conn, size_t len)
{
    conn->discarded += len;
    if (len)
        drain_note_discarded(conn);
}

void input_drop_if_ended(lull_conn *conn)
{
    if (!conn->inbuf || !(conn->pauses & PAUSE_ENDED))
        return;
    input_count_discarded(conn, inbuf_len(conn->inbuf));
    inbuf_consume(&conn->inbuf, conn_blocks(conn), inbuf_len(conn->inbuf));
}

/* Returns how much the handler consumed. No call begins within the last `spared` bytes. */
static size_t offer(lull_conn *conn, const char *data, size_t len, size_t spared)
{
    const bool was_awaiting = conn->drain.awaiting;
    const uint64_t accepted_at_start = conn->accepted;
    uint64_t accepted_at_last_call = 0;
    size_t left = len, calls = 0;

    if (unlikely(was_awaiting))
        drain_set_awaiting(conn, lull_conn_queued(conn) > 0);
    conn->input.starved = false;
    throttle_holds_back(conn);
    const unsigned before = callback_begin(conn, CAUSE_INPUT);
    while (left > spared && !conn->pauses) {
        const uint64_t accepted = conn->accepted;
        const size_t consumed = min_u64(conn_handler(conn)->on_data(conn, data, left), left);
        if (!consumed) {
            conn->input.starved = !conn->pauses;
            break;
        }
        calls++;
        accepted_at_last_call = accepted;
        data += consumed;
        left -= consumed;
        if (unlikely(conn->drain.cut == CUT_AHEAD))
            drain_note_consumed(conn, consumed);
    }
    callback_end(conn, before);

    conn_worker(conn)->skip_spin |= calls >= PIPELINED;
    if (likely(calls))
        answer_note_input(conn, accepted_at_start, accepted_at_last_call);
    else if (was_awaiting)
        drain_set_awaiting(conn, true);
    if (unlikely(conn->has_turn) && calls)
        throttle_end_turn(conn);
    return len - left;
}

static void offer_kept(lull_conn *conn, size_t spared)
{
    const size_t consumed = offer(conn, inbuf_data(conn->inbuf), inbuf_len(conn->inbuf), spared);

    inbuf_consume(&conn->inbuf, conn_blocks(conn), consumed);
}

/* Deals with what the handler has left. */
static void check_leftover(lull_conn *conn)
{
    if (conn->input.starved && inbuf_len(conn->inbuf) > conn_handler(conn)->input_limit) {
        conn_explain(conn, "more input is left unconsumed than the limit of %zu bytes",
                     conn_handler(conn)->input_limit);
        close_with_error(conn, -EMSGSIZE);
    }
    input_drop_if_ended(conn);
}

static void after_keeping(lull_conn *conn)
{
    check_leftover(conn);
    if (conn->pauses)
        conn_touch(conn);
}

/* Joins little more than the frame that has begun, so that the later ones are read in place.
 * Returns how many of the bytes are dealt with. */
static __attribute__((noinline)) size_t finish_frame(lull_conn *conn, const char *data, size_t len)
{
    size_t joined = 0;

    while (conn->inbuf && joined < len && !conn->pauses) {
        const size_t step = min_u64(len - joined, max_u64(inbuf_len(conn->inbuf), SMALLEST_JOIN));
        if (!inbuf_append(&conn->inbuf, conn_blocks(conn), data + joined, step))
            break;
        joined += step;
        offer_kept(conn, joined);
        const size_t left = inbuf_len(conn->inbuf);
        if (left && left <= joined) {
            inbuf_consume(&conn->inbuf, conn_blocks(conn), left);
            joined -= left;
        }
    }
    after_keeping(conn);
    return joined;
}

/* Input is copied if it has to wait, so that no connection pins a shared receive buffer. */
static __attribute__((noinline)) void keep(lull_conn *conn, const char *data, size_t len)
{
    const bool joins = conn->inbuf != NULL;

    if (conn->pauses & PAUSE_ENDED) {
        input_count_discarded(conn, len);
    } else if (!inbuf_append(&conn->inbuf, conn_blocks(conn), data, len)) {
        input_count_discarded(conn, len);
        close_with_error(conn, -ENOMEM);
    } else if (joins) {
        offer_kept(conn, 0);
    } else {
        conn->inbuf->scanned = conn_set(conn)->scanned;
    }
    conn_set(conn)->scanned = 0;
    after_keeping(conn);
}

void input_take(lull_conn *conn, const char *data, size_t len)
{
    size_t consumed = 0;

    counter_add(COUNTER(conn_worker(conn), bytes_received), len);
    if (unlikely(!conn->calm || !conn->drain.heard))
        drain_note_input(conn, len);
    if (unlikely(conn->slot != NULL) && conn_is_dialled(conn))
        conn_set(conn)->tracker->on_input(conn);
    if (unlikely(!conn_handler(conn)->on_data)) {
        drain_set_awaiting(conn, false);
        input_count_discarded(conn, len);
        return;
    }
    if (unlikely(conn->inbuf) && conn_handler(conn)->on_message)
        consumed = finish_frame(conn, data, len);
    if (likely(!conn->inbuf))
        consumed += offer(conn, data + consumed, len - consumed, 0);
    if (unlikely(consumed < len))
        keep(conn, data + consumed, len - consumed);
}

/* Why the peer's EOF does not end a whole stream, or NULL. */
static const char *truncation(const lull_conn *conn)
{
    if (conn->transport->truncation)
        return conn->transport->truncation;
    return conn->inbuf && conn_handler(conn)->on_message ? "the peer's stream ended inside a frame"
                                                         : NULL;
}

static void take_eof(lull_conn *conn)
{
    const bool matters = !conn->drain.cut_short && conn->close.phase == CLOSE_NONE;
    const char *truncated = matters ? truncation(conn) : NULL;
    const bool to_be_told = matters && conn_handler(conn)->on_eof && !truncated;

    if (pause_input_waits(conn) || (to_be_told && conn->pauses & (PAUSE_PROGRAM | PAUSE_JOB)))
        return;
    conn->input.over = true;
    pause_end_input(conn);
    input_drop_if_ended(conn);
    if (truncated) {
        conn_explain(conn, "%s", truncated);
        close_with_error(conn, -EPROTO);
    } else if (to_be_told) {
        close_run_on_eof(conn);
    }
}

void input_catch_up(lull_conn *conn)
{
    if (pause_input_waits(conn) && !conn->pauses)
        offer_kept(conn, 0);
    check_leftover(conn);
    if (conn_peer_ended(conn) && !conn->input.over)
        take_eof(conn);
}
