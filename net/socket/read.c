#include "net/socket/read.h"

#include <errno.h>
#include <poll.h>

enum { EOF_REVIEW_MS = 200 };

/* A single receive and its bytes. A send may borrow those, and so keep it a turn longer. */
struct piece {
    struct op op;
    lull_conn *conn;
    struct blocks *blocks;
    size_t block;
    struct recv_buffer buffer;
    char bytes[];
};

static void begin(lull_conn *conn, enum read_phase phase)
{
    assert(conn->read.phase == READ_IDLE && conn->read.op == OP_IDLE);
    conn->read.phase = phase & 7U;
    conn->read.op = OP_ARMED;
}

/* The operation's last completion has come. `result` is above 0 if it had anything to give. */
static void finish(lull_conn *conn, int result)
{
    struct conn_set *set = conn_set(conn);

    conn->read.phase = result == 0 ? READ_ENDED : READ_IDLE;
    conn->read.op = OP_IDLE;
    conn_touch(conn);
    if (result == 0) {
        set->events->received_eof(conn);
    } else if (result == -ENOBUFS) {
        counter_add(COUNTER(set->worker, buffer_shortages), 1);
        if (conn->list == LIST_REST)
            conn_move(conn, LIST_STARVED);
    } else if (result < 0 && result != -ECANCELED && result != -EAGAIN && result != -EINTR) {
        set->events->failed(conn, result);
    }
}

static void on_stream(struct op *op, const struct completion *completion)
{
    lull_conn *conn = container_of(op, lull_conn, read_op);

    if (likely(completion->result > 0))
        conn_set(conn)->events->received(conn, completion->buffer);
    if (unlikely(!completion->more)) {
        finish(conn, completion->result);
        return;
    }
    /* On some kernels from 6.17 on, a multishot receive misses the EOF of a Unix socket if that
     * arrives together with data, and no event follows. A new receive finds it. */
    if (unlikely(conn->origin->local) && !conn->read.eof_in_doubt) {
        conn->read.eof_in_doubt = true;
        conn_wake_in(conn, EOF_REVIEW_MS);
    }
    if (unlikely(!conn->calm))
        conn_touch(conn);
}

static void on_readable(struct op *op, const struct completion *completion)
{
    lull_conn *conn = container_of(op, lull_conn, read_op);

    conn->read.readable = completion->result >= 0;
    finish(conn, conn->read.readable ? 1 : completion->result);
}

static void free_piece(struct recv_buffer *buffer)
{
    struct piece *piece = container_of(buffer, struct piece, buffer);

    block_give_uncounted(piece->blocks, piece, piece->block);
}

static void on_piece(struct op *op, const struct completion *completion)
{
    struct piece *piece = container_of(op, struct piece, op);
    lull_conn *conn = piece->conn;

    conn->read.readable = completion->result == (int)(piece->block - sizeof *piece);
    if (completion->result > 0) {
        piece->buffer.len = (unsigned)completion->result;
        conn_set(conn)->events->received(conn, &piece->buffer);
    }
    recv_buffer_unref(&piece->buffer);
    finish(conn, completion->result);
}

/* The same few blocks serve one connection after another, so they stay in the CPU's cache. */
void read_piece(lull_conn *conn, size_t block)
{
    lull_worker *worker = conn_worker(conn);
    struct piece *piece = block_take_uncounted(&worker->blocks, block);

    assert(block == block_size(block) && block > sizeof *piece);
    if (unlikely(!piece)) {
        conn_set(conn)->events->failed(conn, -ENOMEM);
        return;
    }
    *piece = (struct piece){.op.complete = on_piece,
                            .conn = conn,
                            .blocks = &worker->blocks,
                            .block = block,
                            .buffer = {.data = piece->bytes, .release = free_piece, .users = 1}};
    begin(conn, READ_PIECE);
    worker->driver->call->receive_once(worker->driver, &piece->op, conn->fd, piece->bytes,
                                       (unsigned)(block - sizeof *piece));
}

bool read_cancel(lull_conn *conn)
{
    if (conn->list == LIST_READABLE || conn->list == LIST_STARVED)
        conn_move(conn, LIST_REST);
    if (conn->read.phase != READ_PIECE) /* that one never waits */
        conn->read.op = op_cancel(conn_worker(conn)->driver, &conn->read_op, conn->read.op) & 3U;
    return conn->read.op == OP_IDLE;
}

static void start(lull_conn *conn, enum read_mode wanted)
{
    struct driver *driver = conn_worker(conn)->driver;

    conn->read.readable &= wanted == READ_IN_PIECES;
    if (conn->list == (wanted == READ_ALL ? LIST_STARVED : LIST_READABLE) && wanted != READ_NOTHING)
        return;
    read_cancel(conn);
    if (conn->read.readable) {
        conn_move(conn, LIST_READABLE);
    } else if (wanted == READ_IN_PIECES) {
        begin(conn, READ_POLLING);
        conn->read_op.complete = on_readable;
        driver->call->watch(driver, &conn->read_op, conn->fd, POLLIN);
    } else if (wanted == READ_ALL) {
        begin(conn, READ_STREAMING);
        conn->read_op.complete = on_stream;
        driver->call->receive(driver, &conn->read_op, conn->fd);
    }
}

/* A completion touches the connection, and so brings it here again. */
void read_reconcile(lull_conn *conn, enum read_mode wanted, bool woken)
{
    const bool renew = woken && conn->read.eof_in_doubt;

    conn->read.eof_in_doubt &= !woken;
    switch ((enum read_phase)conn->read.phase) {
    case READ_IDLE:
        start(conn, wanted);
        break;
    case READ_STREAMING:
        if (wanted != READ_ALL || renew)
            read_cancel(conn);
        break;
    case READ_POLLING:
        if (wanted != READ_IN_PIECES)
            read_cancel(conn);
        break;
    case READ_PIECE:
    case READ_ENDED:
        break;
    }
}
