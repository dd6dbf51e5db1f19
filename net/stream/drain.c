#include "net/stream/drain.h"

#include "net/stream/answer.h"
#include "net/stream/input_buffer.h"
#include "net/stream/pause.h"

#include <errno.h>

static bool gets_cut(const lull_conn *conn)
{
    return !conn_is_dialled(conn) && conn->drain.mode != LULL_DRAIN_MANUAL;
}

/* Once closing or the peer has ended the input, the cut has nothing more to do. */
static bool is_at(const lull_conn *conn, enum cut cut)
{
    return conn->drain.cut == cut && !(conn->pauses & PAUSE_ENDED);
}

static void begin_waiting(lull_conn *conn)
{
    conn->heard_ms = set_now_ms(conn_set(conn));
}

static bool has_lingered(lull_conn *conn)
{
    return conn_has_waited(conn, conn->heard_ms, conn_settings(conn)->linger_ns);
}

/* Input that is held back because the peer does not read is not work: that peer could keep the
 * hooks from ever running. */
static bool is_work(const lull_conn *conn)
{
    if (conn_command(conn) == COMMAND_SERVE || conn->close.phase != CLOSE_NONE)
        return false;
    if (conn->drain.mode == LULL_DRAIN_MANUAL || conn->drain.awaiting)
        return true;
    if (is_at(conn, CUT_GRACE))
        return conn->drain.new_client;
    return (is_at(conn, CUT_UNMARKED) || is_at(conn, CUT_AHEAD)) &&
           !(conn->congested && conn->pauses);
}

