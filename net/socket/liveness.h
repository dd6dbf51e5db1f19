/* Noticing a peer's death where nothing else would. The kernel's keepalive is off while output is
 * unacknowledged, and only a receive hears of an error. */
#ifndef NET_SOCKET_LIVENESS_H
#define NET_SOCKET_LIVENESS_H

#include "net/conn/conn.h"

void liveness_begin(lull_conn *conn);

/* Output is going to the socket. */
static inline void liveness_watch_output(lull_conn *conn)
{
    if (unlikely(!conn->liveness))
        liveness_begin(conn);
}

/* The connection is open, and is not being read. */
void liveness_watch_unread(lull_conn *conn);

void liveness_stop(lull_conn *conn);

#endif
