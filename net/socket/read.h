/* The read state: which receive operation the kernel has for a connection. Results go up through
 * the set's socket_events. */
#ifndef NET_SOCKET_READ_H
#define NET_SOCKET_READ_H

#include "net/conn/conn.h"

enum read_mode {
    READ_NOTHING,
    READ_ALL,      /* a multishot receive, into the driver's buffers */
    READ_IN_PIECES /* poll, wait in LIST_READABLE, and then read_piece() */
};

/* Starts or cancels an operation, to get from what is armed to what is wanted. */
void read_reconcile(lull_conn *conn, enum read_mode wanted, bool woken);

/* One receive into a block of that size, for a connection that has left LIST_READABLE. */
void read_piece(lull_conn *conn, size_t block);

/* Cancels the operation. True once there is none. */
bool read_cancel(lull_conn *conn);

#endif
