/* A connection's output: one ordered queue, one send in flight, and the byte counts. */
#ifndef NET_STREAM_OUTPUT_H
#define NET_STREAM_OUTPUT_H

#include "net/conn/conn.h"

#include <string.h>

/* No queue refers to a smaller lull_buf: each reference would take as much memory as a copy. */
enum { SMALLEST_SHARED = 129 };

/* Starts a send, if there is something to send and none in flight. */
void output_submit(lull_conn *conn);

/* Refuses all further sends, from any thread. */
void output_seal(lull_conn *conn);

/* What the queue counts for towards the send limit: its bytes in memory, and a sum for each file.
 */
size_t output_weight(const lull_conn *conn);

/* The memory that the queue takes, in time linear in its segments. */
size_t output_memory(const lull_conn *conn);

/* How far the output has got: what is acknowledged or, if the kernel will not say, what it has
 * taken. For waits and timeouts, and never for the promise. */
uint64_t output_progress(const lull_conn *conn);

/* False if the kernel says nothing of acknowledgements before that of the FIN. */
bool output_is_measurable(const lull_conn *conn);

/* How many of the `sent` bytes that the socket has taken are acknowledged. */
uint64_t output_acknowledged(const lull_conn *conn, uint64_t sent);

static inline struct iovec piece_of(const void *data, size_t len)
{
    return (struct iovec){(void *)(uintptr_t)data, len}; // NOLINT(performance-no-int-to-ptr)
}

static inline void copy_pieces(char *to, const struct iovec *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pieces[i].iov_len)
            to = mempcpy(to, pieces[i].iov_base, pieces[i].iov_len);
}

/* The largest send since the queue was last empty. */
size_t output_largest(const lull_conn *conn);

/* The rule for refusing a send, given what is queued and the largest send in it. */
static inline bool output_over_limit(size_t queued, size_t largest, size_t limit)
{
    return sat_sub(queued, largest) >= limit;
}

/* Gives the send limit as the reason for the end of the connection. */
void output_explain_limit(lull_conn *conn);

/* Queues bytes that other threads' sends have accepted, the largest of which was `largest`: a
 * reference to `buf` or, if that is NULL, a copy of `data`. False if they cannot be queued; they
 * are counted all the same. */
bool output_take_over(lull_conn *conn, const void *data, size_t len, size_t largest, lull_buf *buf);

/* Cancels the send in flight. True once there is none. */
bool output_cancel(lull_conn *conn);

/* Frees the queue, and enters the final counts in the outcome and the worker's counters. */
void output_finish(lull_conn *conn, lull_outcome *outcome);

/* As lull_sendv() of two pieces. */
int output_send_pair(lull_conn *conn, const void *first, size_t first_len, const void *second,
                     size_t second_len);

#endif
