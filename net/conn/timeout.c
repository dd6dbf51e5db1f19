#include "net/conn/timeout.h"

#include "net/conn/callback.h"
#include "net/conn/close.h"
#include "net/dial/dial.h"
#include "net/remote/ids.h"
#include "net/stream/output.h"

#include <errno.h>
#include <inttypes.h>

/* Acknowledgements cause no event, so a write timeout looks for them this often in its span. */
enum { LOOKS_PER_WRITE_TIMEOUT = 4 };

static struct timeouts *timeouts_of(const lull_conn *conn)
{
    return &conn->extras->timeouts;
}

static uint64_t due_ns(const struct timeouts *timeouts, lull_timeout which)
{
    if (!timeouts->span_ns[which] || (which == LULL_TIMEOUT_WRITE && !timeouts->writing))
        return NEVER;
    return sat_add(timeouts->since_ns[which], timeouts->span_ns[which]);
}

static void on_alarm(struct internal_timer *alarm);

static uint64_t next_look_ns(const struct timeouts *timeouts, uint64_t now_ns)
{
    uint64_t soonest_ns = timeouts->open_by_ns;
    if (soonest_ns == NEVER)
        for (int which = 0; which < TIMEOUT_KINDS; which++)
            soonest_ns = min_u64(soonest_ns, due_ns(timeouts, (lull_timeout)which));
    if (due_ns(timeouts, LULL_TIMEOUT_WRITE) == NEVER)
        return soonest_ns;
    const uint64_t between_ns = timeouts->span_ns[LULL_TIMEOUT_WRITE] / LOOKS_PER_WRITE_TIMEOUT;
    return min_u64(soonest_ns, sat_add(now_ns, between_ns));
}

static void arm(lull_conn *conn, uint64_t now_ns)
{
    struct timeouts *timeouts = timeouts_of(conn);
    const uint64_t look_ns = next_look_ns(timeouts, now_ns);
    timeouts->alarm.fire = on_alarm;
    if (look_ns == NEVER || conn->life == LIFE_REAPING)
        timeouts_stop(conn);
    else
        internal_timer_start(conn_worker(conn), &timeouts->alarm, look_ns);
}

void timeouts_stop(lull_conn *conn)
{
    internal_timer_stop(conn_worker(conn), &timeouts_of(conn)->alarm);
}

static bool is_opening(const lull_conn *conn)
{
    return conn->life < LIFE_OPEN || (conn->stalls & STALL_HANDSHAKE && !conn->owes_open);
}

static uint64_t opening_span_ns(const lull_conn *conn)
{
    const lull_handler *handler = conn_handler(conn);
    return conn->life < LIFE_OPEN ? handler->connect_timeout_ns : handler->handshake_timeout_ns;
}

void timeouts_begin_stage(lull_conn *conn)
{
    struct timeouts *timeouts = timeouts_of(conn);
    const uint64_t now_ns = conn_worker(conn)->now();
    timeouts->open_by_ns = is_opening(conn) ? sat_add(now_ns, opening_span_ns(conn)) : NEVER;
    for (int which = 0; which < TIMEOUT_KINDS; which++)
        timeouts->since_ns[which] = now_ns;
    arm(conn, now_ns);
}

void timeouts_heard(lull_conn *conn)
{
    struct timeouts *timeouts = timeouts_of(conn);
    if (!timeouts->any)
        return;
    const uint64_t now_ns = conn_worker(conn)->now();
    timeouts->since_ns[LULL_TIMEOUT_IDLE] = timeouts->since_ns[LULL_TIMEOUT_READ] = now_ns;
}

void timeouts_sending(lull_conn *conn)
{
    struct timeouts *timeouts = timeouts_of(conn);
    if (!timeouts->any)
        return;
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
    uint64_t *since_ns = &timeouts_of(conn)->since_ns[LULL_TIMEOUT_IDLE];
    struct socket_silence silence;
    if (conn->fd >= 0 && !conn->terms->local && !conn_kernel(conn)->silence(conn->fd, &silence))
        *since_ns = max_u64(*since_ns, sat_sub(now_ns, LULL_MS(silence.sent_ms)));
}

