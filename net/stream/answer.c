#include "net/stream/answer.h"

#include "net/remote/holds.h"
#include "net/socket/write.h"

static uint64_t unacknowledged(const lull_conn *conn)
{
    return conn->accepted - write_progress(conn);
}

void answer_note_unanswered(lull_conn *conn, uint64_t accepted_at_start)
{
    if (conn->answer.phase == ANSWER_GIVEN || conn->accepted != accepted_at_start) {
        conn->answer.end = (uint32_t)conn->accepted;
        conn->answer.ever_given = true;
        /* The answer may have been made after the drain began, and the peer talks as it reads. */
        if (unlikely(conn->drain.cut >= CUT_AHEAD))
            conn->answer.downloading |= unacknowledged(conn) >= LARGE_TRANSFER;
    }
    conn->answer.phase = ANSWER_OWED;
}

bool answer_is_for(lull_id id)
{
    const struct cause *cause = &here.cause;

    return cause->flags & CAUSE_INPUT &&
           (cause->flags & CAUSE_DIALLED || (id && cause->owners[0] == id));
}

static bool is_answer(const lull_conn *conn)
{
    const struct slot *slot = conn->slot;
    const bool own_input = (here.cause.flags & (CAUSE_INPUT | CAUSE_OWNED)) == CAUSE_INPUT &&
                           conn_set(conn)->current == conn;

    return own_input || answer_is_for(slot ? slot->id : 0) ||
           (holds_for_reply(conn) && !(here.cause.flags & CAUSE_UNASKED));
}

bool answer_note_send(lull_conn *conn)
{
    if (!is_answer(conn))
        return conn->tracked || holds_owned_work(conn) || holds_for_reply(conn);
    if (conn->answer.phase == ANSWER_OWED)
        conn->answer.phase = ANSWER_GIVEN;
    if (conn->tracked)
        conn_set(conn)->tracker->on_reply(conn);
    return conn->tracked;
}

/* A reset can destroy what the peer has acknowledged and not yet read. So one that is behind with
 * an answer, or with a long stream of any kind, is spared it. */
void answer_note_drain(lull_conn *conn, bool input_to_come)
{
    const bool may_come_to_owe = conn->answer.phase != ANSWER_GIVEN || input_to_come;

    if (!conn->accepted || !may_come_to_owe)
        return;
    const uint64_t behind = unacknowledged(conn);
    const uint32_t after_answer = (uint32_t)conn->accepted - conn->answer.end;
    conn->answer.downloading =
        behind >= LARGE_TRANSFER ||
        (conn->answer.phase == ANSWER_GIVEN ? behind > 0
                                            : conn->answer.ever_given && behind > after_answer);
}
