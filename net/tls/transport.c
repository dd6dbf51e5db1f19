#include "net/tls/transport.h"

#include "net/memory/throttle.h"
#include "net/queue/output.h"
#include "net/socket/close.h"
#include "net/socket/write.h"
#include "net/tls/tls.h"

#include <errno.h>
#include <string.h>

enum {
    PLAINTEXT_BATCH = 4 * TLS_RECORD_MAX,
    RECORDS_PER_SEND = 15, /* which, with their overhead, stay under 256 KiB */
    PIPELINED_RECORDS = 16,
    FEWEST_MARKS = 32,
    /* A peer can have the session answer it, and never read the answers. */
    MAX_UNSENT_WIRE = 4 << 20
};

/* Where a record ends, in either stream. */
struct mark {
    uint64_t wire, plain;
};

struct tls_transport {
    struct transport base;
    struct tls_session *session; /* a server's is NULL until its client has spoken */
    size_t memory_at_rest;       /* the part of its memory that stays while it is idle */
    uint64_t wire_made, wire_sent;
    uint64_t delivered; /* up to the first mark */
    struct mark *marks; /* of records that are not known to be acknowledged */
    size_t mark_count, mark_room;
    size_t unread_at_cut;
    bool failed;
};

static struct tls_transport *tls_of(const lull_conn *conn)
{
    return container_of(conn->transport, struct tls_transport, base);
}

static bool sink(void *arg, const void *bytes, size_t len)
{
    lull_conn *conn = arg;
    struct tls_transport *tls = tls_of(conn);

    if (conn->write.phase == WRITE_SHUT || conn->close.phase > CLOSE_FLUSHING || !len)
        return true;
    char *to = tls->wire_made - tls->wire_sent < MAX_UNSENT_WIRE && output_open(conn)
                   ? segments_extend(&conn->output->wire, conn_blocks(conn), len, 0)
                   : NULL;
    if (!to)
        return false;
    memcpy(to, bytes, len);
    tls->wire_made += len;
    return true;
}

static void set_memory(lull_conn *conn, size_t size)
{
    struct blocks *blocks = conn_blocks(conn);
    const size_t before = conn->transport->memory;

    conn->transport->memory = size;
    if (size < before) {
        blocks_uncharge(blocks, before - size);
        blocks_note_freed(blocks, before - size);
    } else if (size > before && !blocks_charge(blocks, size - before)) {
        close_now(conn, -ENOMEM);
    }
}

static void close_session(lull_conn *conn)
{
    struct tls_transport *tls = tls_of(conn);

    if (tls->session)
        tls_close(tls->session);
    tls->session = NULL;
    tls->failed = true;
    set_memory(conn, 0);
}

/* Ends a run of calls on the session. One that the limit has refused in its handshake goes at once,
 * or all that are refused in one turn would add up. */
static void rest(lull_conn *conn)
{
    struct tls_transport *tls = tls_of(conn);

    if (!tls->failed)
        tls_rest(tls->session);
    tls->base.holds_input = !tls->base.ready || (!tls->failed && tls_inside_record(tls->session));
    set_memory(conn, tls_memory(tls->session));
    if (conn->close.phase == CLOSE_DONE && !tls->base.ready) {
        close_session(conn);
    } else if (unlikely(!tls->memory_at_rest) && !tls->base.holds_input) {
        tls->memory_at_rest = tls->base.memory;
        conn_set(conn)->throttle.budget->sessions += tls->memory_at_rest;
    }
}

/* The records made so far still go out, since the last may be an alert that tells the peer why. */
static void fail(lull_conn *conn, int error, const char *why)
{
    tls_of(conn)->failed = true;
    if (error == -EPROTO)
        conn_explain(conn, "%s", why);
    close_dropping_output(conn, error);
}

static void fail_in_session(lull_conn *conn, int error)
{
    fail(conn, error, tls_failure(tls_of(conn)->session));
}

/* No callback will hear of it, so the log does. A client that has been sent an alert is left to
 * close first, within the handshake's time: under TLS 1.3 it is already writing, and a reset would
 * fail that write before it had read why. */
static void refuse_client(lull_conn *conn, int error, bool alerted)
{
    char peer[LULL_ADDRESS_MAX];

    lull_conn_peer_address(conn, peer);
    log_line(&conn_worker(conn)->runtime->log, LULL_LOG_INFO, "TLS with %s: %s",
             peer[0] ? peer : "a client", tls_failure(tls_of(conn)->session));
    tls_of(conn)->failed = true;
    if (!alerted || error != -EPROTO)
        fail_in_session(conn, error);
}

