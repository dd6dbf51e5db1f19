#include "net/conn/conn.h"

#include "net/address/address.h"
#include "net/conn/callback.h"
#include "net/conn/close.h"
#include "net/conn/drain.h"
#include "net/conn/timeout.h"
#include "net/dial/dial.h"
#include "net/listen/newcomers.h"
#include "net/memory/throttle.h"
#include "net/socket/liveness.h"
#include "net/socket/receive.h"
#include "net/stream/input.h"
#include "net/stream/output.h"
#include "net/tls/transport.h"

#include <errno.h>

enum { REASON_MAX = 512 };

static bool has_timeouts(const lull_handler *handler)
{
    return handler->idle_timeout_ns || handler->read_timeout_ns || handler->write_timeout_ns;
}

struct extras *conn_extras(lull_conn *conn)
{
    if (conn->extras)
        return conn->extras;
    const lull_handler *handler = conn_handler(conn);
    conn->extras = mem_alloc(sizeof *conn->extras);
    if (conn->extras)
        *conn->extras = (struct extras){
            .conn = conn,
            .timeouts = {.span_ns = {handler->idle_timeout_ns, handler->read_timeout_ns,
                                     handler->write_timeout_ns},
                         .open_by_ns = NEVER,
                         .any = has_timeouts(handler)}};
    return conn->extras;
}

lull_conn *conn_new(struct terms *terms, int fd, void *data)
{
    const lull_handler *handler = &terms->handler;
    lull_conn *conn = mem_alloc(sizeof *conn);
    if (!conn)
        return NULL;
    *conn = (lull_conn){.terms = terms,
                        .data = data,
                        .fd = fd,
                        .life = fd < 0 ? LIFE_UNDIALLED : LIFE_OPEN,
                        .stalls = handler->tls ? STALL_HANDSHAKE : 0,
                        .drain = (uint8_t)handler->drain,
                        .dirty = true /* not to be reconciled until it is adopted */};
    /* The program knows nothing of a client in its handshake, so shutdown must not wait for it. */
    if (handler->tls && !terms->known)
        conn->drain = LULL_DRAIN_EAGER;
    if ((fd >= 0 && !handler->tls && !has_timeouts(handler)) || conn_extras(conn))
        return conn;
    mem_free(conn);
    return NULL;
}

void conn_free(lull_conn *conn)
{
    liveness_stop(conn);
    if (conn->extras) {
        throttle_forget(conn);
        timeouts_stop(conn);
        secure_free(conn);
        mem_free(conn->extras->reason);
        mem_free(conn->extras);
    }
    mem_free(conn);
}

void conn_opened(lull_conn *conn)
{
    conn->owes_open = true;
    conn->awaiting &= lull_conn_queued(conn) > 0;
    if (conn->extras)
        timeouts_begin_stage(conn);
    conn_touch(conn);
}

static void begin_on_socket(lull_conn *conn, const char *host)
{
    if (!conn_handler(conn)->tls) {
        conn_opened(conn);
        return;
    }
    timeouts_begin_stage(conn);
    secure_start(conn, host);
}

void conn_adopt(lull_conn *conn)
{
    counter_add(COUNTER(conn_worker(conn), connections_opened), 1);
    conn_worker(conn)->skip_spin = true;
    conn->dirty = false;
    conn->waiting_since_ms = conn_set_now_ms(conn->terms->set);
    conn->late = !conn->terms->known && conn->terms->set->order.command >= COMMAND_FLUSH;
    conn_set_add(conn->terms->set, conn);
    conn_touch(conn);
    if (conn->life == LIFE_OPEN)
        begin_on_socket(conn, conn->terms->dialled ? conn_handler(conn)->tls_name : NULL);
    else if (conn->life < LIFE_OPEN)
        timeouts_begin_stage(conn);
    if (conn->terms->set->order.command != COMMAND_SERVE)
        drain_obey(conn, COMMAND_SERVE);
}

void conn_connected(lull_conn *conn, int fd, const char *host)
{
    conn->fd = fd;
    conn->life = LIFE_OPEN;
    conn_touch(conn);
    begin_on_socket(conn, host);
}

