#include "net/socket/write.h"

#include "net/queue/output.h"
#include "net/remote/holds.h"

#include <errno.h>

/* The kernel copies a send in one go, while every other connection waits. */
enum { MAX_SEND_BYTES = 512 << 10 };

static void on_sent(struct op *op, const struct completion *completion)
{
    struct output *output = container_of(op, struct output, op);
    lull_conn *conn = output->conn;
    const struct socket_events *events = conn_set(conn)->events;
    const int result = completion->result;

    if (likely(result > 0))
        events->sent(conn, (size_t)result);
    else if (result && result != -EAGAIN && result != -EINTR && result != -ECANCELED)
        events->failed(conn, result);
    output->op_state = OP_IDLE;
    output->socket_full = result == -EAGAIN;
    if (unlikely(output->segments.borrowed) && !output_copy_borrowed(conn))
        events->failed(conn, -ENOMEM);
    output_tidy(conn);
    if (unlikely(conn->output || !conn->calm))
        conn_touch_output(conn);
}

void write_submit(lull_conn *conn, const struct segments *from)
{
    struct output *output = conn->output;
    lull_worker *worker = conn_worker(conn);
    struct iovec pieces[DRIVER_MAX_PIECES];
    unsigned count = DRIVER_MAX_PIECES;
    const size_t len = segments_gather(from, pieces, &count, MAX_SEND_BYTES);
    /* A send from a receive buffer uses MSG_DONTWAIT, so that a slow peer cannot pin the buffer. */
    int flags = output->socket_full && !from->borrowed ? 0 : MSG_DONTWAIT;

    assert(len > 0 && output->op_state == OP_IDLE && conn->write.phase != WRITE_SHUT);
    if (unlikely(conn->write.phase == WRITE_SEALED) && !conn->close.error && len < LARGE_TRANSFER &&
        conn->transport->ready)
        flags |= MSG_MORE; /* the FIN comes next, and can travel with it */
    worker->skip_spin |= len >= LARGE_TRANSFER;
    conn_set(conn)->last_send = len;
    counter_add(COUNTER(worker, sends_submitted), 1);
    output->op.complete = on_sent;
    output->op_state = OP_ARMED;
    worker->driver->call->send(worker->driver, &output->op, conn->fd, pieces, count, flags);
}

int write_stop(lull_conn *conn, enum write_phase phase)
{
    const bool was_open = conn->write.phase == WRITE_OPEN;

    assert(phase == WRITE_SEALED || phase == WRITE_DROPPING);
    if (conn->write.phase < phase)
        conn->write.phase = (uint8_t)phase;
    if (conn->output)
        output_revoke_room(conn->output);
    return was_open ? holds_refuse_sends(conn) : 0;
}

int write_shut(lull_conn *conn)
{
    assert(conn->write.phase == WRITE_SEALED && output_is_empty(conn));
    if (conn_kernel(conn)->shutdown(conn->fd, SHUT_WR) == 0) {
        conn->write.phase = WRITE_SHUT;
        return 0;
    }
    const int error = conn_kernel(conn)->take_error(conn->fd);
    return error ? error : -ECONNRESET;
}

bool write_cancel(lull_conn *conn)
{
    struct output *output = conn->output;

    if (output)
        output->op_state = op_cancel(conn_worker(conn)->driver, &output->op, output->op_state);
    return !output || output->op_state == OP_IDLE;
}

static bool fin_is_acknowledged(const lull_conn *conn)
{
    struct socket_silence socket;

    return conn->close.ended_whole ||
           (conn->write.phase == WRITE_SHUT && !conn_kernel(conn)->silence(conn->fd, &socket) &&
            socket.fin_acknowledged);
}

/* gVisor refuses SIOCOUTQ. There, the proof is that the FIN which follows the data is acknowledged.
 */
uint64_t write_acknowledged(const lull_conn *conn, uint64_t sent)
{
    if (!sent || conn->origin->local)
        return sent;
    const int unacknowledged = conn_kernel(conn)->unacknowledged(conn->fd);
    if (likely(unacknowledged >= 0)) /* the count includes a FIN */
        return sat_sub(sent, sat_sub((uint64_t)unacknowledged, conn->write.phase == WRITE_SHUT));
    conn_set(conn)->counts_no_acks = true;
    return fin_is_acknowledged(conn) ? sent : 0;
}

uint64_t lull_conn_delivered(const lull_conn *conn)
{
    return conn->fd < 0 ? conn->accepted - lull_conn_queued(conn)
                        : conn->transport->ops->delivered(conn);
}

uint64_t write_progress(const lull_conn *conn)
{
    const uint64_t delivered = lull_conn_delivered(conn);

    return conn_set(conn)->counts_no_acks ? conn->accepted - lull_conn_queued(conn) : delivered;
}
