#include "net/close.h"

#include "net/answer.h"
#include "net/dial.h"
#include "net/drain.h"
#include "net/evict.h"
#include "net/ids.h"
#include "net/input.h"
#include "net/output.h"
#include "net/relay.h"
#include "net/secure.h"
#include "net/share.h"
#include "net/throttle.h"

#include <errno.h>
#include <string.h>

/* No event says that the peer has acknowledged, so the socket is asked: at its EOF, or soon,
 * and then at a fraction of the time for which nothing has happened. */
enum { FIRST_LOOK_MS = 2, LOOK_FRACTION = 4, MAX_CONFIRM_LOOK_MS = 20, MAX_STALL_LOOK_MS = 1000 };

static bool all_sent(const lull_conn *conn)
{
    return !conn->output && !ids_inbound(conn);
}

static bool at_deadline(const lull_conn *conn)
{
    return conn->terms->set->order.verb == VERB_ABORT;
}

static void move_to(lull_conn *conn, enum life life)
{
    if (conn->life <= LIFE_OPEN && !conn->terms->dialled)
        conn->terms->set->serving--;
    if (life == LIFE_REAPING)
        input_end(conn, INTAKE_CLOSED);
    conn->life = (uint8_t)life;
    conn_worker(conn)->unhurried = true;
}

/* lull_close() is the program's word that only holds are left. From on_eof it says no more than
 * that the peer has half-closed. */
static bool waits_for_owned_work(lull_conn *conn)
{
    return (!conn->close_wanted || conn->closed_at_eof) && conn->outlet == OUTLET_OPEN &&
           !conn->error && ids_await_owned_work(conn);
}

static void want_close(lull_conn *conn)
{
    conn->close_wanted = true;
    input_end(conn, INTAKE_CLOSED);
    if (!waits_for_owned_work(conn) && ids_refuse_holds_unless_held(conn))
        output_seal(conn);
    conn_touch(conn);
}

void lull_close(lull_conn *conn)
{
    /* A close that follows a goodbye cuts an upload as much as shutdown's own would. */
    const bool goodbye = here.cause.flags & CAUSE_UNASKED && conn->intake != INTAKE_OPEN;

    input_end(conn, goodbye ? INTAKE_CUT : INTAKE_CLOSED);
    if (conn->life <= LIFE_OPEN && !conn->close_wanted)
        want_close(conn);
}

void lull_close_write(lull_conn *conn)
{
    output_seal(conn);
    conn_touch(conn);
}

void close_with_error(lull_conn *conn, int error)
{
    if (conn->life == LIFE_REAPING)
        return;
    if (error == -ENOMEM && conn->terms->set->throttle.refused)
        evict_note_refusal(conn);
    if (!conn->error)
        conn->error = error;
    want_close(conn);
}

void close_after_refusal(lull_conn *conn, int error)
{
    ids_lapse_holds(conn);
    close_with_error(conn, error);
}

/* True if all that keeps it open is a reply that the program has not vouched for with a hold. */
static bool awaits_reply(const lull_conn *conn)
{
    return conn->input_over && conn->outlet == OUTLET_OPEN && !ids_holds(conn) &&
           (conn->tied || ids_has_owned_work(conn));
}

/* A timeout that loses nothing would have come without the shutdown too. */
static void count_cut(const lull_conn *conn)
{
    const unsigned holds = ids_holds(conn);

    if (!at_deadline(conn) && !holds && !awaits_reply(conn) && all_sent(conn) &&
        lull_conn_delivered(conn) == conn->accepted)
        return;
    counter_add(COUNTER(conn_worker(conn), connections_cut), 1);
    counter_add(COUNTER(conn_worker(conn), holds_unreleased), holds);
}

void close_abruptly(lull_conn *conn, int error)
{
    if (conn->life == LIFE_REAPING)
        return;
    conn->cut_off = error == -ETIMEDOUT && conn->terms->set->order.verb != VERB_SERVE;
    if (conn->cut_off)
        count_cut(conn);
    close_after_refusal(conn, error);
    move_to(conn, LIFE_REAPING);
}

/* A peer that has all the data may close without reading close_notify, which is no loss. A kernel
 * that counts no acknowledgements cannot show that, once the error has been taken. */
void close_on_socket_error(lull_conn *conn, int error)
{
    if (conn_secure(conn) && conn->life > LIFE_OPEN && secure_said_goodbye(conn) &&
        output_is_measurable(conn) && lull_conn_delivered(conn) == conn->accepted) {
        move_to(conn, LIFE_REAPING);
        conn_touch(conn);
    } else {
        close_abruptly(conn, error);
    }
}

