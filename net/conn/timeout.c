#include "net/conn/timeout.h"

#include "net/conn/callback.h"
#include "net/remote/holds.h"
#include "net/socket/close.h"
#include "net/socket/write.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Acknowledgements cause no event, so a write timeout polls for them this often in its span. */
enum { POLLS_PER_WRITE_TIMEOUT = 4 };

static bool make(lull_conn *conn)
{
    if (!conn->timeouts && (conn->timeouts = mem_alloc(sizeof *conn->timeouts)))
        *conn->timeouts = (struct timeouts){.open_by_ns = NEVER, .writing = conn->accepted > 0};
    return conn->timeouts != NULL;
}

static bool is_opening(const lull_conn *conn)
{
    return conn->fd < 0 || !conn->transport->ready;
}

static bool are_needed(const lull_conn *conn, const uint64_t span_ns[TIMEOUT_KINDS])
{
    for (int which = 0; which < TIMEOUT_KINDS; which++)
        if (span_ns[which])
            return true;
    return is_opening(conn);
}

bool timeouts_prepare(lull_conn *conn)
{
    const lull_handler *handler = conn_handler(conn);
    const uint64_t span_ns[TIMEOUT_KINDS] = {handler->idle_timeout_ns, handler->read_timeout_ns,
                                             handler->write_timeout_ns};

    if (!are_needed(conn, span_ns))
        return true;
    if (make(conn))
        memcpy(conn->timeouts->span_ns, span_ns, sizeof span_ns);
    return conn->timeouts != NULL;
}

static uint64_t due_ns(const struct timeouts *timeouts, lull_timeout which)
{
    if (!timeouts->span_ns[which] || (which == LULL_TIMEOUT_WRITE && !timeouts->writing))
        return NEVER;
    return sat_add(timeouts->since_ns[which], timeouts->span_ns[which]);
}

static void arm(lull_conn *conn, uint64_t now_ns)
{
    const struct timeouts *timeouts = conn->timeouts;
    uint64_t soonest_ns = timeouts->open_by_ns;

    for (int which = 0; timeouts->open_by_ns == NEVER && which < TIMEOUT_KINDS; which++)
        soonest_ns = min_u64(soonest_ns, due_ns(timeouts, (lull_timeout)which));
    if (due_ns(timeouts, LULL_TIMEOUT_WRITE) != NEVER)
        soonest_ns = min_u64(soonest_ns, sat_add(now_ns, timeouts->span_ns[LULL_TIMEOUT_WRITE] /
                                                             POLLS_PER_WRITE_TIMEOUT));
    if (soonest_ns != NEVER && conn->close.phase != CLOSE_DONE)
        conn_wake_at(conn, soonest_ns);
}

static uint64_t opening_span_ns(const lull_conn *conn)
{
    return conn->fd < 0 ? conn_handler(conn)->connect_timeout_ns
                        : conn_handler(conn)->handshake_timeout_ns;
}

void timeouts_begin_stage(lull_conn *conn)
{
    struct timeouts *timeouts = conn->timeouts;

    if (!timeouts)
        return;
    const uint64_t now_ns = conn_worker(conn)->now();
    timeouts->open_by_ns = is_opening(conn) ? sat_add(now_ns, opening_span_ns(conn)) : NEVER;
    for (int which = 0; which < TIMEOUT_KINDS; which++)
        timeouts->since_ns[which] = now_ns;
    arm(conn, now_ns);
    if (are_needed(conn, timeouts->span_ns))
        return;
    mem_free(timeouts); /* so that traffic reads no clock */
    conn->timeouts = NULL;
}

void timeouts_note_send(lull_conn *conn)
{
    struct timeouts *timeouts = conn->timeouts;
    const uint64_t now_ns = conn_worker(conn)->now();

    timeouts->since_ns[LULL_TIMEOUT_IDLE] = now_ns;
    if (timeouts->writing)
        return;
    timeouts->writing = true;
    timeouts->since_ns[LULL_TIMEOUT_WRITE] = now_ns;
    arm(conn, now_ns);
}

