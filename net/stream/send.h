/* The send calls: what is accepted into a connection's queue, what is refused, and backpressure. */
#ifndef NET_STREAM_SEND_H
#define NET_STREAM_SEND_H

#include "net/conn/conn.h"

/* As lull_sendv() of two pieces. */
int send_pair(lull_conn *conn, const void *first, size_t first_len, const void *second,
              size_t second_len);

/* Queues bytes that other threads' sends have accepted, the largest of which was `largest`: a
 * reference to `buf` or, if that is NULL, a copy of `data`. False if they cannot be queued; they
 * are counted all the same. */
bool send_take_over(lull_conn *conn, const void *data, size_t len, size_t largest, lull_buf *buf);

/* The queue may have become shorter. */
void send_note_progress(lull_conn *conn);

static inline bool send_owes_writable(const lull_conn *conn)
{
    return conn->owes_writable && conn->write.phase == WRITE_OPEN;
}

/* Runs on_writable, if that is due. */
void send_run_on_writable(lull_conn *conn);

#endif
