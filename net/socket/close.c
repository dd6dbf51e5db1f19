#include "net/socket/close.h"

#include "net/conn/callback.h"
#include "net/queue/output.h"
#include "net/remote/holds.h"
#include "net/socket/write.h"
#include "net/stream/pause.h"

#include <errno.h>

/* No event says that the peer has acknowledged, so the socket is asked: at its EOF, or soon,
 * and then at a fraction of the time for which nothing has happened. */
enum { FIRST_POLL_MS = 2, POLL_FRACTION = 4, MAX_CONFIRM_POLL_MS = 20, MAX_STALL_POLL_MS = 1000 };

bool close_all_sent(const lull_conn *conn)
{
    return output_is_empty(conn) && !holds_sends_in_transit(conn);
}

static bool at_deadline(const lull_conn *conn)
{
    return conn_command(conn) == COMMAND_ABORT;
}

static bool counts_no_acks(const lull_conn *conn)
{
    return conn_set(conn)->counts_no_acks && !conn->origin->local;
}

static void move_to(lull_conn *conn, enum close_phase phase)
{
    assert(phase > conn->close.phase);
    if (conn->close.phase <= CLOSE_REQUESTED && phase > CLOSE_REQUESTED && !conn_is_dialled(conn))
        conn_set(conn)->serving--;
    conn->close.phase = (uint8_t)phase;
    conn_worker(conn)->skip_spin |= phase > CLOSE_REQUESTED;
}

void close_set_error(lull_conn *conn, int error)
{
    if (!conn->close.error)
        conn->close.error = (int16_t)(error < INT16_MIN ? -EPROTO : error);
}

/* A refusal on another thread that the worker has yet to hear of must not be followed by a FIN. */
static void stop_sends(lull_conn *conn, enum write_phase phase)
{
    close_set_error(conn, write_stop(conn, phase));
}

/* lull_close() is the program's word that only holds are left. From on_eof it says no more than
 * that the peer has half-closed. If this gives false, no hold can be taken any more. */
static bool is_held(lull_conn *conn)
{
    const bool waits_for_work = (conn->close.phase == CLOSE_NONE || conn->close.at_eof) &&
                                conn->write.phase == WRITE_OPEN && !conn->close.error;

    return (waits_for_work && holds_await_owned_work(conn)) || !holds_refuse_unless_held(conn);
}

static void request(lull_conn *conn)
{
    if (conn->close.phase == CLOSE_NONE)
        move_to(conn, CLOSE_REQUESTED);
    if (!is_held(conn))
        stop_sends(conn, WRITE_SEALED);
    conn_touch(conn);
}

void close_request(lull_conn *conn)
{
    pause_end_input(conn);
    if (conn->close.phase == CLOSE_NONE)
        request(conn);
}

void lull_close_write(lull_conn *conn)
{
    stop_sends(conn, WRITE_SEALED);
    conn_touch(conn);
}

void close_with_error(lull_conn *conn, int error)
{
    if (conn->close.phase == CLOSE_DONE)
        return;
    if (error == -ENOMEM && !conn->close.error && conn_set(conn)->throttle.refused)
        conn_explain_eviction(conn, "needed more");
    close_set_error(conn, error);
    pause_end_input(conn);
    request(conn);
}

void lull_close_reset(lull_conn *conn)
{
    pause_end_input(conn);
    if (conn->close.phase <= CLOSE_FLUSHING)
        close_with_error(conn, -ECONNABORTED);
}

void close_after_refusal(lull_conn *conn, int error)
{
    holds_lapse(conn);
    close_with_error(conn, error);
}

void close_dropping_output(lull_conn *conn, int error)
{
    close_after_refusal(conn, error);
    stop_sends(conn, WRITE_DROPPING);
    output_drop_unsent(conn);
}

/* True if all that keeps it open is a reply that the program has not vouched for with a hold. */
static bool owes_reply(const lull_conn *conn)
{
    return conn->input.over && conn->write.phase == WRITE_OPEN &&
           (conn->tracked || holds_owned_work(conn)) && !holds_count(conn);
}

/* A timeout that loses nothing would have come without the shutdown too. */
static void count_cut(const lull_conn *conn)
{
    const unsigned holds = holds_count(conn);

    if (!at_deadline(conn) && !holds && !owes_reply(conn) && close_all_sent(conn) &&
        lull_conn_delivered(conn) == conn->accepted)
        return;
    counter_add(COUNTER(conn_worker(conn), connections_cut), 1);
    counter_add(COUNTER(conn_worker(conn), holds_unreleased), holds);
}

void close_now(lull_conn *conn, int error)
{
    if (conn->close.phase == CLOSE_DONE)
        return;
    conn->close.cut_off = error == -ETIMEDOUT && conn_command(conn) != COMMAND_SERVE;
    if (conn->close.cut_off)
        count_cut(conn);
    close_after_refusal(conn, error);
    move_to(conn, CLOSE_DONE);
}

void lull_abort(lull_conn *conn)
{
    close_now(conn, -ECONNABORTED);
}

