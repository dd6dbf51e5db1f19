#include "net/socket/liveness.h"

#include "net/address/socket_options.h"
#include "net/conn/close.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#define UNREAD_LOOK_NS LULL_MS(500)

struct liveness {
    struct internal_timer alarm;
    lull_conn *conn;
    uint64_t hung_up_ns; /* when a Unix peer was first seen to have closed, or 0 */
};

static uint64_t keepalive_ns(const lull_conn *conn)
{
    return options_keepalive_ns(conn_handler(conn));
}

static bool is_probed(const lull_conn *conn)
{
    return keepalive_ns(conn) && !conn->terms->local;
}

static bool is_unread(const lull_conn *conn)
{
    return conn->armed == ARMED_NOT || conn->armed == ARMED_CANCELLING;
}

void liveness_stop(lull_conn *conn)
{
    if (!conn->liveness)
        return;
    internal_timer_stop(conn_worker(conn), &conn->liveness->alarm);
    mem_free(conn->liveness);
    conn->liveness = NULL;
}

/* A Unix peer's close reads as a half-close. It gets the time that a TCP peer's would. */
static void look_for_failure(lull_conn *conn, uint64_t now_ns)
{
    struct liveness *liveness = conn->liveness;
    const int failure = conn_kernel(conn)->failure(conn->fd);
    const int error = failure & POLLERR ? conn_kernel(conn)->take_error(conn->fd) : 0;

    if (error) {
        close_on_socket_error(conn, error);
    } else if (failure & POLLHUP && conn->terms->local && conn->input_over && keepalive_ns(conn)) {
        liveness->hung_up_ns = liveness->hung_up_ns ? liveness->hung_up_ns : now_ns;
        if (now_ns - liveness->hung_up_ns >= keepalive_ns(conn))
            close_abruptly(conn, -EPIPE);
    }
}

/* TCP_USER_TIMEOUT would also end a live peer that only reads nothing. That one answers the probes
 * of its window. True while output is outstanding. */
static bool look_for_silence(lull_conn *conn)
{
    const struct kernel *kernel = conn_kernel(conn);
    struct socket_silence socket;

    if (!conn->output && kernel->unacknowledged(conn->fd) <= 0)
        return false;
    if (kernel->silence(conn->fd, &socket) == 0 && socket.unanswered &&
        LULL_MS(socket.acknowledged_ms) >= 2 * keepalive_ns(conn)) {
        conn_explain(conn, "the peer has not responded for %" PRIu32 " ms", socket.acknowledged_ms);
        close_abruptly(conn, -ETIMEDOUT);
    }
    return true;
}

static void look_within(lull_conn *conn, uint64_t delay_ns);

static void on_alarm(struct internal_timer *alarm)
{
    lull_conn *conn = container_of(alarm, struct liveness, alarm)->conn;

    if (conn->life == LIFE_OPEN && is_unread(conn))
        look_for_failure(conn, conn_worker(conn)->now());
    const bool outstanding = conn->life == LIFE_OPEN && is_probed(conn) && look_for_silence(conn);
    if (conn->life != LIFE_OPEN || (!outstanding && !is_unread(conn)))
        liveness_stop(conn); /* the closing steps have times of their own */
    else
        look_within(conn, is_unread(conn) ? UNREAD_LOOK_NS : keepalive_ns(conn) / KEEPALIVE_PROBES);
}

static void look_within(lull_conn *conn, uint64_t delay_ns)
{
    lull_worker *worker = conn_worker(conn);
    const uint64_t due_ns = worker->io_began_ns + delay_ns;

    if (!conn->liveness) {
        if (!(conn->liveness = mem_alloc(sizeof *conn->liveness)))
            return; /* the next event on the connection tries again */
        *conn->liveness = (struct liveness){.alarm.fire = on_alarm, .conn = conn};
    }
    struct internal_timer *alarm = &conn->liveness->alarm;
    if (!wheel_started(&alarm->node) || due_ns < alarm->node.due_ns)
        internal_timer_start(worker, alarm, due_ns);
}

void liveness_begin(lull_conn *conn)
{
    if (is_probed(conn) && conn->life == LIFE_OPEN)
        look_within(conn, keepalive_ns(conn) / KEEPALIVE_PROBES);
}

void liveness_watch_unread(lull_conn *conn)
{
    look_within(conn, UNREAD_LOOK_NS);
}