static void set_working(lull_conn *conn, bool working)
{
    conn->drain.working = work_update(&conn_worker(conn)->work, conn->drain.working, working);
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

void drain_cut_now(lull_conn *conn)
{
    if (!(conn->pauses & PAUSE_ENDED))
        conn->drain.cut = CUT_REACHED;
    pause_end_input(conn);
}

static bool expects_first_message(const lull_conn *conn)
{
    return !conn->drain.heard && (conn_handler(conn)->on_data || !conn->transport->ready);
}

/* Nothing that came before the cut is left. */
static void reach_cut(lull_conn *conn)
{
    if (expects_first_message(conn)) {
        conn->drain.cut = CUT_GRACE;
        conn->drain.new_client = !has_lingered(conn);
    } else {
        drain_cut_now(conn);
    }
}

static bool is_before_cut(const lull_conn *conn)
{
    return conn->drain.before_cut || conn->transport->before_cut;
}

void drain_mark(lull_conn *conn)
{
    if (!is_at(conn, CUT_UNMARKED))
        return;
    conn->drain.before_cut = (uint32_t)(inbuf_len(conn->inbuf) +
                                        conn->transport->ops->mark_cut(conn, conn_unread(conn)));
    answer_note_drain(conn, is_before_cut(conn));
    if (conn_handler(conn)->on_data && is_before_cut(conn)) {
        conn->drain.cut = CUT_AHEAD;
        begin_waiting(conn);
    } else {
        reach_cut(conn);
    }
}

/* A client that had to wait in its listener's queue still has its request served. */
static void cut_as_ordered(lull_conn *conn)
{
    if (conn_command(conn) >= (conn->drain.late ? COMMAND_ABORT : COMMAND_FLUSH))
        drain_cut_now(conn);
    else if (is_at(conn, CUT_NONE))
        conn->drain.cut = CUT_UNMARKED;
}

void drain_obey(lull_conn *conn)
{
    if (gets_cut(conn)) {
        cut_as_ordered(conn);
        drain_mark(conn);
    }
    begin_work(conn);
    conn_touch(conn);
}

/* The program knows nothing of a client in its handshake, so its drain mode does not apply yet. */
void drain_start(lull_conn *conn)
{
    const bool unseen = conn_is_unseen(conn);

    conn->drain.mode =
        (unseen && !conn->transport->ready ? LULL_DRAIN_EAGER : conn_handler(conn)->drain) & 3U;
    conn->drain.late = unseen && conn_command(conn) >= COMMAND_FLUSH;
    begin_waiting(conn);
    if (conn_command(conn) != COMMAND_SERVE)
        drain_obey(conn);
}

int lull_conn_set_drain(lull_conn *conn, lull_drain_mode mode)
{
    if ((unsigned)mode > LULL_DRAIN_MANUAL)
        return -EINVAL;
    conn->drain.mode = mode & 3U;
    if (conn_command(conn) == COMMAND_SERVE || conn->close.phase > CLOSE_REQUESTED)
        return 0;
    if (gets_cut(conn)) {
        cut_as_ordered(conn);
    } else if (!conn->drain.cut_short && conn->close.phase == CLOSE_NONE && !conn->input.over) {
        conn->drain.cut = CUT_NONE;
        pause_clear(conn, PAUSE_ENDED);
    }
    begin_work(conn);
    conn_touch(conn);
    return 0;
}

/* A new client's grace counts from each step of its handshake. */
void drain_before_receive(lull_conn *conn)
{
    if (!conn->drain.heard && is_at(conn, CUT_GRACE)) {
        conn->drain.new_client = true;
        begin_work(conn);
    }
    if (!conn->drain.heard || conn->drain.cut == CUT_AHEAD || conn_is_dialled(conn) ||
        !conn_is_open(conn))
        begin_waiting(conn);
}

void drain_note_input(lull_conn *conn, size_t len)
{
    conn->drain.heard = true;
    if (is_at(conn, CUT_GRACE) && conn_handler(conn)->on_data) {
        conn->drain.cut = CUT_AHEAD;
        conn->drain.before_cut = (uint32_t)len;
        begin_work(conn);
    } else if (is_at(conn, CUT_AHEAD) && conn->transport->before_cut) {
        conn->drain.before_cut += (uint32_t)len;
    }
}

void drain_after_receive(lull_conn *conn)
{
    if (is_at(conn, CUT_AHEAD) && !is_before_cut(conn))
        reach_cut(conn);
}

void drain_note_consumed(lull_conn *conn, size_t len)
{
    set_working(conn, true);
    conn->drain.before_cut = (uint32_t)sat_sub(conn->drain.before_cut, len);
    if (!is_before_cut(conn))
        drain_cut_now(conn);
}

void drain_note_discarded(lull_conn *conn)
{
    conn->drain.cut_short |= conn->drain.cut == CUT_REACHED && conn_handler(conn)->on_data;
}

bool drain_await_reply(lull_conn *conn)
{
    if (here.background)
        return false;
    conn->drain.awaiting = true;
    begin_waiting(conn);
    begin_work(conn);
    return true;
}

bool drain_announce(lull_conn *conn)
{
    if (conn_command(conn) == COMMAND_SERVE || conn->drain.announced ||
        conn->close.phase != CLOSE_NONE)
        return false;
    conn->drain.announced = true;
    return true;
}

/* The wait may have been the worker's doing, with the peer's bytes long since in the socket. */
static void cut_if_silent(lull_conn *conn)
{
    if (conn_unread(conn) || conn->read.phase == READ_PIECE)
        return;
    conn->drain.new_client = false;
    drain_cut_now(conn);
}

/* A new client has the linger for its first message. Any other has one quiet period, which delays
 * nothing. */
static void advance_grace(lull_conn *conn)
{
    const struct conn_set *set = conn_set(conn);
    const uint64_t quiet_ns = conn->drain.new_client ? 0 : set->order.quiet_ns;

    if (!expects_first_message(conn))
        drain_cut_now(conn);
    else if (has_lingered(conn) && conn_has_waited(conn, set->drain_began_ms, quiet_ns))
        cut_if_silent(conn);
}

/* True if all that came before the cut has been offered, and ends inside a message. */
static bool awaits_rest_of_message(const lull_conn *conn)
{
    return !pause_input_waits(conn) && !(conn->pauses & ~PAUSE_OPENING) &&
           inbuf_len(conn->inbuf) >= conn->drain.before_cut &&
           (!conn->transport->before_cut || conn->transport->awaits_rest);
}

void drain_advance(lull_conn *conn)
{
    if (conn_command(conn) == COMMAND_SERVE)
        return;
    if (conn->drain.awaiting && (conn->input.over || has_lingered(conn)))
        conn->drain.awaiting = false;
    /* A callback has asked for the cut, when bytes may have been on their way. */
    if (is_at(conn, CUT_UNMARKED))
        conn_wake_at(conn, 0);
    else if (is_at(conn, CUT_GRACE))
        advance_grace(conn);
    else if (is_at(conn, CUT_AHEAD) && awaits_rest_of_message(conn) && has_lingered(conn))
        cut_if_silent(conn);
}

bool drain_closes(const lull_conn *conn)
{
    const enum shutdown_command command = conn_command(conn);

    if (command == COMMAND_SERVE || conn->drain.mode == LULL_DRAIN_MANUAL)
        return false;
    /* One that the deadline finds open may be carrying a client's stream, which is being cut. */
    if (conn_is_dialled(conn))
        return command == COMMAND_FINISH_ALL && !conn->drain.awaiting;
    return conn->pauses & PAUSE_ENDED &&
           (command >= COMMAND_FINISH || conn->drain.mode == LULL_DRAIN_EAGER);
}

bool drain_keeps_writable(const lull_conn *conn)
{
    return conn_command(conn) != COMMAND_SERVE && conn->drain.mode == LULL_DRAIN_AUTO &&
           !conn_is_dialled(conn);
}
