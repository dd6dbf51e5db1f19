#include "net/conn.h"

#include "net/address.h"
#include "net/close.h"
#include "net/dial.h"
#include "net/drain.h"
#include "net/input.h"
#include "net/output.h"

#include <errno.h>

lull_conn *conn_new(struct terms *terms, int fd, void *data)
{
    lull_conn *conn = mem_alloc(sizeof *conn);
    if (!conn)
        return NULL;
    *conn = (lull_conn){.terms = terms,
                        .data = data,
                        .fd = fd,
                        .life = fd < 0 ? LIFE_UNDIALLED : LIFE_OPEN,
                        .drain = (uint8_t)terms->handler.drain,
                        .owes_open = fd >= 0,
                        .dirty = true /* not to be reconciled until it is adopted */};
    return conn;
}

void conn_adopt(lull_conn *conn)
{
    counter_add(COUNTER(conn_worker(conn), connections_opened), 1);
    conn_worker(conn)->unhurried = true;
    conn->dirty = false;
    conn_set_add(conn->terms->set, conn);
    conn_touch(conn);
}

void conn_connected(lull_conn *conn, int fd, const char *host)
{
    (void)host;
    conn->fd = fd;
    conn->life = LIFE_OPEN;
    conn->owes_open = true;
    conn->awaiting &= conn->output != NULL;
    conn_touch(conn);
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
        if (handler->on_open)
            handler->on_open(conn);
    }
    if (conn->owes_drain && conn->life == LIFE_OPEN && !conn->close_wanted) {
        conn->owes_drain = false;
        if (handler->on_drain)
            handler->on_drain(conn);
    }
    if (conn->owes_writable && conn->life == LIFE_OPEN && !conn->congested) {
        conn->owes_writable = false;
        handler->on_writable(conn);
    }
    input_catch_up(conn);
}

static bool is_plain(const lull_conn *conn)
{
    return conn->life == LIFE_OPEN && conn->outlet == OUTLET_OPEN && !conn->close_wanted &&
           !conn->peer_ended && conn->terms->set->order.verb == VERB_SERVE;
}

static __attribute__((noinline)) void reconcile_all(lull_conn *conn)
{
    const bool look_due = conn_set_look_due(conn->terms->set, conn);
    conn->touched = false;
    run_callbacks(conn);
    const bool callback_touched_it = conn->touched;

    drain_advance(conn);
    close_advance(conn, look_due);
    if (conn->life < LIFE_OPEN)
        dial_advance(conn);
    drain_count_work(conn);
    if (conn->life == LIFE_REAPING) {
        if (close_reap(conn))
            return;
    } else if (conn->life >= LIFE_OPEN) {
        output_submit(conn);
        input_arm(conn, look_due);
    }

    conn->dirty = false;
    conn->plain = is_plain(conn);
    if (callback_touched_it)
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
