/* The floor: the least that an io_uring echo server can do. Each reply is sent straight from the
 * buffer that it was received in, with no timers, limits, accounting or orderly close. */
#include "perf/common/ring.h"
#include "perf/common/util.h"
#include "perf/servers/service.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

/* Far longer than any gap within a round, yet it frees the CPU for the next contender. */
enum { SPIN_NS = 500000 };

typedef struct piece {
    STAILQ_ENTRY(piece) next;
    unsigned sent, len;
} piece;

typedef struct connection {
    STAILQ_HEAD(, piece) output; /* the first is being sent */
    STAILQ_ENTRY(connection) next_starved;
    int fd;
    bool ended; /* no more input will come */
} connection;

static piece pieces[RING_BUFFERS]; /* one for each buffer */
static unsigned buffers_held;
static STAILQ_HEAD(, connection) starved = STAILQ_HEAD_INITIALIZER(starved);
static int listener;

static void accept_all(void)
{
    struct io_uring_sqe *sqe = ring_sqe();
    io_uring_prep_multishot_accept(sqe, listener, NULL, NULL, 0);
    ring_tag(sqe, RING_OPEN, &listener);
}

static void on_accept(const struct io_uring_cqe *cqe)
{
    if (cqe->res < 0)
        errx(1, "cannot accept: %s", strerror(-cqe->res));
    connection *conn = allocate(sizeof *conn);
    conn->fd = cqe->res;
    STAILQ_INIT(&conn->output);
    ring_recv(conn->fd, conn);
    if (!(cqe->flags & IORING_CQE_F_MORE))
        accept_all();
}

/* Call only with no send in flight. */
static void send_or_close(connection *conn)
{
    const piece *first = STAILQ_FIRST(&conn->output);
    if (first) {
        struct io_uring_sqe *sqe = ring_sqe();
        io_uring_prep_send(sqe, conn->fd, ring_buffer((unsigned)(first - pieces)) + first->sent,
                           first->len - first->sent, MSG_NOSIGNAL);
        ring_tag(sqe, RING_SEND, conn);
    } else if (conn->ended) {
        close(conn->fd);
        free(conn);
    }
}

static void on_recv(connection *conn, const struct io_uring_cqe *cqe)
{
    bool sending = !STAILQ_EMPTY(&conn->output);
    if (cqe->res > 0) {
        piece *received = &pieces[cqe->flags >> IORING_CQE_BUFFER_SHIFT];
        *received = (piece){.len = (unsigned)cqe->res};
        STAILQ_INSERT_TAIL(&conn->output, received, next);
        buffers_held++;
        if (!(cqe->flags & IORING_CQE_F_MORE))
            ring_recv(conn->fd, conn);
    } else if (cqe->res == -ENOBUFS) {
        ring_add_buffer();
        STAILQ_INSERT_TAIL(&starved, conn, next_starved);
    } else {
        conn->ended = true;
    }
    if (!sending)
        send_or_close(conn);
}

static void on_send(connection *conn, int result)
{
    piece *first = STAILQ_FIRST(&conn->output);
    if (result < 0 || (first->sent += (unsigned)result) == first->len) {
        STAILQ_REMOVE_HEAD(&conn->output, next);
        ring_recycle((unsigned)(first - pieces));
        buffers_held--;
    }
    send_or_close(conn);
}

static void on_completion(ring_op op, void *owner, const struct io_uring_cqe *cqe)
{
    if (op == RING_RECV)
        on_recv(owner, cqe);
    else if (op == RING_SEND)
        on_send(owner, cqe->res);
    else
        on_accept(cqe);
}

static void feed_starved(void)
{
    unsigned spare = ring_buffer_count() - buffers_held;
    for (; spare && !STAILQ_EMPTY(&starved); spare--) {
        connection *conn = STAILQ_FIRST(&starved);
        STAILQ_REMOVE_HEAD(&starved, next_starved);
        ring_recv(conn->fd, conn);
    }
}

int main(int argc, char **argv)
{
    service_init(argc, argv, "a bare io_uring loop on", "liburing");
    if (service.protocol != SERVE_ECHO)
        errx(2, "the floor only echoes");
    ring_init();
    listener = service_listen();
    accept_all();
    uint64_t spin_until_ns = 0;
    for (;;) {
        feed_starved();
        uint64_t now_ns = service.spin ? monotonic_ns() : 0;
        bool wait = now_ns >= spin_until_ns && STAILQ_EMPTY(&starved);
        ring_enter(wait);
        if (ring_reap(on_completion) && service.spin)
            spin_until_ns = now_ns + SPIN_NS;
    }
}
