/* The close state: the same five steps in service and at exit. These calls only record what is to
 * happen, and the first error stands. net/conn/ending.c decides when the steps begin, and frees. */
#ifndef NET_SOCKET_CLOSE_H
#define NET_SOCKET_CLOSE_H

#include "net/conn/conn.h"

/* Ends input, and closes once the holds are released. */
void close_request(lull_conn *conn);

/* As lull_close(), but it ends in a reset, so that the peer cannot take the stream for whole. */
void close_with_error(lull_conn *conn, int error);

/* The same whatever is held, since no later send can be accepted. */
void close_after_refusal(lull_conn *conn, int error);

/* The same, and what is still queued is given up. The transport's wire bytes still go out. */
void close_dropping_output(lull_conn *conn, int error);

/* Goes straight to step 5, and resets. */
void close_now(lull_conn *conn, int error);

void close_on_socket_error(lull_conn *conn, int error);

/* Runs the handler's on_eof, from which lull_close() means less than it does elsewhere. */
void close_run_on_eof(lull_conn *conn);

/* Begins step 1, unless holds or owned work keep the connection open. It is touched when they end.
 * `last_word` is called just before, if the close is lull's own and not a requested one. */
void close_begin_unless_held(lull_conn *conn, void (*last_word)(lull_conn *conn));

/* True if all that was accepted has gone to the socket. */
bool close_all_sent(const lull_conn *conn);

/* Takes the steps as far as they go now. */
void close_advance(lull_conn *conn, bool woken);

/* Turns an orderly end into a reset, even in CLOSE_DONE. */
void close_set_error(lull_conn *conn, int error);

/* Step 5. The kernel holds no operation on the socket. */
void close_socket(lull_conn *conn);

#endif
