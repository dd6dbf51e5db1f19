/* A connection's timeouts. Traffic only notes the time; one alarm looks when the soonest could have
 * run out. These need the connection's extras. */
#ifndef NET_CONN_TIMEOUT_H
#define NET_CONN_TIMEOUT_H

#include "net/conn/conn.h"

/* The connection has been adopted, has connected, or has completed its handshake. */
void timeouts_begin_stage(lull_conn *conn);

void timeouts_heard(lull_conn *conn);
void timeouts_sending(lull_conn *conn);

void timeouts_stop(lull_conn *conn);

#endif
