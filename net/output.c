#include "net/output.h"

#include "net/close.h"
#include "net/drain.h"
#include "net/ids.h"
#include "net/input.h"
#include "net/segments.h"

#include <lull/buf.h>

#include <errno.h>
#include <string.h>

enum {
    /* The kernel copies a send in one go, while every other connection waits. */
    MAX_SEND_BYTES = 512 << 10,
    /* A reference to a shared buffer takes this much memory itself, and is slower to send. */
    SMALLEST_SHARED = 129,
    SMALLEST_BORROWED = 1 << 10
};

enum flight { FLIGHT_NONE, FLIGHT_SENDING, FLIGHT_CANCELLING };

struct output {
    struct op op;
    lull_conn *conn;
    struct segments segments;
    /* How much may be added to the last segment with no check at all: the connection is touched,
     * open for sends, and stays below the next mark. */
    size_t room;
    size_t largest;   /* send, since the queue was last empty */
    uint64_t sent;    /* the kernel has taken this much of what the connection accepted */
    uint64_t counted; /* the worker's counter has this much of it */
    enum flight flight;
};

size_t lull_conn_queued(const lull_conn *conn)
{
    return conn->output ? conn->accepted - conn->output->sent : 0;
}

size_t output_largest(const lull_conn *conn)
{
    return conn->output ? conn->output->largest : 0;
}

uint64_t lull_conn_delivered(const lull_conn *conn)
{
    const uint64_t sent = conn->accepted - lull_conn_queued(conn);
    if (!sent || conn->fd < 0)
        return sent;
    const int unacknowledged = conn_kernel(conn)->unacknowledged(conn->fd);
    if (unacknowledged < 0)
        return 0;
    return distance(distance(conn->outlet == OUTLET_SHUT, (uint64_t)unacknowledged), sent);
}

bool lull_writable(const lull_conn *conn)
{
    return conn->outlet == OUTLET_OPEN && !conn->congested;
}

static void count_accepted(struct output *output)
{
    const lull_conn *conn = output->conn;
    counter_add(COUNTER(conn_worker(conn), bytes_accepted), conn->accepted - output->counted);
    output->counted = conn->accepted;
}

static void release(lull_conn *conn)
{
    struct output *output = conn->output;
    count_accepted(output);
    conn->output = NULL;
    block_give(&conn_worker(conn)->blocks, output, block_size(sizeof *output));
}

static void on_sent(struct op *op, const struct completion *completion)
{
    struct output *output = container_of(op, struct output, op);
    lull_conn *conn = output->conn;
    lull_worker *worker = conn_worker(conn);
    const int result = completion->result;
    output->room = 0; /* the last segment may go */
    if (likely(result > 0)) {
        output->sent += (uint64_t)result;
        counter_add(COUNTER(worker, bytes_sent), (uint64_t)result);
        segments_consume(&output->segments, &worker->blocks, (size_t)result);
    } else if (result && result != -EAGAIN && result != -EINTR && result != -ECANCELED) {
        close_abruptly(conn, result);
    }

    output->flight = FLIGHT_NONE;
    if (unlikely(output->segments.loans) && !segments_repay(&output->segments, &worker->blocks))
        close_abruptly(conn, -ENOMEM);
    const size_t queued = lull_conn_queued(conn);
    if (likely(!queued))
        release(conn);
    if (unlikely(conn->congested) && queued <= conn_handler(conn)->send_low) {
        conn->congested = false;
        input_unstall(conn, STALL_CONGESTED);
        conn_touch(conn);
    }
    if (unlikely(conn->slot != NULL))
        ids_publish_queued(conn);
    if (unlikely(queued || !conn->plain))
        conn_touch_output(conn);
}

void output_submit(lull_conn *conn)
{
    struct output *output = conn->output;
    if (!output)
        return;
    output->room = 0;
    count_accepted(output);
    if (unlikely(conn->slot != NULL))
        ids_publish_queued(conn);
    if (output->flight != FLIGHT_NONE)
        return;

    lull_worker *worker = conn_worker(conn);
    struct iovec pieces[DRIVER_MAX_PIECES];
    unsigned count = DRIVER_MAX_PIECES;
    const size_t len = segments_gather(&output->segments, pieces, &count, MAX_SEND_BYTES);
    /* A loan cannot wait for the peer; what the socket does not take at once is copied. */
    int flags = output->segments.loans ? MSG_DONTWAIT : 0;
    if (unlikely(conn->outlet == OUTLET_SEALED) && !conn->error && len < LARGE_TRANSFER)
        flags |= MSG_MORE; /* the FIN comes next, and can travel with it */
    worker->unhurried |= len >= LARGE_TRANSFER;
    output->flight = FLIGHT_SENDING;
    counter_add(COUNTER(worker, sends_submitted), 1);
    worker->driver->call->send(worker->driver, &output->op, conn->fd, pieces, count, flags);
}

