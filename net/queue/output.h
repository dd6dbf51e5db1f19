/* A connection's output queue and its byte counts. The send calls fill it, and the transport
 * empties it. It exists only while there is something in it. */
#ifndef NET_QUEUE_OUTPUT_H
#define NET_QUEUE_OUTPUT_H

#include "net/conn/conn.h"
#include "net/queue/segments.h"

#include <string.h>

/* No queue refers to a smaller lull_buf: each reference would take as much memory as a copy. */
enum { SMALLEST_SHARED = 129 };

/* The queue's side of a file read on the blocking pool. */
struct file_read {
    lull_conn *conn; /* NULL once the queue has stopped waiting; the file is then the read's */
};

struct output {
    struct op op; /* these three are net/socket/write.c's */
    enum op_state op_state;
    bool socket_full; /* said the last send, so the next waits for room */

    lull_conn *conn;
    struct segments segments;
    struct segments wire; /* what the transport has made of `segments`, unless it passes through */
    /* How much may be added to the last segment with no check at all: the connection is touched,
     * open for sends, and stays below the next mark. */
    size_t room;
    size_t stretch_room;       /* the same, if that segment is a stretch of the bulletin */
    size_t largest;            /* send, since the queue was last empty */
    uint64_t sent;             /* this much of what the connection accepted has left `segments` */
    uint64_t counted;          /* the worker's counter has this much of it */
    uint64_t on_disk;          /* of what is queued */
    uint64_t dropped;          /* accepted, and given up */
    struct file_read *reading; /* for the front of `segments`, or NULL */
};

/* The next send is checked. */
static inline void output_revoke_room(struct output *output)
{
    output->room = output->stretch_room = 0;
}

static inline bool output_is_empty(const lull_conn *conn)
{
    const struct output *output = conn->output;

    return !output ||
           (!output->segments.first && !output->wire.first && output->op_state == OP_IDLE);
}

/* The connection's queue, made if need be. NULL if there is no memory. */
struct output *output_open(lull_conn *conn);

/* Frees the queue if it is empty. */
void output_tidy(lull_conn *conn);

/* Brings the worker's count of accepted bytes up to date. */
void output_count_accepted(struct output *output);

/* `len` bytes have left the front of `segments`, for the kernel or for `wire`. */
void output_advance(lull_conn *conn, size_t len);

/* Replaces what is borrowed from receive buffers by copies. False if there is no memory. */
bool output_copy_borrowed(lull_conn *conn);

/* Gives up what is in `segments`, none of which is in flight. */
void output_drop_unsent(lull_conn *conn);

/* Frees the queue, whatever is in it. Returns how much of it was given up, now or before. */
uint64_t output_free(lull_conn *conn);

/* What the queue counts for towards the send limit: its bytes in memory, and a sum for each file.
 */
size_t output_weight(const lull_conn *conn);

/* The memory that the queue takes, in time linear in its segments. */
size_t output_memory(const lull_conn *conn);

/* The largest send since the queue was last empty. */
static inline size_t output_largest(const lull_conn *conn)
{
    return conn->output ? conn->output->largest : 0;
}

/* The rule for refusing a send, given what is queued and the largest send in it. */
static inline bool output_over_limit(size_t queued, size_t largest, size_t limit)
{
    return sat_sub(queued, largest) >= limit;
}

/* Gives the send limit as the reason for the end of the connection. */
void output_explain_limit(lull_conn *conn);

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

#endif
