#include "net/stream/send.h"

#include "net/conn/callback.h"
#include "net/memory/throttle.h"
#include "net/queue/file.h"
#include "net/queue/output.h"
#include "net/remote/holds.h"
#include "net/socket/close.h"
#include "net/stream/answer.h"
#include "net/stream/drain.h"
#include "net/stream/pause.h"

#include <lull/buf.h>

#include <errno.h>
#include <string.h>

enum { SMALLEST_BORROWED = 1 << 10 };

bool lull_writable(const lull_conn *conn)
{
    return conn->write.phase == WRITE_OPEN && !conn->congested;
}

static void become_congested(lull_conn *conn)
{
    conn->congested = true;
    conn->owes_writable = conn_handler(conn)->on_writable != NULL;
    if (pause_follows_output(conn))
        pause_set(conn, PAUSE_BACKPRESSURE);
}

void send_note_progress(lull_conn *conn)
{
    if (unlikely(conn->congested) &&
        lull_conn_queued(conn) <= throttle_size(conn, conn_handler(conn)->send_low)) {
        conn->congested = false;
        pause_clear(conn, PAUSE_BACKPRESSURE);
        conn_touch(conn);
    }
    if (unlikely(conn->slot != NULL))
        holds_publish_queued(conn);
}

void send_run_on_writable(lull_conn *conn)
{
    if (!send_owes_writable(conn) || conn->congested || throttle_holds_back(conn))
        return;
    conn->owes_writable = false;
    callback_run(conn, conn_handler(conn)->on_writable, CAUSE_INPUT);
}

static inline void count_send(lull_conn *conn, size_t len)
{
    conn->output->largest = max_u64(conn->output->largest, len);
    conn->accepted += len;
}

/* A send may be a request to an upstream, or an answer to a client. True if the next one must be
 * looked at too. */
static bool note_purpose(lull_conn *conn)
{
    if (unlikely(conn_is_dialled(conn))) {
        const bool awaited = drain_await_reply(conn);
        return conn_set(conn)->tracker->on_request(conn) || !awaited;
    }
    return unlikely(conn->answer.phase == ANSWER_OWED || conn->tracked) && answer_note_send(conn);
}

/* Acts on bytes that have been added to the segments and counted. Returns how many more need no
 * check. */
static size_t enter(lull_conn *conn)
{
    struct output *output = conn->output;
    const lull_handler *handler = conn_handler(conn);
    const size_t queued = lull_conn_queued(conn);
    const size_t high = throttle_size(conn, handler->send_high);

    if (unlikely(queued > high) && !conn->congested)
        become_congested(conn);

    const size_t next_mark = min_u64(conn->congested ? SIZE_MAX : high, handler->send_limit);
    const bool checked = note_purpose(conn) || conn->write.phase != WRITE_OPEN;
    const size_t allowance = unlikely(checked) ? 0 : sat_sub(next_mark, queued);
    output->room = min_u64(segments_room(&output->segments), allowance);
    output->stretch_room = 0;
    conn_touch_output(conn);

    return allowance;
}

/* Input that is passed on as it came is sent from its receive buffer, if it can leave this turn. */
static struct recv_buffer *lender(const lull_conn *conn, const struct iovec *pieces, size_t count)
{
    struct recv_buffer *buffer = conn_set(conn)->buffer;
    const struct output *output = conn->output;
    if (count != 1 || pieces->iov_len < SMALLEST_BORROWED || !buffer || conn->fd < 0 ||
        output->op_state != OP_IDLE || output->segments.files || !conn->transport->passes_through)
        return NULL;
    return recv_buffer_covers(buffer, pieces->iov_base, pieces->iov_len) ? buffer : NULL;
}

/* A batch of replies leaves faster in one piece. Only the connection that is being answered gets
 * room for that, or a fan-out would hold much that it does not use. */
static size_t expected_reply(const lull_conn *conn)
{
    const struct conn_set *set = conn_set(conn);
    return set->current == conn && set->last_send < LARGE_TRANSFER ? set->last_send : 0;
}

