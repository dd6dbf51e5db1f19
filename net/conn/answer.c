#include "net/conn/answer.h"

#include "net/conn/relay.h"
#include "net/remote/ids.h"
#include "net/stream/output.h"

static uint64_t unacknowledged(const lull_conn *conn)
{
    return conn->accepted - output_progress(conn);
}

void answer_note_unanswered(lull_conn *conn, uint64_t accepted_at_start)
{
    if (conn->answer == ANSWER_GIVEN || conn->accepted != accepted_at_start) {
        conn->answer_end = (uint32_t)conn->accepted;
        conn->answered_once = true;
        /* The answer may have been made after the drain began, and the peer talks as it reads. */
        if (unlikely(conn->intake == INTAKE_CUTTING || conn->intake == INTAKE_CUT))
            conn->downloading |= unacknowledged(conn) >= LARGE_TRANSFER;
    }
    conn->answer = ANSWER_OWED;
}

bool answer_is_for(lull_id id)
{
    const struct cause *cause = &here.cause;

    return cause->flags & CAUSE_INPUT &&
           (cause->flags & CAUSE_DIALLED || (id && cause->owners[0] == id));
}

static bool is_answer(const lull_conn *conn)
{
    const struct slot *slot = conn_slot(conn);
    const bool own_input = (here.cause.flags & (CAUSE_INPUT | CAUSE_OWNED)) == CAUSE_INPUT &&
                           conn->terms->set->speaker == conn;

    return own_input || answer_is_for(slot ? slot->id : 0) ||
           (ids_held_for_reply(conn) && !(here.cause.flags & CAUSE_UNASKED));
}

bool answer_note_send(lull_conn *conn)
{
    if (!is_answer(conn))
        return conn->tied || ids_has_owned_work(conn) || ids_held_for_reply(conn);
    if (conn->answer == ANSWER_OWED)
        conn->answer = ANSWER_GIVEN;
    if (conn->tied)
        relay_note_reply(conn);
    return conn->tied;
}

/* A reset can destroy what the peer has acknowledged and not yet read. So one that is behind with
 * an answer, or with a long stream of any kind, is spared it. */
void answer_note_drain(lull_conn *conn)
{
    const bool may_come_to_owe = conn->answer != ANSWER_GIVEN || conn->before_cut;

    if (!conn->accepted || !may_come_to_owe)
        return;
    const uint64_t behind = unacknowledged(conn);
    const uint32_t after_answer = (uint32_t)conn->accepted - conn->answer_end;
    conn->downloading =
        behind >= LARGE_TRANSFER ||
        (conn->answer == ANSWER_GIVEN ? behind > 0 : conn->answered_once && behind > after_answer);
}
