/* A UDP socket's state. Calls and completions record facts here, and udp_reconcile.c acts on them.
 */
#ifndef NET_UDP_UDP_H
#define NET_UDP_UDP_H

#include "net/udp/udp_queue.h"
#include "runtime/driver/op.h"
#include "runtime/loop/group.h"

enum udp_life { UDP_OPEN, UDP_CLOSING /* the queue is leaving */, UDP_CLOSED };

enum udp_read_state {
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
    enum op_state watch_state;
    unsigned watched; /* its poll events, unless it is idle */

    struct internal_timer back_off; /* no poll begins while it runs */

    /* udp_input.c's */
    enum udp_read_state read_state, after_cut;
    bool paused;
    bool skip_poll;         /* more has probably come, so recvmmsg() is called without a poll */
    unsigned batch_size;    /* how many messages the next read asks for */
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

/* Whether it must keep a draining runtime from being quiet. */
bool udp_is_work(const lull_udp *udp);
void udp_set_working(lull_udp *udp, bool working);

/* Work begins at once, but ends only in reconcile(), so that the runtime never looks quiet early.
 */
void udp_begin_work(lull_udp *udp);

/* Memory has run out. The socket stays ready, so to try again at once would be to spin. */
void udp_back_off(lull_udp *udp, int error);

#endif
