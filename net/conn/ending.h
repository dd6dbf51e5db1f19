/* When a connection closes without being told to, whether that may be an EOF, and its last
 * callback. The steps themselves are in net/socket/close.c. */
#ifndef NET_CONN_ENDING_H
#define NET_CONN_ENDING_H

#include "net/conn/conn.h"

/* Begins the closing steps if they are due, and takes them as far as they go now. */
void ending_advance(lull_conn *conn, bool woken);

/* In CLOSE_DONE: brings the connection to rest, closes its socket and runs on_close. False if it
 * has to wait for something first; it is then touched again. */
bool ending_finish(lull_conn *conn);

#endif