/* A socket may go on sending long after it was handed the last byte. */
static void note_end_of_output(lull_conn *conn, uint64_t now_ns)
{
    uint64_t *since_ns = &conn->timeouts->since_ns[LULL_TIMEOUT_IDLE];
    struct socket_silence silence;

    if (conn->fd >= 0 && !conn->origin->local && !conn_kernel(conn)->silence(conn->fd, &silence))
        *since_ns = max_u64(*since_ns, sat_sub(now_ns, LULL_MS(silence.sent_ms)));
}

static void poll_for_progress(lull_conn *conn, uint64_t now_ns)
{
    struct timeouts *timeouts = conn->timeouts;
    const uint64_t progress = write_progress(conn);

    timeouts->writing = progress < conn->accepted;
    if (timeouts->writing && progress > timeouts->progress)
        timeouts->since_ns[LULL_TIMEOUT_IDLE] = timeouts->since_ns[LULL_TIMEOUT_WRITE] = now_ns;
    else if (!timeouts->writing && timeouts->span_ns[LULL_TIMEOUT_IDLE])
        note_end_of_output(conn, now_ns);
    timeouts->progress = progress;
}

/* Whether the time that has passed was not the peer's doing. Input may be waiting in the socket
 * because this worker was busy. */
static bool is_excused(const lull_conn *conn, lull_timeout which)
{
    if (which == LULL_TIMEOUT_WRITE)
        return false;
    if (conn->close.phase != CLOSE_NONE ||
        conn->pauses & (PAUSE_PROGRAM | PAUSE_JOB | PAUSE_MEMORY) ||
        (which == LULL_TIMEOUT_READ ? conn->pauses != 0 : holds_count(conn) > 0))
        return true;
    return !conn->pauses && conn_unread(conn) > 0;
}

static void run_out(lull_conn *conn, lull_timeout which)
{
    static const char *const what[TIMEOUT_KINDS] = {"nothing came or went", "nothing came",
                                                    "the peer acknowledged nothing"};

    if (conn_handler(conn)->on_timeout && conn->close.phase == CLOSE_NONE) {
        const unsigned before = callback_begin(conn, CAUSE_UNASKED | CAUSE_TIMER);
        conn_handler(conn)->on_timeout(conn, which);
        callback_end(conn, before);
        return;
    }
    conn_explain(conn, "%s for %" PRIu64 " ms", what[which],
                 conn->timeouts->span_ns[which] / LULL_MS(1));
    if (which == LULL_TIMEOUT_READ || !conn->timeouts->writing)
        close_with_error(conn, -ETIMEDOUT);
    else
        close_now(conn, -ETIMEDOUT);
}

static void fail_to_open(lull_conn *conn)
{
    const uint64_t span_ms = opening_span_ns(conn) / LULL_MS(1);

    if (conn->fd < 0)
        conn_explain(conn, "cannot connect to %s within %" PRIu64 " ms",
                     conn->origin->ops->peer_name(conn), span_ms);
    else
        conn_explain(conn, "the TLS handshake did not complete within %" PRIu64 " ms", span_ms);
    close_now(conn, -ETIMEDOUT);
}

void timeouts_check(lull_conn *conn)
{
    struct timeouts *timeouts = conn->timeouts;
    const uint64_t now_ns = conn_worker(conn)->now();

    if (now_ns >= timeouts->open_by_ns)
        fail_to_open(conn);
    if (timeouts->writing)
        poll_for_progress(conn, now_ns);
    for (lull_timeout which = 0; (int)which < TIMEOUT_KINDS && conn->close.phase != CLOSE_DONE;
         which++) {
        if (now_ns < due_ns(timeouts, which))
            continue;
        timeouts->since_ns[which] = now_ns;
        if (!(conn->pauses & PAUSE_OPENING) && !is_excused(conn, which))
            run_out(conn, which);
    }
    arm(conn, now_ns);
}

int lull_conn_set_timeout(lull_conn *conn, lull_timeout which, uint64_t timeout_ns)
{
    if ((unsigned)which >= TIMEOUT_KINDS)
        return -EINVAL;
    if (!make(conn))
        return -ENOMEM;
    const uint64_t now_ns = conn_worker(conn)->now();
    conn->timeouts->span_ns[which] = timeout_ns;
    conn->timeouts->since_ns[which] = now_ns;
    arm(conn, now_ns);
    return 0;
}