static bool add_segment(lull_conn *conn, const struct iovec *pieces, size_t count, size_t len,
                        lull_buf *buf)
{
    struct segments *segments = &conn->output->segments;
    struct blocks *blocks = conn_blocks(conn);
    if (buf)
        return segments_share(segments, blocks, buf);
    struct recv_buffer *buffer = lender(conn, pieces, count);
    if (buffer)
        return segments_borrow(segments, blocks, buffer, pieces->iov_base, len);
    char *to = segments_extend(segments, blocks, len, expected_reply(conn));
    if (likely(to))
        copy_pieces(to, pieces, count);
    return to != NULL;
}

/* Queues one send: `buf` or, if that is NULL, the pieces. */
static bool append(lull_conn *conn, const struct iovec *pieces, size_t count, size_t len,
                   lull_buf *buf)
{
    if (unlikely(!output_open(conn) || !add_segment(conn, pieces, count, len, buf)))
        return false;
    count_send(conn, len);
    enter(conn);
    return true;
}

static __attribute__((cold)) int refuse(lull_conn *conn, int error)
{
    output_tidy(conn);
    counter_add_shared(COUNTER(conn_worker(conn), sends_refused), 1);
    if (error == -ENOBUFS)
        output_explain_limit(conn);
    if (error != -EPIPE)
        close_after_refusal(conn, error);
    return error;
}

/* Why a send of `len` bytes is to be refused, or 0. */
static int objection(const lull_conn *conn, uint64_t len)
{
    if (unlikely(conn->write.phase != WRITE_OPEN))
        return -EPIPE;
    if (unlikely(!len))
        return 0;
    size_t weight = output_weight(conn), largest = output_largest(conn);
    const struct slot *slot = conn->slot;
    if (unlikely(slot != NULL)) {
        if (slot->refusal)
            return slot->refusal;
        weight += slot->inbound_bytes;
        largest = max_u64(largest, slot->largest_inbound);
    }
    return output_over_limit(weight, largest, conn_handler(conn)->send_limit) ? -ENOBUFS : 0;
}

static __attribute__((noinline)) int send_checked(lull_conn *conn, const struct iovec *pieces,
                                                  size_t count, size_t len, lull_buf *buf)
{
    const int error = objection(conn, len);
    if (unlikely(error))
        return refuse(conn, error);
    return likely(!len || append(conn, pieces, count, len, buf)) ? 0 : refuse(conn, -ENOMEM);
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
    count_send(conn, len);
    return to;
}

/* A call to memcpy() would cost as much as all the rest of a short send. */
static inline void copy_short(char *to, const char *from, size_t len)
{
    if (len > 32) {
        memcpy(to, from, len);
    } else if (len >= 16) {
        memcpy(to, from, 16);
        memcpy(to + len - 16, from + len - 16, 16);
    } else if (len >= 8) {
        memcpy(to, from, 8);
        memcpy(to + len - 8, from + len - 8, 8);
    } else if (len >= 4) {
        memcpy(to, from, 4);
        memcpy(to + len - 4, from + len - 4, 4);
    } else if (len) {
        to[0] = from[0];
        to[len / 2] = from[len / 2];
        to[len - 1] = from[len - 1];
    }
}

int send_pair(lull_conn *conn, const void *first, size_t first_len, const void *second,
              size_t second_len)
{
    char *to = claim_room(conn, sat_add(first_len, second_len));
    if (unlikely(!to)) {
        const struct iovec pieces[] = {piece_of(first, first_len), piece_of(second, second_len)};
        return lull_sendv(conn, pieces, 2);
    }
    copy_short(to, first, first_len);
    copy_short(to + first_len, second, second_len);
    return 0;
}

int lull_send(lull_conn *conn, const void *data, size_t len)
{
    char *to = claim_room(conn, len);
    if (!to)
        return send_one_checked(conn, data, len);
    copy_short(to, data, len);
    return 0;
}

int lull_sendv(lull_conn *conn, const struct iovec *pieces, size_t count)
{
    size_t len = 0;
    for (size_t i = 0; i < count; i++)
        len = sat_add(len, pieces[i].iov_len);
    char *to = claim_room(conn, len);
    if (!to)
        return send_checked(conn, pieces, count, len, NULL);
    copy_pieces(to, pieces, count);
    return 0;
}