void lull_close_reset(lull_conn *conn)
{
    input_end(conn, INTAKE_CLOSED);
    if (conn->life <= LIFE_SENDING)
        close_with_error(conn, -ECONNABORTED);
}

void lull_abort(lull_conn *conn)
{
    close_abruptly(conn, -ECONNABORTED);
}

/* Apart from holds, which only the id's lock can answer for. */
static bool owes_something(const lull_conn *conn)
{
    return input_waiting(conn) || conn->owes_writable;
}

static bool closes_by_itself(const lull_conn *conn)
{
    if (!conn->input_over)
        return false;
    return conn->outlet != OUTLET_OPEN ||
           (!conn_handler(conn)->on_eof && !drain_keeps_writable(conn));
}

static bool may_close(lull_conn *conn)
{
    const bool due = conn->close_wanted ||
                     (!owes_something(conn) && (closes_by_itself(conn) || drain_closes(conn)) &&
                      !relay_may_go_on(conn));

    return due && !waits_for_owned_work(conn) && ids_refuse_holds_unless_held(conn);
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
        conn->intake == INTAKE_CUT && conn_handler(conn)->on_eof && !conn->input_over;

    relay_conclude(conn);
    if ((eof_awaited || conn->late) && conn->answer == ANSWER_OWED && answer_is_missing(conn) &&
        conn->outlet == OUTLET_OPEN)
        reset_as_unanswered(conn);
}

/* Step 1: refuse new sends, and complete the rest. A dial goes on only if it has some. One that
 * the exit closes keeps its input, since nothing tells how many replies are still to come. */
static void stop_taking(lull_conn *conn)
{
    if (!conn->close_wanted)
        conclude(conn);
    output_seal(conn);
    if (!conn->terms->dialled)
        input_end(conn, INTAKE_CLOSED);
    conn->close_wanted = true;
    if (conn->life == LIFE_OPEN)
        move_to(conn, LIFE_SENDING);
    else if (all_sent(conn))
        close_abruptly(conn, -ECANCELED);
}

static size_t unread(const lull_conn *conn)
{
    const int count = conn->peer_ended ? 0 : conn_kernel(conn)->unread(conn->fd);
    return count > 0 ? (size_t)count : 0;
}

/* With no answer to go by, only a reset tells the peer. */
static void reset_if_upload_was_cut(lull_conn *conn)
{
    if (conn->cut_short && !conn->error && answer_is_missing(conn))
        reset_as_unanswered(conn);
}

/* Step 2: close_notify and the FIN, unless the stream is not whole. Reading goes on, because the
 * kernel answers input to a closed socket with a reset, and a reset destroys what is still on its
 * way. */
static void send_fin(lull_conn *conn)
{
    if (conn->intake == INTAKE_CUT && answer_is_missing(conn)) {
        input_drop(conn);
        conn->cut_short |= conn_handler(conn)->on_data &&
                           (unread(conn) || (conn_secure(conn) && secure_inside_record(conn)));
        reset_if_upload_was_cut(conn);
    }
    if (conn->error || (conn_secure(conn) && !secure_finish(conn)))
        return;
    if (conn_kernel(conn)->shutdown(conn->fd, SHUT_WR) == 0) {
        conn->outlet = OUTLET_SHUT;
        return;
    }
    const int error = conn_kernel(conn)->take_error(conn->fd);
    close_on_socket_error(conn, error ? error : -ECONNRESET);
}

/* A socket that has closed after its FIN was either reset, or had that acknowledged. Only SO_ERROR
 * tells which, since gVisor polls POLLERR for both, and only if nothing else has taken the error.
 */
static bool only_error_can_tell(const lull_conn *conn)
{
    struct socket_silence socket;

    return conn->unmeasured && conn->outlet == OUTLET_SHUT && conn->armed == ARMED_NOT &&
           !conn->error && !conn_kernel(conn)->silence(conn->fd, &socket) && socket.closed;
}

/* Asks the socket how far the peer has got. True if it has everything. */
static bool measure(lull_conn *conn)
{
    const uint64_t delivered = lull_conn_delivered(conn);
    const bool complete = delivered == conn->accepted && all_sent(conn);

    conn->unmeasured |= !complete && !delivered && !output_is_measurable(conn);
    const uint32_t progress = (uint32_t)(conn->unmeasured ? output_progress(conn) : delivered);
    if (!conn->measuring || (int32_t)(progress - conn->acknowledged) > 0) {
        conn->measuring = true;
        conn->acknowledged = progress;
        conn->progress_ms = conn_set_now_ms(conn->terms->set);
    }
    if (complete || !conn->peer_ended)
        return complete;

    /* After EOF no receive is there to hear of a reset. The state is read first, or one could come
     * between the two. */
    const bool closed = only_error_can_tell(conn);
    const int error = conn_kernel(conn)->take_error(conn->fd);
    if (error)
        close_abruptly(conn, error);
    conn->ended_whole |= closed && !error;
    return conn->ended_whole;
}

