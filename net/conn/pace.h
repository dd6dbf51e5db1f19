/* How fast each connection is read. A multishot receive takes dozens of buffers from a fast sender
 * before anyone else has a turn. So such a bulk reader gets single pieces instead, a few in a turn.
 */
#ifndef NET_CONN_PACE_H
#define NET_CONN_PACE_H

#include "net/socket/read.h"

/* That much has come from the socket. */
void pace_note_receive(lull_conn *conn, size_t len);

enum read_mode pace_read_mode(lull_conn *conn, bool woken);

/* At the end of a turn: starts the receives of those that wait for a buffer, or for their share. */
void pace_start_reads(struct conn_set *set);

#endif