/* A peer that has all the data may close without reading the transport's goodbye, which is no loss.
 * A kernel that counts no acknowledgements cannot show that, once the error has been taken. */
void close_on_socket_error(lull_conn *conn, int error)
{
    if (conn->close.phase == CLOSE_DONE)
        return;
    if (conn->close.phase < CLOSE_FLUSHING || !conn->transport->said_goodbye ||
        lull_conn_delivered(conn) < conn->accepted || counts_no_acks(conn)) {
        close_now(conn, error);
        return;
    }
    pause_end_input(conn);
    move_to(conn, CLOSE_DONE);
    conn_touch(conn);
}

void close_run_on_eof(lull_conn *conn)
{
    conn->close.at_eof = true;
    callback_run(conn, conn_handler(conn)->on_eof, CAUSE_INPUT);
    conn->close.at_eof = conn->close.phase != CLOSE_NONE;
}

/* Step 1: refuse new sends, and complete the rest. A dial goes on only if it has some. One that
 * the exit closes keeps its input, since nothing tells how many replies are still to come. */
void close_begin_unless_held(lull_conn *conn, void (*last_word)(lull_conn *conn))
{
    assert(conn->close.phase <= CLOSE_REQUESTED);
    if (is_held(conn))
        return;
    if (conn->close.phase == CLOSE_NONE)
        last_word(conn);
    if (conn->close.phase == CLOSE_NONE)
        move_to(conn, CLOSE_REQUESTED);
    stop_sends(conn, WRITE_SEALED);
    if (!conn_is_dialled(conn))
        pause_end_input(conn);
    if (conn->fd >= 0)
        move_to(conn, CLOSE_FLUSHING);
    else if (close_all_sent(conn))
        close_now(conn, -ECANCELED);
}

/* Step 2: the transport's goodbye and the FIN, unless the stream is not whole. Reading goes on,
 * because the kernel answers input to a closed socket with a reset, and a reset destroys what is
 * still on its way. */
static void send_fin_if_due(lull_conn *conn)
{
    if (conn->write.phase != WRITE_SEALED || conn->fd < 0 || conn->close.error ||
        !close_all_sent(conn) || !conn->transport->ops->finish(conn))
        return;
    const int error = write_shut(conn);
    if (error)
        close_on_socket_error(conn, error);
}

/* A socket in TCP_CLOSE after its FIN was either reset, or had that acknowledged. Only SO_ERROR
 * tells which, since gVisor polls POLLERR for both, and only if nothing else has taken the error.
 */
static bool only_error_can_tell(const lull_conn *conn)
{
    struct socket_silence socket;

    return counts_no_acks(conn) && conn->write.phase == WRITE_SHUT && conn->read.op == OP_IDLE &&
           !conn->close.error && !conn_kernel(conn)->silence(conn->fd, &socket) && socket.closed;
}

/* Asks the socket how far the peer has got. True if it has everything. */
static bool measure(lull_conn *conn)
{
    const uint64_t delivered = lull_conn_delivered(conn);
    const bool complete = delivered == conn->accepted && close_all_sent(conn);
    const uint32_t progress = (uint32_t)(counts_no_acks(conn) ? write_progress(conn) : delivered);

    if (!conn->close.measuring || (int32_t)(progress - conn->close.progress) > 0) {
        conn->close.measuring = true;
        conn->close.progress = progress;
        conn->close.progress_ms = set_now_ms(conn_set(conn));
    }
    if (complete || !conn_peer_ended(conn))
        return complete;

    /* After EOF no receive is there to hear of a reset. The state is read first, or one could come
     * between the two. */
    const bool closed = only_error_can_tell(conn);
    const int error = conn_kernel(conn)->take_error(conn->fd);
    if (error)
        close_now(conn, error);
    conn->close.ended_whole |= closed && !error;
    return conn->close.ended_whole;
}

static bool out_of_time(lull_conn *conn)
{
    return at_deadline(conn) ||
           conn_has_waited(conn, conn->close.progress_ms, conn_settings(conn)->close_timeout_ns);
}

static void poll_again_or_reset(lull_conn *conn, uint32_t max_poll_ms)
{
    const uint32_t idle_ms = set_now_ms(conn_set(conn)) - conn->close.progress_ms;

    if (out_of_time(conn))
        close_now(conn, -ETIMEDOUT);
    else
        conn_wake_in(conn, (uint32_t)min_u64(idle_ms / POLL_FRACTION + 1, max_poll_ms));
}

/* Before step 3, a connection that is on its way to closing must keep making progress. One that the
 * program has not closed may wait for as long as it likes with nothing outstanding. */
static void watch_for_stall(lull_conn *conn, bool woken)
{
    const bool ending = conn->close.phase != CLOSE_NONE || conn->write.phase != WRITE_OPEN ||
                        (conn_peer_ended(conn) && !conn_handler(conn)->on_eof);

    if (at_deadline(conn)) {
        close_now(conn, -ETIMEDOUT);
    } else if (ending && !woken) {
        conn_wake_in(conn, conn->close.measuring ? MAX_STALL_POLL_MS : FIRST_POLL_MS);
    } else if (ending) {
        const bool idle = measure(conn) || (counts_no_acks(conn) && close_all_sent(conn));
        if (idle && conn->close.phase == CLOSE_NONE && !owes_reply(conn))
            conn->close.measuring = false;
        else
            poll_again_or_reset(conn, MAX_STALL_POLL_MS);
    }
}

