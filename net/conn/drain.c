#include "net/conn/drain.h"

#include "net/conn/answer.h"
#include "net/stream/input.h"
#include "net/tls/transport.h"

#include <errno.h>

static enum shutdown_command command_of(const lull_conn *conn)
{
    return conn->terms->set->order.command;
}

static bool gets_cut(const lull_conn *conn)
{
    return !conn->terms->dialled && conn->drain != LULL_DRAIN_MANUAL;
}

static void begin_waiting(lull_conn *conn)
{
    conn->waiting_since_ms = conn_set_now_ms(conn->terms->set);
}

static bool has_waited(lull_conn *conn, uint64_t span_ns)
{
    return conn_set_waited(conn->terms->set, conn, conn->waiting_since_ms, span_ns);
}

/* Input that is held back because the peer does not read is not work: that peer could keep the
 * hooks from ever running. */
static bool is_work(const lull_conn *conn)
{
    if (command_of(conn) == COMMAND_SERVE || conn->life > LIFE_OPEN || conn->close_wanted)
        return false;
    if (conn->drain == LULL_DRAIN_MANUAL || conn->awaiting)
        return true;
    if (conn->intake == INTAKE_GRACE)
        return conn->new_client;
    return (conn->intake == INTAKE_UNMARKED || conn->intake == INTAKE_CUTTING) &&
           !(conn->congested && conn->stalls);
}

static void set_working(lull_conn *conn, bool working)
{
    if (conn->working == working)
        return;
    conn->working = working;
    if (working)
        work_begin(&conn_worker(conn)->work);
    else
        work_end(&conn_worker(conn)->work, 1);
}

void drain_count_work(lull_conn *conn)
{
    set_working(conn, is_work(conn));
}

/* Whatever makes a connection work calls this at once. If that were left to the end of the turn,
 * the runtime would look quiet in between. */
static void begin_work(lull_conn *conn)
{
    if (is_work(conn))
        set_working(conn, true);
}

static bool expects_first_message(const lull_conn *conn)
{
    return !conn->heard && (conn_handler(conn)->on_data || conn->stalls & STALL_HANDSHAKE);
}

/* Nothing that came before the cut is left. */
static void reach_cut(lull_conn *conn)
{
    if (expects_first_message(conn)) {
        conn->intake = INTAKE_GRACE;
        conn->new_client = !has_waited(conn, conn_config(conn)->linger_ns);
    } else {
        input_end(conn, INTAKE_CUT);
    }
}

void drain_mark(lull_conn *conn)
{
    if (conn->intake != INTAKE_UNMARKED)
        return;
    const int result = conn_kernel(conn)->unread(conn->fd);
    const uint32_t unread = result > 0 ? (uint32_t)result : 0;
    /* One byte stands in for ciphertext, until its plaintext has been counted. */
    conn->before_cut = (uint32_t)input_stashed(conn) +
                       (conn_secure(conn) ? secure_mark_cut(conn, unread) : unread);
    answer_note_drain(conn);
    if (conn_handler(conn)->on_data && conn->before_cut) {
        conn->intake = INTAKE_CUTTING;
        begin_waiting(conn);
    } else {
        reach_cut(conn);
    }
}

void drain_received_ciphertext(lull_conn *conn, bool last_before_cut)
{
    if (conn->intake != INTAKE_CUTTING)
        return;
    begin_waiting(conn);
    if (last_before_cut && --conn->before_cut == 0)
        reach_cut(conn);
}

void drain_heard_before_first_message(lull_conn *conn)
{
    begin_waiting(conn);
    if (conn->intake != INTAKE_GRACE)
        return;
    conn->new_client = true;
    begin_work(conn);
    conn_touch(conn);
}

/* A client that had to wait in its listener's queue still has its request served. */
static void cut_as_ordered(lull_conn *conn)
{
    if (command_of(conn) >= (conn->late ? COMMAND_ABORT : COMMAND_FLUSH))
        input_end(conn, INTAKE_CUT);
    else if (conn->intake == INTAKE_OPEN)
        conn->intake = INTAKE_UNMARKED;
}

void drain_obey(lull_conn *conn, enum shutdown_command before)
{
    if (before == COMMAND_SERVE)
        conn->owes_drain = true;
    if (gets_cut(conn)) {
        cut_as_ordered(conn);
        drain_mark(conn);
    }
    begin_work(conn);
    conn_touch(conn);
}

