/* File ranges in an output queue. They are read into it just ahead of being sent: on the worker if
 * the page cache has them, and on the blocking pool if not. */
#ifndef NET_QUEUE_FILE_H
#define NET_QUEUE_FILE_H

#include "net/conn/conn.h"
#include "net/queue/segments.h"

/* Whether the range can be sent: -EBADF or -EINVAL if not. */
int file_check(int fd, uint64_t offset, uint64_t len);

enum { SHORT_RANGE = 16 << 10 };

/* Reads a range of up to that length, if the page cache has it all. */
bool file_read_short(int fd, uint64_t offset, uint64_t len, void *out);

/* Nothing is in flight. Afterwards the queue begins with bytes in memory, is empty, or is waiting
 * for the pool. */
void file_read_ahead(lull_conn *conn);

#endif
