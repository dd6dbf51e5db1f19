#include "net/receive.h"

#include "net/close.h"
#include "net/input.h"
#include "net/liveness.h"
#include "net/secure.h"
#include "net/throttle.h"
#include "net/timeout.h"

#include <errno.h>
#include <poll.h>

enum { EOF_REVIEW_MS = 200, FLOOD_REVIEW_MS = 200, BUFFERS_PER_PIECE = 8 };

/* In one receive. Below this, the driver's own receiving is the cheaper. */
enum { FLOOD_BYTES = 48 << 10 };

/* What a flood is read in beside light clients, and so the least that keeps it a flood. */
enum { SMALL_PIECE = 16 << 10 };

/* A worker that holds this much is crowded. Its floods are then read in small pieces, and not while
 * the replies to the last piece are queued, unless the peer has not taken those for a long time. */
enum { CROWDED_BYTES = 2 << 20, LONGEST_BACKLOG_MS = 5000 };

/* A copy of either fills a block. */
enum { CROWDED_PIECE = (16 << 10) - 128, TINY_PIECE = (8 << 10) - 128 };

static bool is_crowded(const lull_conn *conn)
{
    return blocks_held(&conn_worker(conn)->blocks) > CROWDED_BYTES &&
           input_waits_for_output(conn) && conn->terms->set->order.verb == VERB_SERVE;
}

static bool is_backlogged(const lull_conn *conn)
{
    return conn->flooding && conn->output && is_crowded(conn) &&
           conn_set_now_ms(conn->terms->set) - conn->waiting_since_ms < LONGEST_BACKLOG_MS;
}

static void on_no_data(lull_conn *conn, int result)
{
    if (result == 0) {
        conn->peer_ended = true;
        if (conn_secure(conn))
            secure_eof(conn);
    } else if (result == -ENOBUFS) {
        counter_add(COUNTER(conn_worker(conn), buffer_shortages), 1);
        /* Among floods it is taken for one, or it might be the next to use up all the buffers. */
        conn->flooding |= is_crowded(conn) && !conn_set_has_light_input(conn->terms->set);
        if (!conn->dirty)
            conn_set_enqueue(conn->terms->set, &conn->terms->set->hungry, &conn->queued);
        conn->dirty = true;
    } else if (result != -ECANCELED && result != -EAGAIN && result != -EINTR) {
        close_on_socket_error(conn, result);
    }
}

/* A receive that goes on by itself takes dozens of buffers from a fast sender before anyone else
 * has a turn. Such a sender is read one piece a turn instead, until it lets up. */
static void note_input(lull_conn *conn, size_t len)
{
    conn_worker(conn)->unhurried |= len >= LARGE_TRANSFER;
    const size_t mark = conn->readable ? 0 : conn->flooding ? SMALL_PIECE : FLOOD_BYTES;
    if (unlikely(len >= min_u64(mark, conn_config(conn)->recv_buffer_size))) {
        conn->flooding = conn->flooded_lately = true;
        if (!conn->output && !conn->terms->dialled)
            conn->waiting_since_ms = (uint32_t)(conn_worker(conn)->io_began_ns / LULL_MS(1));
    } else if (likely(!conn->flooding)) {
        conn_set_note_light_input(conn->terms->set);
    }
    if (unlikely(conn->extras))
        timeouts_heard(conn);
}

/* On some kernels from 6.17 on, a ring's receive misses the EOF of a Unix socket if that arrives
 * together with data, and no event follows. A new receive finds it. */
static void doubt_eof(lull_conn *conn)
{
    conn->eof_in_doubt = true;
    conn_set_look_in(conn->terms->set, conn, EOF_REVIEW_MS);
}

static void hand_on(lull_conn *conn, const char *data, size_t len)
{
    note_input(conn, len);
    (conn_secure(conn) ? secure_receive : input_take)(conn, data, len);
}

static void on_receive(struct op *op, const struct completion *completion)
{
    lull_conn *conn = container_of(op, lull_conn, op);
    if (likely(completion->result > 0)) {
        struct conn_set *set = conn->terms->set;
        if (unlikely(conn->terms->local) && completion->more && !conn->eof_in_doubt)
            doubt_eof(conn);
        set->lease = completion->lease;
        hand_on(conn, completion->lease->data, completion->lease->len);
        set->lease = NULL;
    } else {
        on_no_data(conn, completion->result);
    }
    if (likely(completion->more && !conn->flooding && conn->plain))
        return;
    if (!completion->more)
        conn->armed = ARMED_NOT;
    conn_touch(conn);
}

static void review_flooding(lull_conn *conn, bool look_due)
{
    if (look_due) {
        conn->flooding = conn->flooded_lately || is_backlogged(conn);
        conn->flooded_lately = false;
    }
    if (conn->flooding && !conn->watched)
        conn_set_look_in(conn->terms->set, conn, FLOOD_REVIEW_MS);
}

