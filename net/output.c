#include "net/output.h"

#include "net/close.h"
#include "net/file.h"
#include "net/ids.h"
#include "net/input.h"
#include "net/liveness.h"
#include "net/queue.h"
#include "net/secure.h"
#include "net/throttle.h"
#include "net/timeout.h"

#include <errno.h>

/* What a queued file counts for, since each takes a descriptor. */
enum { FILE_WEIGHT = 64 << 10 };

enum { MAX_DIRECT_PIECES = 64 };

size_t lull_conn_queued(const lull_conn *conn)
{
    return conn->output ? conn->accepted - conn->output->sent : 0;
}

size_t output_weight(const lull_conn *conn)
{
    const struct output *output = conn->output;
    return output ? lull_conn_queued(conn) - output->on_disk +
                        (size_t)output->segments.files * FILE_WEIGHT
                  : 0;
}

size_t output_memory(const lull_conn *conn)
{
    const struct output *output = conn->output;
    return output ? mem_footprint(block_size(sizeof *output)) + segments_memory(&output->segments) +
                        segments_memory(&output->wire)
                  : 0;
}

size_t output_largest(const lull_conn *conn)
{
    return conn->output ? conn->output->largest : 0;
}

static bool fin_is_acknowledged(const lull_conn *conn)
{
    struct socket_silence socket;

    return conn->ended_whole ||
           (conn->outlet == OUTLET_SHUT && !conn_kernel(conn)->silence(conn->fd, &socket) &&
            socket.fin_acknowledged);
}

/* gVisor refuses SIOCOUTQ. There, the proof is that the FIN which follows the data is acknowledged.
 */
uint64_t output_acknowledged(const lull_conn *conn, uint64_t sent)
{
    if (!sent || conn->terms->local)
        return sent;
    const int unacknowledged = conn_kernel(conn)->unacknowledged(conn->fd);
    if (unacknowledged < 0)
        return fin_is_acknowledged(conn) ? sent : 0;
    return distance(distance(conn->outlet == OUTLET_SHUT, (uint64_t)unacknowledged), sent);
}

bool output_is_measurable(const lull_conn *conn)
{
    return conn->fd < 0 || conn->terms->local || conn_kernel(conn)->unacknowledged(conn->fd) >= 0;
}

uint64_t lull_conn_delivered(const lull_conn *conn)
{
    const uint64_t sent = conn->accepted - lull_conn_queued(conn);
    if (conn->fd < 0)
        return sent;
    return conn_secure(conn) ? secure_delivered(conn) : output_acknowledged(conn, sent);
}

uint64_t output_progress(const lull_conn *conn)
{
    const uint64_t delivered = lull_conn_delivered(conn);

    return delivered || output_is_measurable(conn) ? delivered
                                                   : conn->accepted - lull_conn_queued(conn);
}

static void count_accepted(struct output *output)
{
    const lull_conn *conn = output->conn;
    counter_add(COUNTER(conn_worker(conn), bytes_accepted), conn->accepted - output->counted);
    output->counted = conn->accepted;
}

void output_tidy(lull_conn *conn)
{
    struct output *output = conn->output;
    if (!output || output->segments.first || output->wire.first || output->flight != FLIGHT_NONE)
        return;
    count_accepted(output);
    conn->output = NULL;
    block_give(&conn_worker(conn)->blocks, output, block_size(sizeof *output));
}

void output_advance(lull_conn *conn, size_t len)
{
    struct output *output = conn->output;
    lull_worker *worker = conn_worker(conn);
    output_revoke_room(output); /* the last segment may go */
    output->sent += len;
    counter_add(COUNTER(worker, bytes_sent), len);
    segments_consume(&output->segments, &worker->blocks, len);
    if (unlikely(conn->congested) &&
        lull_conn_queued(conn) <= throttle_size(conn, conn_handler(conn)->send_low)) {
        conn->congested = false;
        input_unstall(conn, STALL_CONGESTED);
        conn_touch(conn);
    }
    if (unlikely(conn_slot(conn) != NULL))
        ids_publish_queued(conn);
}

static void enter_result(lull_conn *conn, int result)
{
    if (likely(result > 0 && !conn_secure(conn)))
        output_advance(conn, (size_t)result);
    else if (result > 0)
        secure_sent(conn, (size_t)result);
    else if (result && result != -EAGAIN && result != -EINTR && result != -ECANCELED)
        close_on_socket_error(conn, result);
}

static void on_sent(struct op *op, const struct completion *completion)
{
    struct output *output = container_of(op, struct output, op);
    lull_conn *conn = output->conn;
    const int result = completion->result;
    enter_result(conn, result);
    output->flight = FLIGHT_NONE;
    output->socket_full = result == -EAGAIN;
    if (unlikely(output->segments.loans)) {
        output_revoke_room(output);
        if (!segments_repay(&output->segments, &conn_worker(conn)->blocks))
            close_abruptly(conn, -ENOMEM);
    }
    output_tidy(conn);
    if (unlikely(conn->output || !conn->plain))
        conn_touch_output(conn);
}

struct output *output_open(lull_conn *conn)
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

