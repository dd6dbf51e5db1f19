#include "net/tls/transport.h"

#include "net/conn/close.h"
#include "net/conn/drain.h"
#include "net/memory/throttle.h"
#include "net/stream/input.h"
#include "net/stream/output.h"
#include "net/stream/queue.h"
#include "net/tls/tls.h"

#include <errno.h>
#include <string.h>

enum {
    PLAINTEXT_BATCH = 4 * TLS_RECORD_MAX,
    RECORDS_PER_SEND = 15, /* which, with their overhead, stay under 256 KiB */
    FEWEST_MARKS = 32,
    /* A peer can have the session answer it, and never read the answers. */
    MAX_UNSENT_WIRE = 4 << 20
};

/* Where a record ends, in either stream. */
struct mark {
    uint64_t wire, plain;
};

struct secure {
    struct tls_session *session; /* a server's is NULL until its client has spoken */
    size_t charged;              /* to the memory limit */
    size_t charged_at_rest;      /* the part of that which stays while it is idle */
    uint64_t wire_made, wire_sent;
    uint64_t delivered; /* up to the first mark */
    struct mark *marks; /* of records that are not known to be acknowledged */
    size_t mark_count, mark_room;
    size_t unread_at_cut;
    bool established, failed, said_goodbye, truncated, cutting;
};

struct tls_session *secure_session(const lull_conn *conn)
{
    return conn_secure(conn) ? conn_secure(conn)->session : NULL;
}

static bool sink(void *arg, const void *bytes, size_t len)
{
    lull_conn *conn = arg;
    struct secure *secure = conn_secure(conn);
    if (conn->outlet == OUTLET_SHUT || conn->life > LIFE_SENDING || !len)
        return true;
    char *to = secure->wire_made - secure->wire_sent < MAX_UNSENT_WIRE && output_open(conn)
                   ? segments_extend(&conn->output->wire, &conn_worker(conn)->blocks, len, 0)
                   : NULL;
    if (!to)
        return false;
    memcpy(to, bytes, len);
    secure->wire_made += len;

    return true;
}

static void set_charge(lull_conn *conn, size_t size)
{
    struct secure *secure = conn_secure(conn);
    struct blocks *blocks = &conn_worker(conn)->blocks;
    const size_t before = secure->charged;

    secure->charged = size;
    if (size < before) {
        blocks_uncharge(blocks, before - size);
        blocks_note_freed(blocks, before - size);
    } else if (size > before && !blocks_charge(blocks, size - before)) {
        close_abruptly(conn, -ENOMEM);
    }
}

static void close_session(lull_conn *conn)
{
    struct secure *secure = conn_secure(conn);

    if (secure->session)
        tls_close(secure->session);
    secure->session = NULL;
    secure->failed = true;
    set_charge(conn, 0);
}

/* Ends a run of calls on the session. One that the limit has refused in its handshake goes at once,
 * or all that are refused in one turn would add up. */
static void rest(lull_conn *conn)
{
    struct secure *secure = conn_secure(conn);

    if (!secure->failed)
        tls_rest(secure->session);
    set_charge(conn, tls_memory(secure->session));
    if (conn->life == LIFE_REAPING && !secure->established) {
        close_session(conn);
    } else if (unlikely(!secure->charged_at_rest) && !secure_holds_input(conn)) {
        secure->charged_at_rest = secure->charged;
        conn->terms->set->throttle.budget->sessions += secure->charged;
    }
}

size_t secure_memory(const lull_conn *conn)
{
    return conn_secure(conn) ? conn_secure(conn)->charged : 0;
}

bool secure_holds_input(const lull_conn *conn)
{
    return conn_secure(conn) && (!conn_secure(conn)->established || secure_inside_record(conn));
}

/* The records made so far still go out, since the last may be an alert that tells the peer why. */
static void fail(lull_conn *conn, int error, const char *why)
{
    struct secure *secure = conn_secure(conn);
    secure->failed = true;
    if (error == -EPROTO)
        conn_explain(conn, "%s", why);
    output_give_up(conn, error);
}

static void fail_in_session(lull_conn *conn, int error)
{
    fail(conn, error, tls_failure(conn_secure(conn)->session));
}

/* No callback will hear of it, so the log does. A client that has been sent an alert is left to
 * close first, within the handshake's time: under TLS 1.3 it is already writing, and a reset would
 * fail that write before it had read why. */