/* Delivers the plaintext of all that was fed. Returns its length, or an error. */
static ssize_t decrypt(lull_conn *conn, transport_input_fn *deliver)
{
    struct tls_transport *tls = tls_of(conn);
    char plain[PLAINTEXT_BATCH];
    size_t total = 0, records = 0;

    for (int got = 1; got > 0 && !tls->failed;) {
        size_t len = 0;
        for (; len + TLS_RECORD_MAX <= sizeof plain &&
               (got = tls_read(tls->session, plain + len)) > 0;
             records++)
            len += (size_t)got;
        if (unlikely(!tls->base.ready) && (got >= 0 || len) && tls_established(tls->session)) {
            tls->base.ready = true;
            conn_touch(conn);
        }
        assert(deliver || !len);
        if (len)
            deliver(conn, plain, len);
        total += len;
        if (got < 0)
            return got;
    }
    conn_worker(conn)->skip_spin |= records >= PIPELINED_RECORDS;
    return (ssize_t)total;
}

static size_t mark_cut(lull_conn *conn, size_t unread)
{
    struct tls_transport *tls = tls_of(conn);

    tls->unread_at_cut = unread;
    tls->base.before_cut = !tls->failed && !conn_peer_ended(conn) &&
                           (unread || (tls->base.ready && tls->base.holds_input));
    tls->base.awaits_rest = !unread;
    return 0;
}

/* The record that straddles the cut is the last before it. */
static void advance_cut(struct tls_transport *tls, size_t received, bool had_plaintext)
{
    const bool straddler_done = tls->base.awaits_rest && had_plaintext;

    tls->unread_at_cut = sat_sub(tls->unread_at_cut, received);
    tls->base.awaits_rest = !tls->unread_at_cut;
    tls->base.before_cut =
        !tls->failed && !straddler_done && (tls->unread_at_cut || tls_inside_record(tls->session));
}

/* `host` is NULL for a server. */
static bool open_session(lull_conn *conn, const char *host)
{
    struct tls_transport *tls = tls_of(conn);
    const int error = tls_open(&tls->session, conn_handler(conn)->tls, host, sink, conn);

    if (error) {
        tls->session = NULL;
        tls->failed = true;
        close_now(conn, error);
    }
    return !error;
}

static void decode(lull_conn *conn, const char *wire, size_t len, transport_input_fn *deliver)
{
    struct tls_transport *tls = tls_of(conn);
    const uint64_t wire_before = tls->wire_made;

    if (tls->failed || conn_peer_ended(conn) || conn->close.phase == CLOSE_DONE ||
        (unlikely(!tls->session) && !open_session(conn, NULL)))
        return;
    tls_feed(tls->session, wire, len);
    const ssize_t plain = decrypt(conn, deliver);
    if (plain < 0 && (tls->base.ready || conn_is_dialled(conn)))
        fail_in_session(conn, (int)plain);
    else if (plain < 0)
        refuse_client(conn, (int)plain, tls->wire_made > wire_before);
    if (unlikely(tls->base.before_cut))
        advance_cut(tls, len, plain > 0);
    if (unlikely(!tls->failed && tls_peer_said_goodbye(tls->session))) {
        tls->base.peer_said_goodbye = true;
        conn_touch(conn);
    }
    rest(conn);
    if (conn->output)
        conn_touch_output(conn);
}

/* A client says hello at its first tls_read(). No plaintext can come of that. */
static void start(lull_conn *conn, const char *host)
{
    if (host && open_session(conn, host))
        decode(conn, "", 0, NULL);
}

static void decode_eof(lull_conn *conn)
{
    struct tls_transport *tls = tls_of(conn);

    if (tls->failed ? conn->close.error != 0 : tls->base.peer_said_goodbye)
        return;
    tls->base.truncation =
        "the peer's TLS stream ended without close_notify, so it may be truncated";
    if (!tls->base.ready)
        fail(conn, -EPROTO, "the peer closed the connection during the TLS handshake");
    else if (!tls->base.said_goodbye && tls_inside_message(tls->session))
        fail(conn, -EPROTO, "the peer's TLS stream ended inside a message");
}

static size_t marks_acknowledged(const lull_conn *conn)
{
    const struct tls_transport *tls = tls_of(conn);
    const uint64_t wire = tls->mark_count ? write_acknowledged(conn, tls->wire_sent) : 0;
    size_t count = 0;

    while (count < tls->mark_count && tls->marks[count].wire <= wire)
        count++;
    return count;
}