static bool out_of_time(lull_conn *conn)
{
    return at_deadline(conn) || conn_set_waited(conn->terms->set, conn, conn->progress_ms,
                                                conn_config(conn)->close_timeout_ns);
}

static void look_again_or_reset(lull_conn *conn, uint32_t max_look_ms)
{
    struct conn_set *set = conn->terms->set;
    const uint32_t idle_ms = conn_set_now_ms(set) - conn->progress_ms;
    if (out_of_time(conn))
        close_abruptly(conn, -ETIMEDOUT);
    else
        conn_set_look_in(set, conn, (uint32_t)min_u64(idle_ms / LOOK_FRACTION + 1, max_look_ms));
}

/* Before step 3, a connection that is on its way to closing must keep making progress. One that the
 * program has not closed may wait for as long as it likes with nothing outstanding. */
static void watch_for_stall(lull_conn *conn, bool look_due)
{
    const bool ending = conn->close_wanted || conn->outlet != OUTLET_OPEN ||
                        (conn->peer_ended && !conn_handler(conn)->on_eof);
    if (at_deadline(conn)) {
        close_abruptly(conn, -ETIMEDOUT);
    } else if (ending && !look_due) {
        conn_set_look_in(conn->terms->set, conn,
                         conn->measuring ? MAX_STALL_LOOK_MS : FIRST_LOOK_MS);
    } else if (ending) {
        const bool idle = measure(conn) || (conn->unmeasured && all_sent(conn));
        if (idle && !conn->close_wanted && !awaits_reply(conn))
            conn->measuring = false;
        else
            look_again_or_reset(conn, MAX_STALL_LOOK_MS);
    }
}

/* Most peers answer a FIN with their own. Being woken for each would cost more than the rest of the
 * close, so the socket is left unread for a moment, and the EOFs of many are collected together. */
static bool rests(lull_conn *conn, bool entering)
{
    const bool rests_on = (entering || conn->resting) && conn->accepted && !conn->terms->local &&
                          !conn->peer_ended && !at_deadline(conn);
    conn->resting = rests_on && entering;
    if (rests_on)
        conn_set_look_in(conn->terms->set, conn, FIRST_LOOK_MS);
    return rests_on;
}

/* Step 3: wait until the peer has acknowledged all data. */
static void confirm(lull_conn *conn)
{
    if (measure(conn))
        move_to(conn, conn->error ? LIFE_REAPING : LIFE_LINGERING);
    else if (conn->unmeasured && conn->error && /* no FIN went out, so no proof will come */
             conn_set_waited(conn->terms->set, conn, conn->progress_ms,
                             conn_config(conn)->linger_ns))
        move_to(conn, LIFE_REAPING);
    else
        look_again_or_reset(conn, MAX_CONFIRM_LOOK_MS);
}

/* A kernel that does not count acknowledgements keeps no such times either. */
static int ask_silence(const lull_conn *conn, struct socket_silence *out)
{
    if (output_is_measurable(conn))
        return conn_kernel(conn)->silence(conn->fd, out);
    const uint32_t now_ms = conn_set_now_ms(conn->terms->set);
    out->sent_ms = now_ms - conn->progress_ms;
    out->heard_ms = now_ms - conn->waiting_since_ms;
    return 0;
}

/* Step 4: a peer that is still talking would get a reset, and some systems then throw away what
 * they have acknowledged and not yet handed on. So wait for its EOF, or its silence. `entering` is
 * set on the first call. */
static void linger(lull_conn *conn, bool entering)
{
    struct conn_set *set = conn->terms->set;
    const uint64_t linger_ns = conn_config(conn)->linger_ns;
    struct socket_silence silence = {0};
    if (conn->peer_ended || conn->accepted == 0 || conn->terms->local ||
        ask_silence(conn, &silence) || (entering && LULL_MS(silence.sent_ms) >= linger_ns) ||
        conn_set_waited(set, conn,
                        conn_set_now_ms(set) - (uint32_t)min_u64(silence.sent_ms, silence.heard_ms),
                        linger_ns) ||
        out_of_time(conn))
        move_to(conn, LIFE_REAPING);
}

