#include "net/conn/pace.h"

#include "net/memory/throttle.h"
#include "net/stream/pause.h"

/* A receive of this size makes a bulk reader. Below it, the driver's own receiving is the cheaper.
 */
enum { BULK_BYTES = 48 << 10, STILL_BULK_BYTES = 12 << 10 };
#define BULK_REVIEW_NS LULL_MS(200)

/* Large pieces are cheaper, and small ones keep a turn short for clients that send little. */
enum { BUFFERS_PER_PIECE = 8, SMALL_PIECE = 16 << 10, TINY_PIECE = 8 << 10 };
enum { BULK_PIECES = 4, MOST_PIECES = 64, LIGHT_INPUT_TURNS = 64 };
#define LIGHT_INPUT_NS LULL_MS(5)

/* A worker that holds this much is crowded. Its bulk readers then get small pieces, and none while
 * the replies to the last are queued, unless the peer has not taken those for a long time. */
enum { CROWDED_BYTES = 2 << 20, VERY_CROWDED_BYTES = 8 << 20, LONGEST_BACKLOG_MS = 5000 };

static bool has_light_input(const struct conn_set *set)
{
    return set->light.turns_left || set->worker->io_began_ns - set->light.last_ns <= LIGHT_INPUT_NS;
}

static bool holds_more_than(const lull_conn *conn, size_t bytes)
{
    return blocks_held(conn_blocks(conn)) > bytes && pause_follows_output(conn) &&
           conn_command(conn) == COMMAND_SERVE;
}

static bool is_backlogged(const lull_conn *conn)
{
    return conn->bulk && conn->output && holds_more_than(conn, CROWDED_BYTES) &&
           set_now_ms(conn_set(conn)) - conn->heard_ms < LONGEST_BACKLOG_MS;
}

void pace_note_receive(lull_conn *conn, size_t len)
{
    struct conn_set *set = conn_set(conn);
    const size_t mark = conn->bulk ? STILL_BULK_BYTES : BULK_BYTES;

    set->worker->skip_spin |= len >= LARGE_TRANSFER;
    if (unlikely(conn->read.readable ||
                 len >= min_u64(mark, conn_settings(conn)->recv_buffer_size))) {
        conn->bulk = conn->bulk_lately = true;
        if (!conn->output && !conn_is_dialled(conn))
            conn->heard_ms = set_turn_ms(set);
        conn_touch(conn);
    } else if (likely(!conn->bulk)) {
        set->light =
            (struct light_input){set->worker->io_began_ns, LIGHT_INPUT_TURNS, set->light.count + 1};
    }
}

enum read_mode pace_read_mode(lull_conn *conn, bool woken)
{
    const bool kept = !(conn->pauses & PAUSE_ENDED);

    if (conn->bulk && woken) {
        conn->bulk = conn->bulk_lately || is_backlogged(conn);
        conn->bulk_lately = false;
    }
    if (conn->bulk)
        conn_wake_at(conn, conn_worker(conn)->io_began_ns + BULK_REVIEW_NS);
    if (conn_peer_ended(conn) || conn->close.phase == CLOSE_RESTING)
        return READ_NOTHING;
    if (kept &&
        ((conn->inbuf && conn->pauses) || conn->pauses & PAUSE_MEMORY || is_backlogged(conn)))
        return READ_NOTHING;
    /* A few bytes of a handshake take far more memory, so those are always read piece by piece. */
    const bool rationed = kept && (throttle_is_on(conn) || !conn->transport->ready);
    return conn->bulk || rationed ? READ_IN_PIECES : READ_ALL;
}

static size_t piece_size(const lull_conn *conn)
{
    const size_t whole = conn_settings(conn)->recv_buffer_size * BUFFERS_PER_PIECE;

    if (!conn->inbuf && holds_more_than(conn, VERY_CROWDED_BYTES))
        return min_u64(whole, TINY_PIECE);
    const bool small = !conn->bulk || has_light_input(conn_set(conn)) ||
                       (!conn->inbuf && holds_more_than(conn, CROWDED_BYTES));
    return small ? min_u64(whole, SMALL_PIECE) : whole;
}

/* No more are armed at a time than there are buffers, or most would only fail again. Among bulk
 * readers each is taken for one, or it might be the next to use up all the buffers. */
static void feed_the_starved(struct conn_set *set)
{
    lull_conn *conn;

    for (unsigned left = set->worker->runtime->config.recv_buffers;
         left && (conn = conn_take_first(set, LIST_STARVED)); left--) {
        conn->bulk |= holds_more_than(conn, CROWDED_BYTES) && !has_light_input(set);
        const enum read_mode mode = pace_read_mode(conn, false);
        read_reconcile(conn, mode, false);
        if (mode != READ_ALL)
            conn_touch(conn);
    }
}

/* Beside light clients, all bulk readers together get one piece a turn, or as many as there were
 * light inputs, so that neither kind can crowd out the other. On their own they get a few small
 * pieces or one large one, so that timers and newcomers do not wait for all, and so that each large
 * piece is judged by what the last has left queued. */
static void read_pieces(struct conn_set *set)
{
    uint64_t bulk_left = has_light_input(set) ? max_u64(set->light.count, 1) : BULK_PIECES;
    lull_conn *conn;

    for (unsigned left = MOST_PIECES;
         left && bulk_left && (conn = conn_take_first(set, LIST_READABLE));) {
        const size_t size = throttle_allow_read(conn, piece_size(conn));
        if (!size)
            continue;
        read_piece(conn, block_size(size));
        left--;
        bulk_left = size > SMALL_PIECE ? 0 : bulk_left - conn->bulk;
    }
}

void pace_start_reads(struct conn_set *set)
{
    feed_the_starved(set);
    read_pieces(set);
    set->light.count = 0;
    set->light.turns_left -= set->light.turns_left > 0;
    if (!list_empty(&set->lists[LIST_STARVED]) || !list_empty(&set->lists[LIST_READABLE]))
        worker_defer(set->worker, &set->end_of_turn);
}
