/* Noticing a peer's death where nothing else would. The kernel's keepalive is off while output is
 * unacknowledged, and only a receive hears of an error. */
#ifndef NET_SOCKET_LIVENESS_H
#define NET_SOCKET_LIVENESS_H

#include "net/conn/conn.h"

void liveness_begin_probing(lull_conn *conn);

/* Output is going to the socket. */
static inline void liveness_note_send(lull_conn *conn)
{
    if (unlikely(!conn->probed))
        liveness_begin_probing(conn);
}

/* The connection's timer has fired. */
void liveness_check(lull_conn *conn);

/* The connection is not being read. */
void liveness_watch_unread(lull_conn *conn, bool woken);

#endif
