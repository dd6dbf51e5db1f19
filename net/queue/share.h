/* Shared buffers in a worker's queues. Each counts once towards the memory limit, for as long as
 * any queue or send in transit refers to it. */
#ifndef NET_QUEUE_SHARE_H
#define NET_QUEUE_SHARE_H

#include "net/conn/set.h"

/* [any] Takes a reference. False if the memory limit refuses it. */
bool share_begin(struct conn_set *set, lull_buf *buf);

/* Drops that reference. A release is the program's code and may send, while the caller may be in
 * the middle of changing a queue. So it runs at the end of the turn, or in share_run_releases(). */
void share_end(struct conn_set *set, lull_buf *buf);
void share_run_releases(struct conn_set *set);

#endif