static void refuse_client(lull_conn *conn, int error, bool alerted)
{
    struct secure *secure = conn_secure(conn);
    char peer[LULL_ADDRESS_MAX];
    lull_conn_peer_address(conn, peer);
    log_line(&conn_worker(conn)->runtime->log, LULL_LOG_INFO, "TLS with %s: %s",
             peer[0] ? peer : "a client", tls_failure(secure->session));
    secure->failed = true;
    if (alerted && error == -EPROTO)
        conn_touch_output(conn);
    else
        fail_in_session(conn, error);
}

static void notice_handshake(lull_conn *conn)
{
    struct secure *secure = conn_secure(conn);
    if (likely(secure->established) || !tls_established(secure->session))
        return;
    secure->established = true;
    conn_opened(conn);
}

/* Offers the plaintext of all that was fed. Returns its length, or an error. */
static ssize_t decrypt(lull_conn *conn)
{
    const struct secure *secure = conn_secure(conn);
    char plain[PLAINTEXT_BATCH];
    size_t total = 0, records = 0;
    for (int got = 1; got > 0 && !secure->failed;) {
        size_t len = 0;
        for (; len + TLS_RECORD_MAX <= sizeof plain &&
               (got = tls_read(secure->session, plain + len)) > 0;
             records++)
            len += (size_t)got;
        if (got >= 0 || len)
            notice_handshake(conn);
        if (secure->cutting && conn->intake == INTAKE_CUTTING)
            conn->before_cut += (uint32_t)len;
        if (len)
            input_take(conn, plain, len);
        total += len;
        if (got < 0)
            return got;
    }
    conn_worker(conn)->skip_spin |= records >= PIPELINED;
    return (ssize_t)total;
}

static void advance_cut(lull_conn *conn, size_t received, bool had_plaintext)
{
    struct secure *secure = conn_secure(conn);
    const bool straddler_done = secure->unread_at_cut == 0 && had_plaintext;
    secure->unread_at_cut = sat_sub(secure->unread_at_cut, received);
    secure->cutting =
        !straddler_done && (secure->unread_at_cut || tls_inside_record(secure->session));
    drain_received_ciphertext(conn, !secure->cutting);
}

/* `host` is NULL for a server. */
static bool open_session(lull_conn *conn, const char *host)
{
    const int error =
        tls_open(&conn_secure(conn)->session, conn_handler(conn)->tls, host, sink, conn);

    if (error) {
        conn_secure(conn)->session = NULL;
        conn_secure(conn)->failed = true;
        close_abruptly(conn, error);
    }
    return !error;
}

void secure_receive(lull_conn *conn, const char *data, size_t len)
{
    struct secure *secure = conn_secure(conn);
    if (secure->failed || conn->peer_ended || conn->life == LIFE_REAPING ||
        (unlikely(!secure->session) && !open_session(conn, NULL)))
        return;
    if (!conn->heard && !conn->terms->dialled)
        drain_heard_before_first_message(conn);
    const uint64_t wire_before = secure->wire_made;
    tls_feed(secure->session, data, len);
    const ssize_t plain = decrypt(conn);
    if (plain < 0) {
        if (secure->established || conn->terms->dialled)
            fail_in_session(conn, (int)plain);
        else
            refuse_client(conn, (int)plain, secure->wire_made > wire_before);
        if (secure->cutting) /* no plaintext can come any more */
            drain_received_ciphertext(conn, true);
        secure->cutting = false;
        rest(conn);
        output_tidy(conn);
        return;
    }
    rest(conn);
    if (unlikely(!secure->session))
        return;
    if (unlikely(secure->cutting))
        advance_cut(conn, len, plain > 0);
    if (unlikely(tls_peer_said_goodbye(secure->session))) {
        conn->peer_ended = true;
        conn_touch(conn);
    }
    if (conn->output)
        conn_touch_output(conn);
}

void secure_start(lull_conn *conn, const char *host)
{
    struct secure *secure = mem_zalloc(sizeof *secure);
    conn->extras->secure = secure;
    if (!host && conn->terms->dialled)
        host = ""; /* an adopted socket has no address to take the name from */
    if (!secure)
        close_abruptly(conn, -ENOMEM);
    else if (host && open_session(conn, host))
        secure_receive(conn, "", 0);
}

void secure_free(lull_conn *conn)
{
    struct secure *secure = conn_secure(conn);

    if (!secure)
        return;
    close_session(conn);
    conn->terms->set->throttle.budget->sessions -= secure->charged_at_rest;
    mem_free(secure->marks);
    mem_free(secure);
}