static void start_send(lull_conn *conn, const struct segments *from)
{
    struct output *output = conn->output;
    lull_worker *worker = conn_worker(conn);
    struct iovec pieces[DRIVER_MAX_PIECES];
    unsigned count = DRIVER_MAX_PIECES;
    const size_t len = segments_gather(from, pieces, &count, MAX_SEND_BYTES);
    /* A loan cannot wait for the peer; what the socket does not take at once is copied. */
    int flags = output->socket_full && !from->loans ? 0 : MSG_DONTWAIT;
    if (unlikely(conn->outlet == OUTLET_SEALED) && !conn->error && len < LARGE_TRANSFER &&
        !(conn->stalls & STALL_HANDSHAKE))
        flags |= MSG_MORE; /* the FIN comes next, and can travel with it */
    worker->unhurried |= len >= LARGE_TRANSFER;
    conn->terms->set->last_send = len;
    output->flight = FLIGHT_SENDING;
    liveness_watch_output(conn);
    counter_add(COUNTER(worker, sends_submitted), 1);
    worker->driver->call->send(worker->driver, &output->op, conn->fd, pieces, count, flags);
}

/* Only once a turn, or a program that sends while it is writable would never return to a peer that
 * keeps up. Only copies may be ahead, since a shared buffer's release is the program's code. */
bool output_may_send_directly(const lull_conn *conn)
{
    const struct output *output = conn->output;
    const struct segment *ahead = output->segments.first;
    return conn->life == LIFE_OPEN && !conn->sent_directly && !conn_secure(conn) &&
           output->flight == FLIGHT_NONE && !output->socket_full &&
           (!ahead || (!ahead->next && ahead->kind == SEGMENT_COPY));
}

int output_send_directly(lull_conn *conn, size_t ahead, const struct iovec *pieces, size_t count)
{
    struct iovec all[MAX_DIRECT_PIECES];
    unsigned used = 0;
    if (ahead)
        all[used++] = piece_of(conn->output->segments.first->start, ahead);
    for (size_t i = 0; i < count && used < MAX_DIRECT_PIECES; i++)
        all[used++] = pieces[i];
    conn->sent_directly = conn_worker(conn)->unhurried = true;
    counter_add(COUNTER(conn_worker(conn), sends_submitted), 1);
    if (conn->extras)
        timeouts_sending(conn);
    liveness_watch_output(conn);
    return conn_kernel(conn)->send(conn->fd, all, used, 0);
}

void output_sent_directly(lull_conn *conn, int result)
{
    count_accepted(conn->output); /* or more would count as sent than as accepted */
    enter_result(conn, result);
    output_tidy(conn);
}

/* The chain to send from, or NULL if nothing is ready. */
static __attribute__((noinline)) const struct segments *prepare(lull_conn *conn)
{
    struct output *output = conn->output;
    if (conn_slot(conn))
        ids_publish_queued(conn);
    if (output->flight != FLIGHT_NONE)
        return NULL;
    if (output->segments.files && !output->wire.first)
        file_read_ahead(conn);
    if (conn_secure(conn) && output->flight == FLIGHT_NONE && !output->wire.first)
        secure_encrypt(conn);

    const struct segments *from = conn_secure(conn) ? &output->wire : &output->segments;
    if (!from->first || output->flight != FLIGHT_NONE || conn->life == LIFE_REAPING) {
        output_tidy(conn);
        return NULL;
    }
    timeouts_sending(conn);
    return from;
}

void output_submit(lull_conn *conn)
{
    struct output *output = conn->output;
    conn->sent_directly = false;
    if (!output)
        return;
    output_revoke_room(output);
    count_accepted(output);
    const struct segments *from = unlikely(conn->extras)          ? prepare(conn)
                                  : output->flight == FLIGHT_NONE ? &output->segments
                                                                  : NULL;
    if (from)
        start_send(conn, from);
}

void output_seal(lull_conn *conn)
{
    if (conn->outlet != OUTLET_OPEN)
        return;
    conn->outlet = OUTLET_SEALED;
    conn->owes_writable = false;
    if (conn->output)
        output_revoke_room(conn->output);
    ids_refuse_sends(conn);
}

/* Empties `segments`, and returns how many accepted bytes were in it. */
static uint64_t drop_unsent(lull_conn *conn)
{
    struct output *output = conn->output;
    if (!output)
        return 0;
    const uint64_t unsent = lull_conn_queued(conn);
    count_accepted(output);
    counter_add(COUNTER(conn_worker(conn), bytes_dropped), unsent);
    conn->accepted = output->counted = output->sent;
    output->on_disk = 0;
    segments_clear(&output->segments, &conn_worker(conn)->blocks);
    return unsent;
}

void output_give_up(lull_conn *conn, int error)
{
    close_after_refusal(conn, error);
    conn->extras->given_up = true;
    file_abandon_read(conn);
    conn->extras->dropped += drop_unsent(conn);
}

bool output_cancel(lull_conn *conn)
{
    struct output *output = conn->output;
    file_abandon_read(conn);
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
    outcome->accepted = conn->accepted + (conn->extras ? conn->extras->dropped : 0);
    outcome->delivered = conn->error ? lull_conn_delivered(conn) : conn->accepted;
    if (conn->output) {
        assert(conn->output->flight == FLIGHT_NONE);
        drop_unsent(conn);
        segments_clear(&conn->output->wire, &worker->blocks);
        output_tidy(conn);
    }
    conn->accepted = outcome->delivered; /* for lull_conn_delivered() in on_close */

    const uint64_t unconfirmed = outcome->accepted - outcome->delivered;
    counter_add(COUNTER(worker, bytes_delivered), outcome->delivered);
    counter_add(conn->cut_off ? COUNTER(worker, bytes_cut) : COUNTER(worker, bytes_abandoned),
                unconfirmed);
}
