/* An output queue, for the files that make up the output code: send.c fills it, and output.c,
 * file.c and secure.c empty it. It exists only while there is something in it. */
#ifndef NET_STREAM_QUEUE_H
#define NET_STREAM_QUEUE_H

#include "net/conn/conn.h"
#include "net/stream/segments.h"

/* The kernel copies a send in one go, while every other connection waits. */
enum { MAX_SEND_BYTES = 512 << 10 };

enum flight { FLIGHT_NONE, FLIGHT_SENDING, FLIGHT_CANCELLING, FLIGHT_READING_FILE };

struct output {
    struct op op;
    lull_conn *conn;
    struct segments segments;
    /* How much may be added to the last segment with no check at all: the connection is touched,
     * open for sends, and stays below the next mark. */
    size_t room;
    size_t stretch_room;      /* the same, if that segment is a stretch of the bulletin */
    size_t largest;           /* send, since the queue was last empty */
    uint64_t sent;            /* this much of what the connection accepted has left `segments` */
    uint64_t counted;         /* the worker's counter has this much of it */
    uint64_t on_disk;         /* of what is queued */
    struct file_job *reading; /* with FLIGHT_READING_FILE */
    enum flight flight;
    bool socket_full;     /* said the last send, so the next waits for room */
    struct segments wire; /* with TLS, the records that `segments` has been turned into */
};

/* The next send is checked. */
static inline void output_revoke_room(struct output *output)
{
    output->room = output->stretch_room = 0;
}

/* The connection's queue, made if need be. NULL if there is no memory. */
struct output *output_open(lull_conn *conn);

/* Frees the queue if nothing is in it or in flight. */
void output_tidy(lull_conn *conn);

/* `len` bytes have left the front of `segments`, for the kernel or for `wire`. */
void output_advance(lull_conn *conn, size_t len);

/* Whether a large send could go to the socket in its call. The queue exists. */
bool output_may_send_directly(const lull_conn *conn);

/* Offers the socket the `ahead` bytes at the front of the queue, and then the pieces. The result is
 * for output_sent_directly(), once the pieces are in the queue. */
int output_send_directly(lull_conn *conn, size_t ahead, const struct iovec *pieces, size_t count);
void output_sent_directly(lull_conn *conn, int result);

/* Gives up what is still in `segments`, and ends the connection with the error after the rest. */
void output_give_up(lull_conn *conn, int error);

#endif