void close_advance(lull_conn *conn, bool look_due)
{
    const enum life before = conn->life;
    const bool must_look = look_due || conn->peer_ended || at_deadline(conn);

    if (conn->life <= LIFE_OPEN && may_close(conn))
        stop_taking(conn);
    if (conn->close_wanted && conn->stalls) /* a pause must not keep the steps from reading */
        input_end(conn, INTAKE_CLOSED);
    if ((conn->life == LIFE_OPEN || conn->life == LIFE_SENDING) && conn->outlet == OUTLET_SEALED &&
        all_sent(conn))
        send_fin(conn);
    if (conn->life == LIFE_SENDING && all_sent(conn) &&
        (conn->outlet == OUTLET_SHUT || conn->error))
        move_to(conn, LIFE_CONFIRMING);
    if (conn->life <= LIFE_SENDING)
        watch_for_stall(conn, look_due);
    if (conn->life > LIFE_SENDING)
        reset_if_upload_was_cut(conn);
    if (conn->life == LIFE_LINGERING && conn->error)
        move_to(conn, LIFE_REAPING);
    if (conn->life == LIFE_CONFIRMING && (must_look || before != LIFE_CONFIRMING) &&
        !rests(conn, before != LIFE_CONFIRMING))
        confirm(conn);
    if (conn->life == LIFE_LINGERING && (must_look || before != LIFE_LINGERING))
        linger(conn, before != LIFE_LINGERING);
}

static const char *reason_of(const lull_conn *conn)
{
    if (conn->error && conn->extras && conn->extras->reason)
        return conn->extras->reason;
    const char *words = conn->error ? strerrordesc_np(-conn->error) : "";
    return words ? words : "Unknown error";
}

/* Of the clients that the deadline has not cut. */
static void count_reset(const lull_conn *conn)
{
    lull_worker *worker = conn_worker(conn);
    const bool unseen = conn->stalls & STALL_HANDSHAKE && !conn->terms->known;

    if (conn->terms->dialled || conn->terms->set->order.verb == VERB_SERVE || conn->cut_off ||
        (conn->error != -ECONNABORTED && conn->error != -ECANCELED))
        return;
    if (unseen && conn->new_client)
        counter_add_shared(COUNTER(worker, clients_unserved), 1);
    else
        counter_add(COUNTER(worker, clients_reset), 1);
}

/* Step 5: the descriptor is closed only when the kernel holds no operation on it. Closing cancels
 * nothing, and an operation that is not yet submitted knows only the descriptor's number. */
bool close_reap(lull_conn *conn)
{
    conn_disarm(conn);
    const bool dial_over = !conn->terms->dialled || dial_cancel(conn);
    /* An upstream's own work may be taking a reply to a client, which waits for it that long. */
    const bool delivering = conn->tied && conn->terms->dialled && !conn->error &&
                            !at_deadline(conn) && ids_await_owned_work(conn);
    if (!output_cancel(conn) || !dial_over || delivering || conn->armed != ARMED_NOT ||
        !ids_settled(conn))
        return false;

    lull_worker *worker = conn_worker(conn);
    input_drop(conn);
    if (conn->cut_short && !conn_secure(conn)) /* no receive can take these any more */
        input_count_discarded(conn, unread(conn));
    if (!conn->error && conn->cut_short && answer_is_missing(conn))
        conn->error = -ECONNABORTED;
    count_reset(conn);
    lull_outcome outcome = {
        .error = conn->error, .discarded = conn->discarded, .reason = reason_of(conn)};
    output_finish(conn, &outcome);
    if (conn->fd >= 0) {
        worker->driver->call->forget(worker->driver, conn->fd);
        (conn->error ? conn_kernel(conn)->reset : conn_kernel(conn)->close)(conn->fd);
    }
    conn->fd = -1;
    counter_add(COUNTER(worker, input_discarded), outcome.discarded);
    counter_add(COUNTER(worker, connections_closed), 1);

    share_run_releases(conn->terms->set); /* on_close may free what they need */
    const bool known = conn->terms->known || !(conn->stalls & STALL_HANDSHAKE);
    if (known && conn_handler(conn)->on_close)
        conn_handler(conn)->on_close(conn, &outcome);
    if (!known)
        newcomers_settle(worker);
    relay_untie(conn);
    if (conn->has_turn && !conn->error)
        throttle_end_turn(conn);
    ids_retire(conn);
    conn_set_remove(conn->terms->set, conn);
    struct terms *terms = conn->terms;
    conn_free(conn);
    terms->release(terms);
    return true;
}
