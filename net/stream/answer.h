/* Whether the input that a handler has consumed has been answered. If not, it may be half an
 * upload, and a client whose further input shutdown has discarded must not get an EOF. */
#ifndef NET_STREAM_ANSWER_H
#define NET_STREAM_ANSWER_H

#include "net/conn/conn.h"

void answer_note_unanswered(lull_conn *conn, uint64_t accepted_at_start);

/* The handler has consumed input in one or more calls. The two counts are what the connection had
 * accepted before the first call, and before the last. */
static inline void answer_note_input(lull_conn *conn, uint64_t at_start, uint64_t at_last_call)
{
    if (likely(conn->accepted != at_last_call))
        conn->answer.phase = ANSWER_GIVEN;
    else
        answer_note_unanswered(conn, at_start);
}

/* [any] Whether what the running code sends is an answer to the connection with this id. Greetings,
 * heartbeats, goodbyes and what other clients have caused are not. */
bool answer_is_for(lull_id id);

/* The connection has accepted a send. True if the next must be looked at too. */
bool answer_note_send(lull_conn *conn);

/* The input is about to be cut. */
void answer_note_drain(lull_conn *conn, bool input_to_come);

/* True if discarded input must end in a reset. */
static inline bool answer_is_missing(const lull_conn *conn)
{
    return !conn->accepted || (conn->answer.phase == ANSWER_OWED && !conn->answer.downloading);
}

#endif
