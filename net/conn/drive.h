/* Drives connections through their layers, from their making to their freeing. Calls and most
 * completions only record facts and touch the connection. At the end of the turn it is reconciled:
 * the callbacks that are due run, and what is wanted in the kernel is armed. */
#ifndef NET_CONN_DRIVE_H
#define NET_CONN_DRIVE_H

#include "net/conn/conn.h"

/* The set is zeroed before the first, and has no connections before the second. */
void drive_init(struct conn_set *set, lull_worker *worker);
void drive_destroy(struct conn_set *set);

/* [any] `fd` is a connected socket, or -1 to dial. NULL if there is no memory. */
lull_conn *drive_new(struct conn_origin *origin, int fd, void *data);

/* [any] Frees one that was never started. */
void drive_discard(lull_conn *conn);

/* Puts a new connection to work, on its worker. */
void drive_start(lull_conn *conn);

/* A dial has succeeded, and the connection owns the socket from now on. `host` is what was dialled,
 * for the transport to verify. */
void drive_connected(lull_conn *conn, int fd, const char *host);

#endif
