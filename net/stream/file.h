/* File ranges in an output queue. They are read into it just ahead of being sent: on the worker if
 * the page cache has them, and on the blocking pool if not. */
#ifndef NET_STREAM_FILE_H
#define NET_STREAM_FILE_H

#include "net/conn/conn.h"
#include "net/listen/descriptors.h"
#include "net/stream/segments.h"

/* Whether the range can be sent: -EBADF or -EINVAL if not. */
int file_check(int fd, uint64_t offset, uint64_t len);

/* The range's bytes, in a segment for the caller to free. NULL if they had better be read later, or
 * are not all in the page cache. */
struct segment *file_read_now(lull_conn *conn, struct file_range range);

/* Nothing is in flight. Afterwards the queue begins with bytes in memory, is empty, or is waiting
 * for the pool. */
void file_read_ahead(lull_conn *conn);

/* Stops waiting for the pool, if the queue was. Nothing more can then be sent from it. */
void file_abandon_read(lull_conn *conn);

#endif