/* Most peers answer a FIN with their own. Being woken for each would cost more than the rest of the
 * close, so the socket is left unread for a moment, and the EOFs of many are collected together. */
static bool is_worth_resting(const lull_conn *conn)
{
    return conn->accepted && !conn->origin->local && !conn_peer_ended(conn) && !at_deadline(conn);
}

/* Step 3: wait until the peer has acknowledged all data. Where only a FIN's acknowledgement can be
 * seen, a connection that is to be reset gets the linger instead. */
static void confirm(lull_conn *conn)
{
    const bool confirmed = measure(conn);

    if (conn->close.phase == CLOSE_DONE)
        return;
    if (confirmed)
        move_to(conn, conn->close.error ? CLOSE_DONE : CLOSE_LINGERING);
    else if (counts_no_acks(conn) && conn->close.error &&
             conn_has_waited(conn, conn->close.progress_ms, conn_settings(conn)->linger_ns))
        move_to(conn, CLOSE_DONE);
    else
        poll_again_or_reset(conn, MAX_CONFIRM_POLL_MS);
}

/* Step 4: a peer that is still talking would get a reset, and some systems then throw away what
 * they have acknowledged and not yet handed on. So wait for its EOF, or its silence. */
static bool has_lingered(lull_conn *conn, bool entering)
{
    const uint64_t linger_ns = conn_settings(conn)->linger_ns;

    if (conn->close.error || conn_peer_ended(conn) || !conn->accepted || conn->origin->local)
        return true;
    /* A kernel that counts no acknowledgements keeps no such times either. */
    const uint32_t now_ms = set_now_ms(conn_set(conn));
    struct socket_silence silence = {.sent_ms = now_ms - conn->close.progress_ms,
                                     .heard_ms = now_ms - conn->heard_ms};
    if (!counts_no_acks(conn) && conn_kernel(conn)->silence(conn->fd, &silence))
        return true;
    const uint32_t silent_ms = (uint32_t)min_u64(silence.sent_ms, silence.heard_ms);
    return (entering && LULL_MS(silence.sent_ms) >= linger_ns) ||
           conn_has_waited(conn, set_now_ms(conn_set(conn)) - silent_ms, linger_ns) ||
           out_of_time(conn);
}

/* One phase's work. `entering` is set the first time, and `must_poll` when the socket may have
 * news. */
static void step(lull_conn *conn, bool entering, bool woken)
{
    const bool must_poll = entering || woken || conn_peer_ended(conn) || at_deadline(conn);

    switch ((enum close_phase)conn->close.phase) {
    case CLOSE_NONE:
    case CLOSE_REQUESTED:
    case CLOSE_FLUSHING:
        send_fin_if_due(conn);
        if (conn->close.phase == CLOSE_FLUSHING && close_all_sent(conn) &&
            (conn->write.phase == WRITE_SHUT || conn->close.error))
            move_to(conn, is_worth_resting(conn) ? CLOSE_RESTING : CLOSE_CONFIRMING);
        else if (conn->close.phase != CLOSE_DONE)
            watch_for_stall(conn, woken);
        break;
    case CLOSE_RESTING:
        if (entering)
            conn_wake_in(conn, FIRST_POLL_MS);
        else if (must_poll)
            move_to(conn, CLOSE_CONFIRMING);
        break;
    case CLOSE_CONFIRMING:
        if (entering && woken && is_worth_resting(conn))
            conn_wake_in(conn, FIRST_POLL_MS); /* the receive that starts now will find the EOF */
        else if (must_poll)
            confirm(conn);
        break;
    case CLOSE_LINGERING:
        if ((must_poll || conn->close.error) && has_lingered(conn, entering))
            move_to(conn, CLOSE_DONE);
        break;
    case CLOSE_DONE:
        pause_end_input(conn);
        break;
    }
}

void close_advance(lull_conn *conn, bool woken)
{
    if (conn->close.phase != CLOSE_NONE && conn->pauses) /* or the steps could not read */
        pause_end_input(conn);
    for (bool entering = false;; entering = true) {
        const enum close_phase before = conn->close.phase;
        step(conn, entering, woken);
        if (conn->close.phase == before)
            break;
    }
}

/* Closing cancels nothing, and an operation that is not yet submitted knows only the descriptor's
 * number. That is why all have to have ended. */
void close_socket(lull_conn *conn)
{
    struct driver *driver = conn_worker(conn)->driver;

    assert(conn->close.phase == CLOSE_DONE && conn->read.op == OP_IDLE && !conn->output);
    if (conn->fd < 0)
        return;
    driver->call->forget(driver, conn->fd);
    (conn->close.error ? conn_kernel(conn)->reset : conn_kernel(conn)->close)(conn->fd);
    conn->fd = -1;
}
