#include "net/conn/ending.h"

#include "net/queue/output.h"
#include "net/queue/share.h"
#include "net/remote/holds.h"
#include "net/socket/close.h"
#include "net/socket/read.h"
#include "net/socket/write.h"
#include "net/stream/answer.h"
#include "net/stream/drain.h"
#include "net/stream/input.h"
#include "net/stream/pause.h"
#include "net/stream/send.h"

#include <errno.h>
#include <string.h>

/* A close that follows a goodbye cuts an upload as much as shutdown's own would. */
void lull_close(lull_conn *conn)
{
    if (here.cause.flags & CAUSE_UNASKED && conn->drain.cut != CUT_NONE)
        drain_cut_now(conn);
    close_request(conn);
}

static bool closes_by_itself(const lull_conn *conn)
{
    return conn->input.over && (conn->write.phase != WRITE_OPEN ||
                                (!conn_handler(conn)->on_eof && !drain_keeps_writable(conn)));
}

static bool tracker_expects_more(lull_conn *conn)
{
    return conn->tracked && conn_set(conn)->tracker->expects_more(conn);
}

/* Apart from holds and owned work, which only the slot's lock can answer for. */
static bool is_due(lull_conn *conn)
{
    if (conn->close.phase != CLOSE_NONE)
        return conn->close.phase == CLOSE_REQUESTED;
    return !pause_input_waits(conn) && !send_owes_writable(conn) &&
           (closes_by_itself(conn) || drain_closes(conn)) && !tracker_expects_more(conn);
}

static void reset_as_unanswered(lull_conn *conn)
{
    conn_explain(conn, "shutdown ended its input, and what came last has no answer");
    close_with_error(conn, -ECONNABORTED);
}

/* lull is about to close it unasked. Even with nothing discarded, no answer can come any more from
 * a handler that waits for EOF, or from hooks that have run already. */
static void conclude(lull_conn *conn)
{
    const bool eof_awaited =
        conn->drain.cut == CUT_REACHED && conn_handler(conn)->on_eof && !conn->input.over;

    if (conn->tracked)
        conn_set(conn)->tracker->conclude(conn);
    if ((eof_awaited || conn->drain.late) && conn->answer.phase == ANSWER_OWED &&
        answer_is_missing(conn) && conn->write.phase == WRITE_OPEN)
        reset_as_unanswered(conn);
}

/* With no answer to go by, only a reset tells the peer that its upload was cut. This looks just
 * before the FIN would leave, and whenever more is discarded after that. */
static void reset_if_upload_was_cut(lull_conn *conn)
{
    if (conn->drain.cut != CUT_REACHED || conn->close.error || !answer_is_missing(conn))
        return;
    if (conn->write.phase == WRITE_SEALED && close_all_sent(conn)) {
        if (conn->transport->ready &&
            (conn->transport->holds_input || (!conn_peer_ended(conn) && conn_unread(conn))))
            drain_note_discarded(conn);
    } else if (conn->close.phase <= CLOSE_FLUSHING) {
        return;
    }
    if (conn->drain.cut_short)
        reset_as_unanswered(conn);
}

void ending_advance(lull_conn *conn, bool woken)
{
    const int refusal = conn->slot ? conn->slot->refusal : 0;

    if (refusal) { /* of another thread's send */
        lull_close_write(conn);
        close_after_refusal(conn, refusal);
    }
    input_drop_if_ended(conn);
    if (is_due(conn))
        close_begin_unless_held(conn, conclude);
    reset_if_upload_was_cut(conn);
    close_advance(conn, woken);
}

/* True once the kernel has no operation of the connection's, and no other thread a way to it. */
static bool bring_to_rest(lull_conn *conn)
{
    const struct origin_ops *ops = conn->origin->ops;
    const bool not_reading = read_cancel(conn), not_writing = write_cancel(conn);
    const bool not_dialling = !ops->cancel || ops->cancel(conn);

    return not_reading && not_writing && not_dialling && holds_settle(conn);
}

/* Of the clients that the deadline has not cut. */
static void count_reset(const lull_conn *conn)
{
    lull_worker *worker = conn_worker(conn);

    if (conn_is_dialled(conn) || conn_command(conn) == COMMAND_SERVE || conn->close.cut_off ||
        (conn->close.error != -ECONNABORTED && conn->close.error != -ECANCELED))
        return;
    if (conn_is_unseen(conn) && conn->drain.new_client)
        counter_add_shared(COUNTER(worker, clients_unserved), 1);
    else
        counter_add(COUNTER(worker, clients_reset), 1);
}

static const char *reason_of(const lull_conn *conn)
{
    const char *words = !conn->close.error ? ""
                        : conn->reason     ? conn->reason
                                           : strerrordesc_np(-conn->close.error);

    return words ? words : "Unknown error";
}

/* Empties the connection, and adds it to the worker's counts. */
static lull_outcome settle_accounts(lull_conn *conn)
{
    lull_worker *worker = conn_worker(conn);

    input_drop_if_ended(conn);
    if (conn->drain.cut_short && conn->transport->passes_through && !conn_peer_ended(conn))
        input_count_discarded(conn, conn_unread(conn));
    if (conn->drain.cut_short && answer_is_missing(conn))
        close_set_error(conn, -ECONNABORTED);
    count_reset(conn);

    lull_outcome outcome = {.error = conn->close.error,
                            .delivered =
                                conn->close.error ? lull_conn_delivered(conn) : conn->accepted,
                            .discarded = conn->discarded,
                            .reason = reason_of(conn)};
    const uint64_t dropped = output_free(conn) + (conn->slot ? conn->slot->dropped : 0);
    outcome.accepted = conn->accepted + dropped;
    assert(outcome.delivered <= outcome.accepted && (outcome.error || !dropped));
    conn->accepted = outcome.delivered; /* for lull_conn_delivered() in on_close */

    counter_add(COUNTER(worker, bytes_delivered), outcome.delivered);
    counter_add(conn->close.cut_off ? COUNTER(worker, bytes_cut) : COUNTER(worker, bytes_abandoned),
                outcome.accepted - outcome.delivered);
    counter_add(COUNTER(worker, input_discarded), outcome.discarded);
    return outcome;
}

bool ending_finish(lull_conn *conn)
{
    if (!bring_to_rest(conn) || tracker_expects_more(conn))
        return false;
    const lull_outcome outcome = settle_accounts(conn);
    close_socket(conn);
    counter_add(COUNTER(conn_worker(conn), connections_closed), 1);
    share_run_releases(conn_set(conn)); /* on_close may free what they need */
    if (!conn_is_unseen(conn) && conn_handler(conn)->on_close)
        conn_handler(conn)->on_close(conn, &outcome);
    if (conn->tracked)
        conn_set(conn)->tracker->on_closed(conn);
    return true;
}
