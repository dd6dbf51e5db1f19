/* The program's connections: its handler, and the calls that it makes on them. */
#include "net/conn/conn.h"
#include "tests/sim/frames.h"
#include "tests/sim/peer.h"
#include "tests/sim/program/program.h"
#include "tests/sim/system/kernel.h"

#include <errno.h>
#include <inttypes.h>

static struct session *enter(lull_conn *conn, const char *callback)
{
    struct session *session = lull_conn_data(conn);
    REQUIRE(session, "%s came before on_open", callback);
    TRACE("session %u: %s", session->index, callback);
    REQUIRE(!session->closed, "session %u: %s came after on_close", session->index, callback);
    program_enter(session->worker);
    session->conn = conn;
    return session;
}

static struct session *enter_open(lull_conn *conn, const char *callback)
{
    struct session *session = enter(conn, callback);
    REQUIRE(session->opened, "session %u: %s came before on_open", session->index, callback);
    return session;
}

static void on_posted_reply(lull_conn *conn, void *arg, int status)
{
    (void)status;
    struct session *session = arg;
    program_enter(session->worker);
    program.callbacks_due--;
    session->conn = conn;
    if (conn)
        sends_record(session, true);
    else
        session->refused_when_held = true;
}

static void reply_and_release(struct session *session)
{
    if (one_in(2) && lull_post_to(program.runtime, session->id, on_posted_reply, session) == 0)
        program.callbacks_due++;
    else
        sends_record_by_id(session, true);
    lull_release(program.runtime, session->id);
}

static void end_early_hold(struct session *session)
{
    session->early_holds--;
    reply_and_release(session);
}

static void hold_by_id(struct session *session)
{
    if (lull_hold_id(program.runtime, session->id))
        return;
    REQUIRE(!session->closed, "session %u: a stale id took a hold", session->index);
    const bool early = !here.background && program.requested_ns == NEVER;
    session->early_holds += early;
    session->ever_held = true;
    if (one_in(8))
        (early ? end_early_hold : reply_and_release)(session);
    else
        program_later(early ? end_early_hold : reply_and_release, session);
}

static void hold(struct session *session)
{
    session->id = lull_conn_id(session->conn);
    hold_by_id(session);
}

static void do_job(void *arg)
{
    struct session *session = arg;
    program_enter(NULL);
    REQUIRE(!session->jobs_running++, "session %u: two jobs ran at once", session->index);
}

static void finish_job(lull_conn *conn, void *arg, int status)
{
    struct session *session = arg;
    program_enter(session->worker);
    REQUIRE((conn == NULL) == session->closed, "session %u: a job's end has the wrong connection",
            session->index);
    REQUIRE(!status || world.now_ns >= program.deadline_ns,
            "a job was cancelled before the deadline");
    program.callbacks_due--;
    session->jobs--;
    session->jobs_running -= !status;
    if (conn && !status)
        sends_record(session, true);
}

static void offload(struct session *session)
{
    if (lull_offload_conn(session->conn, do_job, finish_job, session))
        return;
    session->jobs++;
    program.callbacks_due++;
}

static void resume(void *arg, int status)
{
    (void)status;
    struct session *session = arg;
    program_enter(session->worker);
    program.callbacks_due--;
    session->paused = false;
    if (session->conn)
        lull_resume(session->conn);
}

static void pause_for_a_while(struct session *session)
{
    if (session->paused || lull_post_after(session->worker, up_to(LULL_MS(3)), 0, resume, session))
        return;
    program.callbacks_due++;
    session->paused = true;
    lull_pause(session->conn);
}

static void stream(struct session *session)
{
    for (; session->to_stream && lull_writable(session->conn); session->to_stream--)
        sends_record(session, false);
    session->owed_writable = session->to_stream && session->conn->write.phase == WRITE_OPEN;
}

static void close_session(struct session *session, bool at_eof)
{
    TRACE("session %u: lull_close", session->index);
    session->closed_early |= !at_eof;
    session->close_asked = true;
    lull_close(session->conn);
}

