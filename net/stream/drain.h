/* What shutdown's commands mean for one connection: where its input is cut, when it counts as work,
 * and when it closes. */
#ifndef NET_STREAM_DRAIN_H
#define NET_STREAM_DRAIN_H

#include "net/conn/conn.h"

/* The connection has been started on its worker. */
void drain_start(lull_conn *conn);

/* The set's order has changed, or the connection is new to one. */
void drain_obey(lull_conn *conn);

/* Measures where the input is cut, if that is due. No received byte may be on its way. */
void drain_mark(lull_conn *conn);

/* Around the decoding of what the socket has given, and for each run of input that this yields. */
void drain_before_receive(lull_conn *conn);
void drain_note_input(lull_conn *conn, size_t len);
void drain_after_receive(lull_conn *conn);

/* The handler has consumed input, with CUT_AHEAD. */
void drain_note_consumed(lull_conn *conn, size_t len);

/* Input has been discarded, or is about to be. */
void drain_note_discarded(lull_conn *conn);

/* A dialled connection has begun, or has sent. False if that was background work, which is not
 * waited for. */
bool drain_await_reply(lull_conn *conn);

/* Input has been taken that may be the reply. While a request is still going out, it is not the
 * last. */
static inline void drain_set_awaiting(lull_conn *conn, bool awaiting)
{
    conn->drain.awaiting = awaiting;
}

/* True, once, when on_drain is due. */
bool drain_announce(lull_conn *conn);

/* Ends the waits whose time is up. */
void drain_advance(lull_conn *conn);

void drain_count_work(lull_conn *conn);

/* Ends the input here, as the cut would. */
void drain_cut_now(lull_conn *conn);

/* True if shutdown wants the connection closed once it owes nothing. */
bool drain_closes(const lull_conn *conn);

/* True if the peer's half-close must not close it yet. */
bool drain_keeps_writable(const lull_conn *conn);

#endif
