/* A connection's timeouts. Traffic only notes the time, and the connection's timer fires when the
 * soonest could have run out. */
#ifndef NET_CONN_TIMEOUT_H
#define NET_CONN_TIMEOUT_H

#include "net/conn/conn.h"

/* [any] For a new connection: makes `timeouts` if it will need them. False if there is no memory.
 */
bool timeouts_prepare(lull_conn *conn);

/* It has been started, has connected, or is about to get on_open. */
void timeouts_begin_stage(lull_conn *conn);

/* These two need `timeouts`. The first is for output that goes to the socket, and the second for
 * when the timer has fired; that runs on_timeout. */
void timeouts_note_send(lull_conn *conn);
void timeouts_check(lull_conn *conn);

#endif