static void misbehave(struct session *session)
{
    const uint64_t how = below(6);
    TRACE("session %u: misbehaves in way %" PRIu64, session->index, how);
    if (how == 0) {
        session->close_asked = true;
        (one_in(2) ? lull_abort : lull_close_reset)(session->conn);
    } else if (how == 1) {
        session->write_closed = true;
        lull_close_write(session->conn);
    } else if (how == 2) {
        session->left_auto = true;
        lull_conn_set_drain(session->conn, (lull_drain_mode)below(3));
    } else if (how == 3) {
        lull_conn_set_timeout(session->conn, (lull_timeout)below(3),
                              one_in(4) ? 0 : LULL_MS(up_to(40)));
    } else if (how == 4) {
        session->ever_held = true;
        session->id = lull_hold(session->conn); /* and never released */
    } else {
        session->paused = true;
        lull_pause(session->conn);
    }
}

void conns_act_on(struct session *session)
{
    if (!program.actions_left)
        return;
    program.actions_left--;
    const uint64_t what = below(32);
    if (what < 8)
        sends_record(session, false);
    else if (what < 13)
        hold(session);
    else if (what < 16)
        offload(session);
    else if (what < 19)
        pause_for_a_while(session);
    else if (what < 22 && (session->to_stream += (unsigned)up_to(60)))
        stream(session);
    else if (what < 23)
        close_session(session, false);
    else if (what < 26 && !program.calm)
        misbehave(session);
    else if (what < 29)
        program_act();
    else
        session->id = lull_conn_id(session->conn);
}

static void on_post_to(lull_conn *conn, void *arg, int status)
{
    struct session *session = arg;
    program_enter(session->worker);
    program.callbacks_due--;
    REQUIRE(!status && (conn == NULL) == session->closed &&
                (!conn || lull_conn_data(conn) == session),
            "session %u: an id led to the wrong connection", session->index);
    session->conn = conn;
    if (conn)
        conns_act_on(session);
}

void conns_act_by_id(struct session *session)
{
    if (!session->id)
        return;
    if (one_in(2)) {
        sends_record_by_id(session, false);
    } else if (one_in(2)) {
        program.callbacks_due +=
            lull_post_to(program.runtime, session->id, on_post_to, session) == 0;
    } else {
        hold_by_id(session);
    }
}

void conns_interlope(struct session *session)
{
    if (!session->id || session->closed)
        return;
    program.interloper--;
    if (one_in(3))
        hold_by_id(session);
    else
        sends_record_by_id(session, false);
}

static void on_open(lull_conn *conn)
{
    if (!lull_conn_data(conn)) {
        struct session *accepted = kernel_end(conn->fd)->tag;
        accepted->worker = lull_conn_worker(conn);
        accepted->known = true;
        lull_conn_set_data(conn, accepted);
    }
    struct session *session = enter(conn, "on_open");
    REQUIRE(!session->opened, "session %u: on_open came twice", session->index);
    session->opened = true;
    session->left_auto |= conn->drain.mode != LULL_DRAIN_AUTO;
    conns_act_on(session);
}

static void consume(struct session *session, const void *data, size_t len)
{
    REQUIRE(!session->eof && !session->paused && !session->jobs && !session->close_asked,
            "session %u: input came when it must not", session->index);
    REQUIRE(frames_match(session, session->consumed + frames_header(session), data, len),
            "session %u: input is spoiled, or has a hole", session->index);
    if (session->origin != DIALLED && !session->uploads && one_in(2))
        sends_echo(session, data, len);
    session->consumed += frames_header(session) + len + frames_trailer(session);
    if (session->uploads)
        return;
    if (session->origin == DIALLED)
        requests_pass_reply(session);
    else if (one_in(3))
        requests_take(session);
    if (one_in(3))
        conns_act_on(session);
}

static size_t on_data(lull_conn *conn, const void *data, size_t len)
{
    struct session *session = enter_open(conn, "on_data");
    REQUIRE(len, "on_data came with nothing");
    const size_t messages =
        min_u64(len / session->message_len, one_in(2) ? 1 : UINT16_MAX / session->message_len);
    if (messages)
        consume(session, data, messages * session->message_len);
    return messages * session->message_len;
}