void output_seal(lull_conn *conn)
{
    if (conn->outlet != OUTLET_OPEN)
        return;
    conn->outlet = OUTLET_SEALED;
    conn->owes_writable = false;
    if (conn->output)
        conn->output->room = 0;
    ids_refuse_sends(conn);
}

static struct output *open_queue(lull_conn *conn)
{
    if (conn->output)
        return conn->output;
    struct output *output = block_take(&conn_worker(conn)->blocks, block_size(sizeof *output));
    if (likely(output))
        *output = (struct output){.op.complete = on_sent,
                                  .conn = conn,
                                  .sent = conn->accepted,
                                  .counted = conn->accepted};
    conn->output = output;
    return output;
}

static void become_congested(lull_conn *conn)
{
    const lull_handler *handler = conn_handler(conn);
    conn->congested = true;
    conn->owes_writable = handler->on_writable && conn->outlet == OUTLET_OPEN;
    if (!handler->manual_backpressure && !conn->terms->dialled)
        conn->stalls |= STALL_CONGESTED;
}

/* Enters bytes that have been added to the segments. */
static void enter(lull_conn *conn, size_t len)
{
    struct output *output = conn->output;
    const lull_handler *handler = conn_handler(conn);
    conn->accepted += len;
    output->largest = max_u64(output->largest, len);
    const size_t queued = lull_conn_queued(conn);
    if (unlikely(queued > handler->send_high) && !conn->congested)
        become_congested(conn);

    const size_t next_mark =
        min_u64(conn->congested ? SIZE_MAX : handler->send_high, handler->send_limit);
    output->room = min_u64(segments_room(&output->segments), distance(queued, next_mark));
    if (unlikely(conn->terms->dialled && !drain_await_reply(conn)) || conn->outlet != OUTLET_OPEN)
        output->room = 0;
    conn_touch_output(conn);
}

static void copy_pieces(char *to, const struct iovec *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pieces[i].iov_len)
            to = mempcpy(to, pieces[i].iov_base, pieces[i].iov_len);
}

/* Input that is passed on as it came is sent from its receive buffer, if it can leave this turn. */
static struct lease *lender(const lull_conn *conn, const struct iovec *pieces, size_t count)
{
    struct lease *lease = conn->terms->set->lease;
    return count == 1 && pieces->iov_len >= SMALLEST_BORROWED && lease && conn->life == LIFE_OPEN &&
                   conn->output->flight == FLIGHT_NONE &&
                   lease_covers(lease, pieces->iov_base, pieces->iov_len)
               ? lease
               : NULL;
}

static bool add_segment(lull_conn *conn, const struct iovec *pieces, size_t count, size_t len,
                        lull_buf *buf)
{
    struct segments *segments = &conn->output->segments;
    struct blocks *blocks = &conn_worker(conn)->blocks;
    if (buf)
        return segments_share(segments, blocks, buf);
    struct lease *lease = lender(conn, pieces, count);
    if (lease)
        return segments_borrow(segments, blocks, lease, pieces->iov_base, len);
    char *to = segments_extend(segments, blocks, len);
    if (likely(to))
        copy_pieces(to, pieces, count);
    return to != NULL;
}

/* Queues one send: `buf` or, if that is NULL, the pieces. */
static bool append(lull_conn *conn, const struct iovec *pieces, size_t count, size_t len,
                   lull_buf *buf)
{
    const struct output *output = open_queue(conn);
    if (likely(output && add_segment(conn, pieces, count, len, buf))) {
        enter(conn, len);
        return true;
    }
    if (output && !output->segments.first && output->flight == FLIGHT_NONE)
        release(conn);
    return false;
}

static __attribute__((cold)) int refuse(lull_conn *conn, int error)
{
    counter_add_shared(COUNTER(conn_worker(conn), sends_refused), 1);
    if (error != -EPIPE)
        close_after_refusal(conn, error);
    return error;
}

