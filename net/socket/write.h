/* The write state: whether sends are still taken, the one send in flight, and what the peer has
 * acknowledged. Results go up through the set's socket_events. */
#ifndef NET_SOCKET_WRITE_H
#define NET_SOCKET_WRITE_H

#include "net/conn/conn.h"

/* Starts a send from the front of the chain. There is never a second in flight, since the kernel
 * would interleave them. */
void write_submit(lull_conn *conn, const struct segments *from);

/* Moves to WRITE_SEALED or WRITE_DROPPING, unless it is there or further already. Returns the error
 * with which another thread's send was refused before, or 0. */
int write_stop(lull_conn *conn, enum write_phase phase);

/* Sends the FIN. Returns 0, or the socket's error. */
int write_shut(lull_conn *conn);

/* Cancels the send in flight. True once there is none. */
bool write_cancel(lull_conn *conn);

/* How many of the `sent` wire bytes that the socket has taken are acknowledged. */
uint64_t write_acknowledged(const lull_conn *conn, uint64_t sent);

/* How far the output has got: what is delivered or, if the kernel counts no acknowledgements, what
 * has left the queue. For waits and timeouts, and never for the promise. */
uint64_t write_progress(const lull_conn *conn);

#endif