static void on_message(lull_conn *conn, const void *message, size_t len)
{
    struct session *session = enter_open(conn, "on_message");
    REQUIRE(frames_header(session) + len + frames_trailer(session) == session->message_len,
            "a message has the wrong length");
    consume(session, message, len);
}

static void on_writable(lull_conn *conn)
{
    struct session *session = enter_open(conn, "on_writable");
    session->was_held_back = true;
    stream(session);
}

static void on_eof(lull_conn *conn)
{
    struct session *session = enter_open(conn, "on_eof");
    const uint64_t said =
        session->dialect.secure ? session->peer.sent : session->peer.end->out.written;
    REQUIRE(!session->eof, "session %u: on_eof came twice", session->index);
    REQUIRE(peer_ended_its_stream(session) &&
                (session->dialect.deaf || said - session->consumed < session->message_len),
            "session %u: on_eof came for a stream that was not whole", session->index);
    session->eof = true;
    conns_act_on(session);
    if (program.calm || !one_in(4))
        close_session(session, true);
}

static void on_drain(lull_conn *conn)
{
    struct session *session = enter_open(conn, "on_drain");
    REQUIRE(!session->drained && program.requested_ns != NEVER, "session %u: a stray on_drain",
            session->index);
    session->drained = true;
    conns_act_on(session);
    if (conn->drain.mode == LULL_DRAIN_MANUAL && (program.calm || one_in(2)))
        close_session(session, false);
}

static void on_timeout(lull_conn *conn, lull_timeout which)
{
    (void)which;
    conns_act_on(enter_open(conn, "on_timeout"));
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    struct session *session = enter(conn, "on_close");
    peer_finish(session);
    const uint64_t arrived = session->peer.received;
    TRACE("session %u: error %d (%s), %" PRIu64 " of %" PRIu64, session->index, outcome->error,
          outcome->reason, outcome->delivered, outcome->accepted);
    REQUIRE(session->opened || (session->origin != ACCEPTED && outcome->error),
            "session %u: on_close came alone", session->index);
    REQUIRE(outcome->delivered <= arrived,
            "session %u: %" PRIu64 " bytes are called delivered, and the peer has %" PRIu64,
            session->index, outcome->delivered, arrived);
    const struct end *near = session->peer.end ? session->peer.end->other : NULL;
    REQUIRE(!near || session->dialect.secure || world.sandboxed ||
                outcome->delivered >= near->out.acknowledged,
            "session %u: acknowledged bytes are not called delivered", session->index);
    session->outcome = *outcome;
    session->relayed = conn->tracked;
    session->closed = true;
    if (one_in(2))
        conns_act_on(session);
    session->conn = NULL;
}

lull_handler conns_handler(const struct dialect *dialect)
{
    lull_handler handler = {
        .on_open = on_open, .on_writable = on_writable, .on_drain = on_drain, .on_close = on_close};
    handler.on_eof = one_in(2) ? on_eof : NULL;
    handler.on_timeout = one_in(2) ? on_timeout : NULL;
    handler.drain = one_in(2) ? LULL_DRAIN_AUTO : (lull_drain_mode)below(3);
    handler.on_data = dialect->framing || dialect->deaf ? NULL : on_data;
    handler.on_message = dialect->framing ? on_message : NULL;
    handler.framing = frames_framing(dialect, program.calm || one_in(2) ? 0 : up_to(20000));
    handler.tls = dialect->secure ? &tls_context : NULL;
    if (!program.calm) {
        handler.manual_backpressure = one_in(4);
        handler.connect_timeout_ns = one_in(2) ? 0 : LULL_MS(up_to(50));
        handler.handshake_timeout_ns = one_in(2) ? 0 : LULL_MS(up_to(50));
        handler.read_timeout_ns = one_in(12) ? LULL_MS(up_to(50)) : 0;
        handler.write_timeout_ns = one_in(12) ? LULL_MS(up_to(50)) : 0;
        handler.idle_timeout_ns = one_in(6) ? LULL_MS(up_to(50)) : 0;
    }
    return handler;
}
