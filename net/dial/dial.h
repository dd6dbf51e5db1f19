/* Connections that the program opens. */
#ifndef NET_DIAL_DIAL_H
#define NET_DIAL_DIAL_H

#include "net/conn/conn.h"

/* Starts whatever is due. It ends in conn_connected() or close_abruptly(). */
void dial_advance(lull_conn *conn);

/* Cancels what is under way. True once nothing is; until then the connection is touched again. */
bool dial_cancel(lull_conn *conn);

/* The address, as text. */
const char *dial_peer(const lull_conn *conn);

#endif
