#include "net/socket/liveness.h"

#include "net/address/socket_options.h"
#include "net/socket/close.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

enum { UNREAD_POLL_MS = 500 };

static uint64_t keepalive_ns(const lull_conn *conn)
{
    return options_keepalive_ns(conn_handler(conn));
}

void liveness_begin_probing(lull_conn *conn)
{
    conn->probed = true;
    if (keepalive_ns(conn) && !conn->origin->local)
        conn_wake_at(conn, conn_worker(conn)->io_began_ns + keepalive_ns(conn) / KEEPALIVE_PROBES);
}

/* A Unix peer's close reads as a half-close. It gets the time that a TCP peer's would. */
static void check_for_error(lull_conn *conn)
{
    const int failure = conn_kernel(conn)->failure(conn->fd);
    const int error = failure & POLLERR ? conn_kernel(conn)->take_error(conn->fd) : 0;

    if (error)
        close_on_socket_error(conn, error);
    else if (failure & POLLHUP && conn->origin->local && conn->input.over && keepalive_ns(conn) &&
             conn_has_waited(conn, conn->heard_ms, keepalive_ns(conn)))
        close_now(conn, -EPIPE);
}

void liveness_watch_unread(lull_conn *conn, bool woken)
{
    if (!conn_is_open(conn)) /* the closing steps have times of their own */
        return;
    conn_wake_in(conn, UNREAD_POLL_MS);
    if (woken)
        check_for_error(conn);
}

/* TCP_USER_TIMEOUT would also end a live peer that only reads nothing. That one answers the probes
 * of its window. */
void liveness_check(lull_conn *conn)
{
    const struct kernel *kernel = conn_kernel(conn);
    struct socket_silence socket;

    if (!conn_is_open(conn) || !conn->probed || !keepalive_ns(conn) || conn->origin->local)
        return;
    conn->probed = false;
    if (!conn->output && kernel->unacknowledged(conn->fd) <= 0)
        return;
    liveness_begin_probing(conn);
    if (kernel->silence(conn->fd, &socket) == 0 && socket.unanswered &&
        LULL_MS(socket.acknowledged_ms) >= 2 * keepalive_ns(conn)) {
        conn_explain(conn, "the peer has not responded for %" PRIu32 " ms", socket.acknowledged_ms);
        close_now(conn, -ETIMEDOUT);
    }
}