/* Large pieces are cheaper, and small ones keep a turn short for clients that send little. */
static unsigned piece_size(const lull_conn *conn)
{
    const size_t whole = conn_config(conn)->recv_buffer_size * BUFFERS_PER_PIECE;
    const size_t held = blocks_held(&conn_worker(conn)->blocks);

    if (!conn->stash && is_crowded(conn))
        return (unsigned)min_u64(whole,
                                 held > (size_t)4 * CROWDED_BYTES ? TINY_PIECE : CROWDED_PIECE);
    return (unsigned)(conn_set_has_light_input(conn->terms->set) ? min_u64(whole, SMALL_PIECE)
                                                                 : whole);
}

/* The rest of a message that is longer than a receive buffer is read straight to its place. */
static bool reads_into_stash(const lull_conn *conn)
{
    return conn->starved && !conn->stalls && !conn_secure(conn) &&
           stash_len(conn->stash) >= conn_config(conn)->recv_buffer_size;
}

static size_t read_some(lull_conn *conn, char *to, unsigned most)
{
    const int result = conn_kernel(conn)->receive(conn->fd, to, most);
    conn->readable = result == (int)most;
    if (result > 0)
        return (size_t)result;
    on_no_data(conn, result);
    return 0;
}

static void read_into_stash(lull_conn *conn, unsigned most)
{
    /* Without a length to go by, the last message is the best guess. */
    if (!conn->stash->expected && conn->extras)
        conn->stash->expected = conn->extras->long_message + conn->extras->long_message / 4;
    if (!stash_make_room(&conn->stash, &conn_worker(conn)->blocks, 1)) {
        close_with_error(conn, -ENOMEM);
        return;
    }
    const size_t len =
        read_some(conn, stash_end(conn->stash), (unsigned)min_u64(stash_room(conn->stash), most));
    if (!len)
        return;
    note_input(conn, len);
    input_take_stashed(conn, len);
}

/* A stalled connection is read until something arrives that it cannot take. So a pause that ends
 * in time costs no call to the kernel, and a reset is still noticed. */
static enum armed wanted_now(const lull_conn *conn)
{
    const bool kept = !(conn->stalls & STALL_ENDED);

    if (conn->peer_ended || conn->resting ||
        (kept && (conn->stash ? conn->stalls : conn->stalls & STALL_MEMORY)) ||
        (kept && is_backlogged(conn)))
        return ARMED_NOT;
    /* A few bytes of a handshake take far more memory, so those are always read one by one. */
    const bool rationed = kept && (throttle_is_on(conn) || conn->stalls & STALL_HANDSHAKE);
    return conn->flooding || rationed ? ARMED_WATCH : ARMED_STREAM;
}

/* The same block serves one fast sender after another, so it stays in the CPU's cache. */
static void read_piece(lull_conn *conn, unsigned most)
{
    struct blocks *blocks = &conn_worker(conn)->blocks;

    char *piece = block_take_uncounted(blocks, block_size(most));
    if (unlikely(!piece)) {
        conn->flooding = false; /* the driver's buffers are there already */
        if (wanted_now(conn) == ARMED_WATCH)
            close_abruptly(conn, -ENOMEM);
        return;
    }
    const size_t len = read_some(conn, piece, most);
    if (len)
        hand_on(conn, piece, len);
    block_give_uncounted(blocks, piece, block_size(most));
}

static void on_readable(struct op *op, const struct completion *completion)
{
    lull_conn *conn = container_of(op, lull_conn, op);
    if (completion->result < 0)
        on_no_data(conn, completion->result);
    conn->readable = completion->result >= 0;
    conn->armed = ARMED_NOT;
    conn_touch(conn);
}

void receive_piece(lull_conn *conn)
{
    const bool due = wanted_now(conn) == ARMED_WATCH && conn->life != LIFE_REAPING;
    const unsigned most = due ? (unsigned)throttle_allow_read(conn, piece_size(conn)) : 0;

    if (!most)
        conn->readable = false;
    else if (reads_into_stash(conn))
        read_into_stash(conn, most);
    else
        read_piece(conn, (unsigned)throttle_size(conn, most));
    if (conn->has_turn && most && !conn->stash && !secure_holds_input(conn))
        throttle_end_turn(conn);
}

void receive_arm(lull_conn *conn, bool look_due)
{
    if (conn->flooding)
        review_flooding(conn, look_due);
    if (look_due && conn->eof_in_doubt) {
        conn->eof_in_doubt = false;
        conn_disarm(conn);
    }
    const enum armed wanted = wanted_now(conn);
    if (wanted == ARMED_NOT && conn->life == LIFE_OPEN)
        liveness_watch_unread(conn);
    conn->readable &= wanted == ARMED_WATCH;
    if (conn->armed == wanted || conn->readable)
        return;
    if (conn->armed != ARMED_NOT) {
        conn_disarm(conn);
        return;
    }
    struct driver *driver = conn_worker(conn)->driver;
    conn->op.complete = wanted == ARMED_WATCH ? on_readable : on_receive;
    conn->armed = (uint8_t)wanted;
    if (wanted == ARMED_WATCH)
        driver->call->watch(driver, &conn->op, conn->fd, POLLIN);
    else
        driver->call->receive(driver, &conn->op, conn->fd);
}