static void look_for_progress(lull_conn *conn, uint64_t now_ns)
{
    struct timeouts *timeouts = timeouts_of(conn);
    const uint64_t delivered = output_progress(conn);
    timeouts->writing = delivered < conn->accepted;
    if (timeouts->writing && delivered > timeouts->delivered)
        timeouts->since_ns[LULL_TIMEOUT_IDLE] = timeouts->since_ns[LULL_TIMEOUT_WRITE] = now_ns;
    else if (!timeouts->writing && timeouts->span_ns[LULL_TIMEOUT_IDLE])
        note_end_of_output(conn, now_ns);
    timeouts->delivered = delivered;
}

/* Whether the time that has passed was not the peer's doing. Input may be waiting in the socket
 * because this worker was busy. */
static bool is_excused(const lull_conn *conn, lull_timeout which)
{
    if (which == LULL_TIMEOUT_WRITE)
        return false;
    if (conn->close_wanted || conn->stalls & (STALL_PAUSED | STALL_JOB | STALL_MEMORY) ||
        (which == LULL_TIMEOUT_READ ? conn->stalls != 0 : ids_holds(conn) > 0))
        return true;
    return !conn->stalls && conn_kernel(conn)->unread(conn->fd) > 0;
}

static void run_out(lull_conn *conn, lull_timeout which)
{
    static const char *const what[TIMEOUT_KINDS] = {"nothing came or went", "nothing came",
                                                    "the peer acknowledged nothing"};
    const struct timeouts *timeouts = timeouts_of(conn);
    if (conn_handler(conn)->on_timeout && !conn->close_wanted) {
        const unsigned before = callback_begin(conn, CAUSE_UNASKED | CAUSE_TIMER);
        conn_handler(conn)->on_timeout(conn, which);
        callback_end(conn, before);
        return;
    }
    conn_explain(conn, "%s for %" PRIu64 " ms", what[which], timeouts->span_ns[which] / LULL_MS(1));
    if (which == LULL_TIMEOUT_READ || !timeouts->writing)
        close_with_error(conn, -ETIMEDOUT);
    else
        close_abruptly(conn, -ETIMEDOUT);
}

static void fail_to_open(lull_conn *conn)
{
    const uint64_t span_ms = opening_span_ns(conn) / LULL_MS(1);
    if (conn->life < LIFE_OPEN)
        conn_explain(conn, "cannot connect to %s within %" PRIu64 " ms", dial_peer(conn), span_ms);
    else
        conn_explain(conn, "the TLS handshake did not complete within %" PRIu64 " ms", span_ms);
    close_abruptly(conn, -ETIMEDOUT);
}

static void on_alarm(struct internal_timer *alarm)
{
    lull_conn *conn = container_of(alarm, struct extras, timeouts.alarm)->conn;
    struct timeouts *timeouts = timeouts_of(conn);
    const uint64_t now_ns = conn_worker(conn)->now();
    const bool open =
        conn->life >= LIFE_OPEN && !conn->owes_open && !(conn->stalls & STALL_HANDSHAKE);
    if (now_ns >= timeouts->open_by_ns)
        fail_to_open(conn);
    if (timeouts->writing)
        look_for_progress(conn, now_ns);
    for (lull_timeout which = 0; (int)which < TIMEOUT_KINDS && conn->life != LIFE_REAPING;
         which++) {
        if (now_ns < due_ns(timeouts, which))
            continue;
        timeouts->since_ns[which] = now_ns;
        if (open && !is_excused(conn, which))
            run_out(conn, which);
    }
    arm(conn, now_ns);
}

int lull_conn_set_timeout(lull_conn *conn, lull_timeout which, uint64_t timeout_ns)
{
    if ((unsigned)which >= TIMEOUT_KINDS)
        return -EINVAL;
    if (!conn_extras(conn))
        return -ENOMEM;
    struct timeouts *timeouts = timeouts_of(conn);
    const uint64_t now_ns = conn_worker(conn)->now();
    timeouts->span_ns[which] = timeout_ns;
    timeouts->since_ns[which] = now_ns;
    timeouts->writing |= !timeouts->any && conn->accepted;
    timeouts->any = true;
    arm(conn, now_ns);
    return 0;
}
