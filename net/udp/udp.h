/* A UDP socket's state. Calls and completions record facts here, and udp.c reconciles them. */
#ifndef NET_UDP_UDP_H
#define NET_UDP_UDP_H

#include "net/udp/udp_queue.h"
#include "runtime/loop/group.h"

enum udp_life { UDP_OPEN, UDP_CLOSING /* the queue is leaving */, UDP_CLOSED };

enum udp_intake {
    UDP_READING,
    UDP_CUTTING, /* it reads only what had arrived when shutdown began */
    UDP_NOT_READING
};

struct lull_udp {
    lull_worker *worker;
    const struct kernel *kernel;
    void *data;
    lull_udp_handler handler;      /* no limit in it is 0 for "the default" any more */
    struct listen_socket *sock;    /* NULL if it is connected */
    struct udp_original *original; /* udp_options.c's; NULL unless the socket was inherited */
    int fd, family;
    bool connected;
    bool segments;  /* the kernel has UDP_SEGMENT */
    lull_peer peer; /* of a connected socket */
    enum udp_life life;
    struct deferred deferred;

    struct op watch;
    unsigned watched; /* the events of the pending watch, if there is one */
    bool cancelled;

    struct internal_timer rest; /* no watch begins while it runs */

    /* udp_input.c's */
    enum udp_intake intake, after_cut;
    bool paused;
    bool brisk;             /* more has probably come, so the next read waits for no watch */
    unsigned appetite;      /* how many messages the next read asks for */
    struct udp_batch *held; /* read, and not yet delivered */
    size_t before_cut;      /* in the kernel's measure of its queue */

    /* udp_output.c's */
    struct run_queue queue;
    bool blocked;         /* the socket's buffer is full */
    bool refused;         /* on_writable is owed */
    size_t writable_at;   /* the cost to which the queue must fall for that */
    bool retried;         /* the first datagram has failed once */
    uint64_t progress_ns; /* when closing began, or the kernel last took anything */

    /* Closing and shutdown. */
    struct resource resource;
    struct internal_timer timer;
    enum shutdown_command command;
    bool aborted, owes_drain, working;
    bool awaiting; /* a client that has sent since it last received */
    lull_outcome outcome;

    char address[LULL_ADDRESS_MAX];
};

static inline void udp_touch(lull_udp *udp)
{
    worker_defer(udp->worker, &udp->deferred);
}

/* udp.c */

/* Hands a socket that is set up to its worker. */
void udp_adopt(lull_udp *udp);

/* A client has sent something that may get a reply. */
void udp_await_reply(lull_udp *udp);

/* Memory has run out. The socket stays ready, so to try again at once would be to spin. */
void udp_rest(lull_udp *udp, int error);

/* udp_input.c */

/* Delivers what is held or else, if the socket is being read, one batch. */
void udp_receive(lull_udp *udp);

void udp_cut_input(lull_udp *udp, enum udp_intake afterwards);

/* Discards what is held. */
void udp_drop_held(lull_udp *udp);

/* Discards what the kernel has, so that it is counted. */
void udp_drop_unread(lull_udp *udp);

/* udp_output.c */

/* Hands the kernel the queue, as far as it and a turn's allowance go. */
void udp_flush(lull_udp *udp);

/* Empties the queue, and adds its bytes to the counter. */
void udp_drop_queue(lull_udp *udp, int error, _Atomic uint64_t *counter);

#endif