static __attribute__((noinline)) int send_checked(lull_conn *conn, const struct iovec *pieces,
                                                  size_t count, size_t len, lull_buf *buf)
{
    if (unlikely(conn->outlet != OUTLET_OPEN))
        return refuse(conn, -EPIPE);
    if (unlikely(!len))
        return 0;
    size_t queued = lull_conn_queued(conn), largest = output_largest(conn);
    if (unlikely(conn->slot != NULL)) {
        if (conn->slot->refusal)
            return refuse(conn, conn->slot->refusal);
        queued += conn->slot->inbound_bytes;
        largest = max_u64(largest, conn->slot->largest_inbound);
    }
    if (unlikely(output_over_limit(queued, largest, conn_handler(conn)->send_limit)))
        return refuse(conn, -ENOBUFS);
    return likely(append(conn, pieces, count, len, buf)) ? 0 : refuse(conn, -ENOMEM);
}

static struct iovec piece_of(const void *data, size_t len)
{
    return (struct iovec){(void *)(uintptr_t)data, len}; // NOLINT(performance-no-int-to-ptr)
}

static __attribute__((noinline)) int send_one_checked(lull_conn *conn, const void *data, size_t len)
{
    const struct iovec piece = piece_of(data, len);
    return send_checked(conn, &piece, 1, len, NULL);
}

/* Where to put a send that needs no check, or NULL. */
static char *claim_room(lull_conn *conn, size_t len)
{
    struct output *output = conn->output;
    if (!output || len - 1 >= output->room)
        return NULL;
    char *to = output->segments.last->end;
    output->segments.last->end = to + len;
    output->room -= len;
    output->largest = max_u64(output->largest, len);
    conn->accepted += len;
    return to;
}

int lull_send(lull_conn *conn, const void *data, size_t len)
{
    char *to = claim_room(conn, len);
    if (!to)
        return send_one_checked(conn, data, len);
    memcpy(to, data, len);
    return 0;
}

int lull_sendv(lull_conn *conn, const struct iovec *pieces, size_t count)
{
    size_t len = 0;
    for (size_t i = 0; i < count; i++)
        len = capped_sum(len, pieces[i].iov_len);
    char *to = claim_room(conn, len);
    if (!to)
        return send_checked(conn, pieces, count, len, NULL);
    copy_pieces(to, pieces, count);
    return 0;
}

int lull_send_buf(lull_conn *conn, lull_buf *buf)
{
    const size_t len = lull_buf_len(buf);
    return len < SMALLEST_SHARED ? lull_send(conn, lull_buf_data(buf), len)
                                 : send_checked(conn, NULL, 0, len, buf);
}

bool output_take_over(lull_conn *conn, const void *data, size_t len, size_t largest, lull_buf *buf)
{
    const struct iovec piece = piece_of(data, len);
    largest = max_u64(largest, output_largest(conn));
    if (conn->life != LIFE_REAPING && append(conn, &piece, 1, len, buf)) {
        conn->output->largest = largest;
        return true;
    }
    conn->slot->dropped += len;
    counter_add(COUNTER(conn_worker(conn), bytes_accepted), len);
    return false;
}

bool output_cancel(lull_conn *conn)
{
    struct output *output = conn->output;
    if (output && output->flight == FLIGHT_SENDING) {
        struct driver *driver = conn_worker(conn)->driver;
        driver->call->cancel(driver, &output->op);
        output->flight = FLIGHT_CANCELLING;
    }
    return !output || output->flight == FLIGHT_NONE;
}

void output_finish(lull_conn *conn, lull_outcome *outcome)
{
    lull_worker *worker = conn_worker(conn);
    outcome->accepted = conn->accepted + (conn->slot ? conn->slot->dropped : 0);
    outcome->delivered = conn->error ? lull_conn_delivered(conn) : conn->accepted;
    if (conn->output) {
        assert(conn->output->flight == FLIGHT_NONE);
        segments_consume(&conn->output->segments, &worker->blocks, SIZE_MAX);
        release(conn);
    }
    conn->accepted = outcome->delivered; /* for lull_conn_delivered() in on_close */

    const uint64_t unconfirmed = outcome->accepted - outcome->delivered;
    counter_add(COUNTER(worker, bytes_delivered), outcome->delivered);
    counter_add(conn->cut_off ? COUNTER(worker, bytes_cut) : COUNTER(worker, bytes_abandoned),
                unconfirmed);
}