int lull_conn_set_drain(lull_conn *conn, lull_drain_mode mode)
{
    if ((unsigned)mode > LULL_DRAIN_MANUAL)
        return -EINVAL;
    conn->drain = (uint8_t)mode;
    if (command_of(conn) == COMMAND_SERVE || conn->life > LIFE_OPEN)
        return 0;
    if (gets_cut(conn)) {
        cut_as_ordered(conn);
    } else if (conn->intake != INTAKE_CLOSED && !conn->cut_short && !conn->close_wanted &&
               !conn->input_over) {
        conn->intake = INTAKE_OPEN;
        conn->stalls &= (uint8_t)~STALL_ENDED;
    }
    begin_work(conn);
    conn_touch(conn);
    return 0;
}

void drain_received(lull_conn *conn, size_t len)
{
    if (conn->intake == INTAKE_GRACE && conn_handler(conn)->on_data) {
        conn->intake = INTAKE_CUTTING;
        conn->before_cut = (uint32_t)len;
        begin_work(conn);
    }

    if (conn->intake == INTAKE_CUTTING || conn->terms->dialled || conn->life > LIFE_OPEN)
        begin_waiting(conn);
}

void drain_consumed(lull_conn *conn, size_t len)
{
    set_working(conn, true);
    conn->before_cut = (uint32_t)sat_sub(conn->before_cut, len);
    if (conn->before_cut == 0)
        input_end(conn, INTAKE_CUT);
}

bool drain_await_reply(lull_conn *conn)
{
    if (here.background)
        return false;
    conn->awaiting = true;
    begin_waiting(conn);
    begin_work(conn);
    return true;
}

/* The wait may have been the worker's doing, with the peer's bytes long since in the socket. */
static bool end_input_if_silent(lull_conn *conn)
{
    if (conn_kernel(conn)->unread(conn->fd) > 0)
        return false;
    input_end(conn, INTAKE_CUT);
    input_drop(conn);
    return true;
}

/* A new client has the linger for its first message. Any other has one quiet period, which delays
 * nothing. */
static void advance_grace(lull_conn *conn)
{
    struct conn_set *set = conn->terms->set;
    const uint64_t quiet_ns = conn->new_client ? 0 : set->order.quiet_ns;

    if (!expects_first_message(conn))
        input_end(conn, INTAKE_CUT);
    else if (has_waited(conn, conn_config(conn)->linger_ns) &&
             conn_set_waited(set, conn, set->drain_began_ms, quiet_ns))
        conn->new_client &= !end_input_if_silent(conn);
}

void drain_advance(lull_conn *conn)
{
    if (command_of(conn) == COMMAND_SERVE)
        return;
    const uint64_t linger_ns = conn_config(conn)->linger_ns;
    if (conn->awaiting && (conn->input_over || has_waited(conn, linger_ns)))
        conn->awaiting = false;

    /* A callback has asked for the cut, at a moment when bytes may have been on their way. */
    if (conn->intake == INTAKE_UNMARKED)
        conn_set_look_in(conn->terms->set, conn, 0);
    if (conn->intake == INTAKE_GRACE)
        advance_grace(conn);
    else if (conn->intake == INTAKE_CUTTING && !input_waiting(conn) &&
             !(conn->stalls & ~STALL_HANDSHAKE) &&
             input_stashed(conn) + (conn_secure(conn) && secure_awaits_record(conn)) >=
                 conn->before_cut &&
             has_waited(conn, linger_ns))
        end_input_if_silent(conn);
}

bool drain_closes(const lull_conn *conn)
{
    const enum shutdown_command command = command_of(conn);
    if (command == COMMAND_SERVE || conn->drain == LULL_DRAIN_MANUAL)
        return false;
    /* One that the deadline finds open may be carrying a client's stream, which is being cut. */
    if (conn->terms->dialled)
        return command == COMMAND_FINISH_ALL && !conn->awaiting;
    return conn->intake >= INTAKE_CUT &&
           (command >= COMMAND_FINISH || conn->drain == LULL_DRAIN_EAGER);
}

bool drain_keeps_writable(const lull_conn *conn)
{
    return command_of(conn) != COMMAND_SERVE && conn->drain == LULL_DRAIN_AUTO &&
           !conn->terms->dialled;
}