/* The segment that ends where the bulletin's newest message begins, or NULL. Only an empty queue
 * starts a stretch, or one that had all of the last page's end. So a slow reader keeps alive little
 * more than it has queued. */
static struct segment *stretch_for(lull_conn *conn, struct bulletin *bulletin, const lull_buf *buf)
{
    struct output *output = output_open(conn);
    struct segment *last = output && output->segments.first ? output->segments.last : NULL;
    if (!output || (last && last->kind != SEGMENT_SHARED) || !bulletin_post(bulletin, buf))
        return NULL;
    if (last && last->buf == bulletin->page && last->end == bulletin->last)
        return last;
    if ((last && last->end != bulletin->turned_at) ||
        !segments_share(&output->segments, conn_blocks(conn), bulletin->page))
        return NULL;
    output->segments.last->start = bulletin->last;
    return output->segments.last;
}

/* A small buffer's first send is a copy, since most have no other. */
static __attribute__((noinline)) int send_buf_checked(lull_conn *conn, lull_buf *buf)
{
    struct bulletin *bulletin = &conn_set(conn)->bulletin;
    const struct iovec piece = piece_of(lull_buf_data(buf), lull_buf_len(buf));
    const size_t len = piece.iov_len;
    if (len > LARGEST_POSTED)
        return send_checked(conn, &piece, 1, len, buf);
    if (!len || !buf_note_send(buf) || objection(conn, len))
        return lull_send(conn, piece.iov_base, len);
    struct segment *stretch = stretch_for(conn, bulletin, buf);
    if (!stretch)
        return len < SMALLEST_SHARED ? lull_send(conn, piece.iov_base, len)
                                     : send_checked(conn, &piece, 1, len, buf);
    stretch->end = bulletin->end;
    count_send(conn, len);
    conn->output->stretch_room = enter(conn);
    return 0;
}

__attribute__((flatten)) int lull_send_buf(lull_conn *conn, lull_buf *buf)
{
    const struct bulletin *bulletin = &conn_set(conn)->bulletin;
    struct output *output = conn->output;
    const size_t len = (size_t)(bulletin->end - bulletin->last);
    if (!output || len - 1 >= output->stretch_room || buf_name(buf) != bulletin->name ||
        output->segments.last->end != bulletin->last)
        return send_buf_checked(conn, buf);
    output->segments.last->end = bulletin->end;
    output->stretch_room -= len;
    count_send(conn, len);
    return 0;
}

int lull_send_file(lull_conn *conn, int fd, uint64_t offset, uint64_t len)
{
    int error = file_check(fd, offset, len);
    if (error)
        return error;
    error = objection(conn, len);
    if (error || !len)
        return error ? refuse(conn, error) : 0;

    char bytes[SHORT_RANGE];
    if (file_read_short(fd, offset, len, bytes))
        return lull_send(conn, bytes, len);

    struct file_range range = {.offset = offset, .len = len};
    range.fd = open_file_get(&range.file, conn_worker(conn), fd);
    if (range.fd < 0)
        return refuse(conn, range.fd);
    if (!output_open(conn) ||
        !segments_add_file(&conn->output->segments, conn_blocks(conn), range)) {
        open_file_release(range.file);
        return refuse(conn, -ENOMEM);
    }
    conn->output->on_disk += len;
    conn->accepted += len;
    enter(conn);
    return 0;
}

bool send_take_over(lull_conn *conn, const void *data, size_t len, size_t largest, lull_buf *buf)
{
    const struct iovec piece = piece_of(data, len);
    largest = max_u64(largest, output_largest(conn));
    if (conn->close.phase != CLOSE_DONE && conn->write.phase != WRITE_DROPPING &&
        append(conn, &piece, 1, len, buf)) {
        conn->output->largest = largest;
        return true;
    }
    conn->slot->dropped += len;
    counter_add(COUNTER(conn_worker(conn), bytes_dropped), len);
    counter_add(COUNTER(conn_worker(conn), bytes_accepted), len);
    return false;
}