void secure_eof(lull_conn *conn)
{
    struct secure *secure = conn_secure(conn);
    if (secure->failed ? conn->error != 0
                       : secure->session && tls_peer_said_goodbye(secure->session))
        return;
    secure->truncated = true;
    if (!secure->established)
        fail(conn, -EPROTO, "the peer closed the connection during the TLS handshake");
    else if (!secure->said_goodbye && tls_inside_message(secure->session))
        fail(conn, -EPROTO, "the peer's TLS stream ended inside a message");
    output_tidy(conn);
}

bool secure_truncated(const lull_conn *conn)
{
    return conn_secure(conn)->truncated;
}

static size_t marks_acknowledged(const lull_conn *conn)
{
    const struct secure *secure = conn_secure(conn);
    const uint64_t wire = secure->mark_count ? output_acknowledged(conn, secure->wire_sent) : 0;
    size_t count = 0;
    while (count < secure->mark_count && secure->marks[count].wire <= wire)
        count++;
    return count;
}

uint64_t secure_delivered(const lull_conn *conn)
{
    const struct secure *secure = conn_secure(conn);
    const size_t count = marks_acknowledged(conn);
    return count ? secure->marks[count - 1].plain : secure->delivered;
}

/* Forgets what is acknowledged, and leaves at least as much room as there are marks. */
static bool make_room_for_marks(lull_conn *conn)
{
    struct secure *secure = conn_secure(conn);
    const size_t acknowledged = marks_acknowledged(conn);
    /* If only the FIN's acknowledgement can be seen, the last mark is the only one of any use. */
    const size_t done = acknowledged || !secure->mark_count || output_is_measurable(conn)
                            ? acknowledged
                            : secure->mark_count - 1;
    const size_t kept = secure->mark_count - done;
    const size_t room = max_u64(FEWEST_MARKS, 2 * kept);
    struct mark *marks =
        room == secure->mark_room ? secure->marks : mem_alloc(room * sizeof *marks);
    if (!marks)
        return false;
    if (acknowledged)
        secure->delivered = secure->marks[acknowledged - 1].plain;
    if (kept)
        memmove(marks, secure->marks + done, kept * sizeof *marks);
    if (marks != secure->marks)
        mem_free(secure->marks);
    secure->marks = marks;
    secure->mark_count = kept;
    secure->mark_room = room;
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

void secure_encrypt(lull_conn *conn)
{
    struct secure *secure = conn_secure(conn);
    struct output *output = conn->output;
    char joined[TLS_RECORD_MAX];
    if (!secure->established || secure->failed || tls_inside_message(secure->session))
        return;
    for (unsigned i = 0; i < (throttle_is_on(conn) ? 1 : RECORDS_PER_SEND); i++) {
        const struct iovec plain = next_plaintext(&output->segments, joined);
        if (!plain.iov_len)
            break;
        const int error = secure->mark_count < secure->mark_room || make_room_for_marks(conn)
                              ? tls_write(secure->session, plain.iov_base, plain.iov_len)
                              : -ENOMEM;
        if (error) {
            fail_in_session(conn, error);
            return;
        }
        secure->marks[secure->mark_count++] =
            (struct mark){secure->wire_made, output->sent + plain.iov_len};
        output_advance(conn, plain.iov_len);
    }
    rest(conn);
}

void secure_sent(lull_conn *conn, size_t len)
{
    conn_secure(conn)->wire_sent += len;
    segments_consume(&conn->output->wire, &conn_worker(conn)->blocks, len);
}

bool secure_finish(lull_conn *conn)
{
    struct secure *secure = conn_secure(conn);
    if (secure->said_goodbye)
        return true;
    if (!secure->established) {
        if (conn->close_wanted)
            close_abruptly(conn, -ECANCELED);
        return false;
    }
    if (tls_inside_message(secure->session))
        return false;
    secure->said_goodbye = true;
    const int error = tls_goodbye(secure->session);
    if (error)
        fail_in_session(conn, error);
    else
        rest(conn);
    output_tidy(conn);
    return false;
}

bool secure_inside_record(const lull_conn *conn)
{
    const struct secure *secure = conn_secure(conn);

    return secure->established && !secure->failed && tls_inside_record(secure->session);
}

bool secure_said_goodbye(const lull_conn *conn)
{
    return conn_secure(conn)->said_goodbye;
}

bool secure_mark_cut(lull_conn *conn, size_t unread)
{
    struct secure *secure = conn_secure(conn);
    secure->unread_at_cut = unread;
    secure->cutting =
        !secure->failed && !conn->peer_ended && (unread || secure_inside_record(conn));
    return secure->cutting;
}

bool secure_awaits_record(const lull_conn *conn)
{
    return conn_secure(conn)->cutting && conn_secure(conn)->unread_at_cut == 0;
}
