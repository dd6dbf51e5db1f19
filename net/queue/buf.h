/* What the output queue needs of a shared buffer beyond its public calls. */
#ifndef NET_QUEUE_BUF_H
#define NET_QUEUE_BUF_H

#include "sched/linked_queue.h"
#include <lull/buf.h>

/* A queue of the runtime with this tag begins, or ceases, to refer to the buffer. Each returns the
 * memory by which that changes the runtime's count. If the last reference goes and the buffer has a
 * release, it is put in `releases`, for buf_release(). */
size_t buf_enqueue(lull_buf *buf, uint32_t tag);
size_t buf_dequeue(lull_buf *buf, uint32_t tag, struct queue *releases);
void buf_release(struct queue_link *link);

/* Its memory over the number of queues that refer to it. */
size_t buf_share(const lull_buf *buf);

/* True if it has been sent before. It then has a name. */
bool buf_note_send(lull_buf *buf);

/* 0, or a number that no other buffer will ever have, as its address may. */
uint64_t buf_name(const lull_buf *buf);

#endif