/* The plaintext of the records that the peer has wholly acknowledged. */
static uint64_t delivered(const lull_conn *conn)
{
    const size_t count = marks_acknowledged(conn);

    return count ? tls_of(conn)->marks[count - 1].plain : tls_of(conn)->delivered;
}

/* Forgets what is acknowledged, and leaves at least as much room as there are marks. If only the
 * FIN's acknowledgement can be seen, the last mark is the only one of any use. */
static bool make_room_for_marks(lull_conn *conn)
{
    struct tls_transport *tls = tls_of(conn);
    const size_t acknowledged = marks_acknowledged(conn);
    const size_t done = conn_set(conn)->counts_no_acks && !acknowledged
                            ? sat_sub(tls->mark_count, 1)
                            : acknowledged;
    const size_t kept = tls->mark_count - done, room = max_u64(FEWEST_MARKS, 2 * kept);
    struct mark *marks = room == tls->mark_room ? tls->marks : mem_alloc(room * sizeof *marks);

    if (!marks)
        return false;
    if (acknowledged)
        tls->delivered = tls->marks[acknowledged - 1].plain;
    if (kept)
        memmove(marks, tls->marks + done, kept * sizeof *marks);
    if (marks != tls->marks)
        mem_free(tls->marks);
    tls->marks = marks;
    tls->mark_count = kept;
    tls->mark_room = room;
    return true;
}

/* The plaintext of the next record, joined in `joined` if it lies in several segments. */
static struct iovec next_plaintext(const struct segments *segments, char joined[TLS_RECORD_MAX])
{
    struct iovec pieces[DRIVER_MAX_PIECES];
    unsigned count = DRIVER_MAX_PIECES;
    const size_t len = segments_gather(segments, pieces, &count, TLS_RECORD_MAX);

    if (count == 1)
        return pieces[0];
    copy_pieces(joined, pieces, count);
    return (struct iovec){joined, len};
}

static const struct segments *encode(lull_conn *conn)
{
    struct tls_transport *tls = tls_of(conn);
    struct output *output = conn->output;
    char joined[TLS_RECORD_MAX];

    if (output->wire.first || !tls->base.ready || tls->failed || tls_inside_message(tls->session))
        return &output->wire;
    for (unsigned i = 0; i < (throttle_is_on(conn) ? 1 : RECORDS_PER_SEND); i++) {
        const struct iovec plain = next_plaintext(&output->segments, joined);
        if (!plain.iov_len)
            break;
        const int error = tls->mark_count < tls->mark_room || make_room_for_marks(conn)
                              ? tls_write(tls->session, plain.iov_base, plain.iov_len)
                              : -ENOMEM;
        if (error) {
            fail_in_session(conn, error);
            break;
        }
        tls->marks[tls->mark_count++] = (struct mark){tls->wire_made, output->sent + plain.iov_len};
        output_advance(conn, plain.iov_len);
    }
    rest(conn);
    return &output->wire;
}

static void sent(lull_conn *conn, size_t len)
{
    tls_of(conn)->wire_sent += len;
    segments_consume(&conn->output->wire, conn_blocks(conn), len);
}

static bool finish(lull_conn *conn)
{
    struct tls_transport *tls = tls_of(conn);

    if (tls->base.said_goodbye)
        return true;
    if (!tls->base.ready && conn->close.phase != CLOSE_NONE)
        close_now(conn, -ECANCELED);
    if (!tls->base.ready || tls_inside_message(tls->session))
        return false;
    tls->base.said_goodbye = true;
    const int error = tls_goodbye(tls->session);
    if (error)
        fail_in_session(conn, error);
    rest(conn);
    return false;
}

static void free_transport(lull_conn *conn)
{
    struct tls_transport *tls = tls_of(conn);

    close_session(conn);
    conn_set(conn)->throttle.budget->sessions -= tls->memory_at_rest;
    mem_free(tls->marks);
    mem_free(tls);
}

static const struct transport_ops ops = {.start = start,
                                         .decode = decode,
                                         .decode_eof = decode_eof,
                                         .encode = encode,
                                         .sent = sent,
                                         .delivered = delivered,
                                         .finish = finish,
                                         .mark_cut = mark_cut,
                                         .free = free_transport};

struct transport *tls_transport_new(void)
{
    struct tls_transport *tls = mem_alloc(sizeof *tls);

    if (tls)
        *tls = (struct tls_transport){.base = {.ops = &ops, .holds_input = true}};
    return tls ? &tls->base : NULL;
}

struct tls_session *tls_transport_session(const lull_conn *conn)
{
    return conn->transport->ops == &ops ? tls_of(conn)->session : NULL;
}
