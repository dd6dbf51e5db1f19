/* Closing: the same five steps in service and at exit. Only this code frees a connection that has
 * been adopted. */
#ifndef NET_CONN_CLOSE_H
#define NET_CONN_CLOSE_H

#include "net/conn/conn.h"

/* Each of these three records a fact, and the first error stands. */

/* As lull_close(), but it ends in a reset, so that the peer cannot take the stream for whole. */
void close_with_error(lull_conn *conn, int error);
/* The same at once, whatever is held, since no later send can be accepted. */
void close_after_refusal(lull_conn *conn, int error);
/* Goes straight to step 5, and resets. */
void close_abruptly(lull_conn *conn, int error);

/* What a failed call on the socket comes to. */
void close_on_socket_error(lull_conn *conn, int error);

/* Takes the connection through steps 1 to 4 as far as it can go now. */
void close_advance(lull_conn *conn, bool look_due);

/* Step 5. True if the connection is gone. */
bool close_reap(lull_conn *conn);

#endif
