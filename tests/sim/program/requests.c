/* Input that takes effect, and the replies that are then owed for it. A client that sees EOF must
 * have them all, by whichever way they were to come. */
#include "net/conn/conn.h"
#include "tests/sim/peer.h"
#include "tests/sim/program/program.h"

#include <stdlib.h>

/* A reply on its way through the program. */
struct reply {
    struct session *session;
    unsigned steps_left;
    bool timed, held;
};

static void send_reply(struct session *session, bool held)
{
    const uint64_t before = session->accepted;

    sends_record_by_id(session, held);
    session->replies_owed -= session->accepted > before;
}

static void take_step(struct reply *reply);

static void on_step(void *arg)
{
    program_enter(NULL);
    take_step(arg);
}

static void on_step_done(void *arg, int status)
{
    struct reply *reply = arg;

    if (!status) {
        on_step(reply);
        return;
    }
    program.callbacks_due--; /* cancelled, so the reply stays owed */
    free(reply);
}

static void on_step_at(lull_conn *conn, void *arg, int status)
{
    (void)conn;
    on_step_done(arg, status);
}

static void pass_time(void *arg)
{
    (void)arg;
    program_enter(NULL);
}

static int hand_on(struct reply *reply)
{
    lull_worker *worker = lull_worker_at(program.runtime, (unsigned)below(program.config.workers));
    const struct session *other = &program.sessions[below(program.session_count)];
    const uint64_t how = below(4);

    if (how == 0 && lull_current_worker())
        return lull_offload(lull_current_worker(), pass_time, on_step_done, reply);
    if (how == 1 && other->id)
        return lull_post_to(program.runtime, other->id, on_step_at, reply);
    if (how != 2 || reply->timed)
        return lull_post(worker, on_step, reply);
    reply->timed = true;
    return lull_post_after(worker, below(program.config.linger_ns + 1), 0, on_step_done, reply);
}

static void take_step(struct reply *reply)
{
    struct session *session = reply->session;

    if (!reply->steps_left--)
        send_reply(session, reply->held);
    else if (hand_on(reply) == 0)
        return;
    else /* a real program would reset the client, but past the deadline lull must do that */
        session->own_fault |= world.now_ns < program.deadline_ns;
    if (reply->held)
        lull_release(program.runtime, session->id);
    program.callbacks_due--;
    free(reply);
}

static void relay(struct session *session, struct session *upstream)
{
    const uint64_t before = upstream->accepted;

    sends_record_by_id(upstream, false);
    if (upstream->accepted == before)
        return;
    upstream->asked_by[upstream->asks++] = session;
    session->replies_owed++;
    session->replies_relayed++;
    session->upstreams |= 1U << upstream->index;
}

void requests_take(struct session *session)
{
    struct session *upstream = &program.sessions[below(program.session_count)];

    if (!program.actions_left || !(session->id = lull_conn_id(session->conn)))
        return;
    program.actions_left--;
    if (upstream->origin == DIALLED && upstream->id && !upstream->dialect.deaf &&
        upstream->asks < MAX_ASKS && !one_in(3)) {
        relay(session, upstream);
        return;
    }
    struct reply *reply = world_alloc(sizeof *reply);
    *reply = (struct reply){.session = session, .steps_left = (unsigned)below(4)};
    reply->held = one_in(4) && lull_hold_id(program.runtime, session->id) == 0;
    session->ever_held |= reply->held;
    session->replies_owed++;
    program.callbacks_due++;
    take_step(reply);
}

void requests_pass_reply(struct session *upstream)
{
    if (upstream->answers == upstream->asks)
        return;
    struct session *session = upstream->asked_by[upstream->answers++];
    const unsigned owed = session->replies_owed;
    send_reply(session, false);
    session->replies_relayed -= owed - session->replies_owed;
}

/* lull may take the upstream's own end, or the program's word, for the end of a relayed reply. */
static bool relays_are_excused(const struct session *session)
{
    if (session->close_asked || session->ever_held || session->left_auto)
        return true;
    for (unsigned i = 0; i < program.session_count; i++) {
        const struct session *upstream = &program.sessions[i];
        if (session->upstreams >> i & 1 &&
            (upstream->ever_held || upstream->close_asked || peer_ended_its_stream(upstream)))
            return true;
    }
    return false;
}

void requests_check(const struct session *session, struct run_totals *totals)
{
    const struct end *near = session->peer.end->other;
    const bool got_eof =
        session->dialect.secure ? session->peer.tls.peer_said_goodbye : near->out.fin;
    const bool closed_by_program = session->closed_early || session->write_closed;
    const unsigned excused = relays_are_excused(session) ? session->replies_relayed : 0;

    if (session->origin == DIALLED)
        return;
    totals->reset_for_a_reply += !got_eof && session->replies_owed;
    REQUIRE(!got_eof || closed_by_program || session->own_fault || session->replies_owed == excused,
            "session %u: the client saw EOF, and %u replies are missing", session->index,
            session->replies_owed);

    /* The FIN may have left before the rest of an upload came, so the outcome is what counts. */
    const bool upload_cut = session->uploads && session->consumed && !session->ever_held &&
                            !session->answered && session->accepted < LARGE_TRANSFER &&
                            session->outcome.discarded >= session->message_len &&
                            !session->close_asked && !session->write_closed;
    totals->uploads_cut += upload_cut;
    REQUIRE(!upload_cut || session->outcome.error, "session %u: a cut upload ended in order",
            session->index);
}