void conn_explain(lull_conn *conn, const char *format, ...)
{
    if (conn->error || conn->life == LIFE_REAPING || !conn_extras(conn) || conn->extras->reason)
        return;
    conn->extras->reason = mem_alloc(REASON_MAX);
    if (!conn->extras->reason)
        return; /* the errno's own words will do */
    struct text text = text_over(conn->extras->reason, REASON_MAX);
    va_list args;
    va_start(args, format);
    text_addv(&text, format, args);
    va_end(args);
}

void conn_disarm(lull_conn *conn)
{
    if (conn->armed == ARMED_NOT || conn->armed == ARMED_CANCELLING)
        return;
    struct driver *driver = conn_worker(conn)->driver;
    driver->call->cancel(driver, &conn->op);
    conn->armed = ARMED_CANCELLING;
}

static void run_callbacks(lull_conn *conn)
{
    const lull_handler *handler = conn_handler(conn);
    if (conn->owes_open) {
        conn->owes_open = false;
        if (!conn->terms->known)
            newcomers_settle(conn_worker(conn));
        if (conn->stalls & STALL_HANDSHAKE && !conn->terms->known)
            lull_conn_set_drain(conn, handler->drain);
        conn->stalls &= (uint8_t)~STALL_HANDSHAKE;
        callback_run(conn, handler->on_open, 0);
    }
    if (conn->stalls & STALL_HANDSHAKE)
        return;
    if (conn->owes_drain && conn->life == LIFE_OPEN && !conn->close_wanted) {
        conn->owes_drain = false;
        callback_run(conn, handler->on_drain, CAUSE_UNASKED);
    }
    if (conn->owes_writable && conn->life == LIFE_OPEN && !conn->congested &&
        !throttle_holds_back(conn)) {
        conn->owes_writable = false;
        callback_run(conn, handler->on_writable, CAUSE_INPUT);
    }
    input_catch_up(conn);
}

static bool is_plain(const lull_conn *conn)
{
    return conn->life == LIFE_OPEN && conn->outlet == OUTLET_OPEN && !conn->close_wanted &&
           !conn->peer_ended && !(conn->flooding && conn->armed == ARMED_NOT) &&
           conn->terms->set->order.command == COMMAND_SERVE;
}

static __attribute__((noinline)) void reconcile_all(lull_conn *conn)
{
    const bool look_due = conn_set_look_due(conn->terms->set, conn);
    if (conn->readable)
        receive_piece(conn);
    conn->touched = false;
    run_callbacks(conn);
    bool touched_since = conn->touched;

    drain_advance(conn);
    close_advance(conn, look_due);
    if (conn->life < LIFE_OPEN)
        dial_advance(conn);
    drain_count_work(conn);
    if (conn->life == LIFE_REAPING) {
        if (close_reap(conn))
            return;
    } else if (conn->life >= LIFE_OPEN) {
        conn->touched = false;
        output_submit(conn);
        touched_since |= conn->touched;
        receive_arm(conn, look_due);
        touched_since |= conn->readable;
    }

    conn->dirty = false;
    conn->plain = is_plain(conn);
    if (touched_since)
        conn_touch(conn);
}

void conn_reconcile(lull_conn *conn)
{
    if (likely(conn->plain)) {
        conn->dirty = false;
        output_submit(conn);
    } else {
        reconcile_all(conn);
    }
}

void *lull_conn_data(const lull_conn *conn)
{
    return conn->data;
}

void lull_conn_set_data(lull_conn *conn, void *data)
{
    conn->data = data;
}

lull_worker *lull_conn_worker(const lull_conn *conn)
{
    return conn_worker(conn);
}

static int address_of(const lull_conn *conn,
                      int (*ask)(int, struct sockaddr_storage *, socklen_t *),
                      char out[LULL_ADDRESS_MAX])
{
    struct address address = {0};
    out[0] = '\0';
    if (conn->life < LIFE_OPEN || conn->fd < 0 || ask(conn->fd, &address.storage, &address.len))
        return -ENOTCONN;
    address_format(&address, out);
    return 0;
}

int lull_conn_peer_address(const lull_conn *conn, char out[LULL_ADDRESS_MAX])
{
    return address_of(conn, conn_kernel(conn)->peer_address, out);
}

int lull_conn_local_address(const lull_conn *conn, char out[LULL_ADDRESS_MAX])
{
    return address_of(conn, conn_kernel(conn)->local_address, out);
}
