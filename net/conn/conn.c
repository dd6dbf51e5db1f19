#include "net/conn/conn.h"

#include "net/address/address.h"

#include <lull/listener.h>

#include <errno.h>

enum { REASON_MAX = 512, LONGEST_WAIT_MS = 1 << 30 };

size_t conn_unread(const lull_conn *conn)
{
    const int count = conn->fd < 0 ? 0 : conn_kernel(conn)->unread(conn->fd);

    return count > 0 ? (size_t)count : 0;
}

void conn_move(lull_conn *conn, enum conn_list list)
{
    list_unlink(&conn->link);
    list_append(&conn_set(conn)->lists[list], &conn->link);
    conn->list = list & 7U;
}

lull_conn *conn_take_first(struct conn_set *set, enum conn_list list)
{
    if (list_empty(&set->lists[list]))
        return NULL;
    lull_conn *conn = container_of(set->lists[list].next, lull_conn, link);
    conn_move(conn, LIST_REST);
    return conn;
}

void conn_each(const struct conn_set *set, void (*visit)(lull_conn *, void *), void *arg)
{
    static_assert(LIST_REST == 0, "one that moves there has to be behind the walk");
    for (unsigned list = 0; list < LISTS; list++)
        list_each (link, &set->lists[list])
            visit(container_of(link, lull_conn, link), arg);
}

void conn_wake_at(lull_conn *conn, uint64_t due_ns)
{
    internal_timer_start_by(conn_worker(conn), &conn->timer, due_ns);
}

void conn_wake_in(lull_conn *conn, uint32_t delay_ms)
{
    conn_wake_at(conn, LULL_MS(conn_worker(conn)->now() / LULL_MS(1) + delay_ms));
}

bool conn_has_waited(lull_conn *conn, uint32_t since_ms, uint64_t span_ns)
{
    /* `since_ms` was rounded down, so one more is needed never to end a wait early. */
    const uint64_t span_ms = span_ns ? min_u64(span_ns / LULL_MS(1) + 1, LONGEST_WAIT_MS) : 0;
    const uint64_t left_ms = sat_sub(span_ms, set_now_ms(conn_set(conn)) - since_ms);

    if (left_ms)
        conn_wake_in(conn, (uint32_t)left_ms);
    return left_ms == 0;
}

void conn_explain(lull_conn *conn, const char *format, ...)
{
    /* Without memory, the errno's own words will do. */
    if (conn->close.error || conn->close.phase == CLOSE_DONE || conn->reason ||
        !(conn->reason = mem_alloc(REASON_MAX)))
        return;
    struct text text = text_over(conn->reason, REASON_MAX);
    va_list args;
    va_start(args, format);
    text_addv(&text, format, args);
    va_end(args);
}

void conn_explain_eviction(lull_conn *conn, const char *why)
{
    char peer[LULL_ADDRESS_MAX];

    if (conn->evicted)
        return;
    conn->evicted = true;
    lull_conn_peer_address(conn, peer);
    log_line(&conn_worker(conn)->runtime->log, LULL_LOG_WARN,
             "LULL_MEMORY_LIMIT is passed: resetting %s, which %s", peer[0] ? peer : "a connection",
             why);
    conn_explain(conn, "it %s when LULL_MEMORY_LIMIT was passed", why);
    counter_add(COUNTER(conn_worker(conn), connections_evicted), 1);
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
    if (conn->fd < 0 || ask(conn->fd, &address.storage, &address.len))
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

int lull_conn_peer_credentials(const lull_conn *conn, lull_credentials *out)
{
    struct ucred peer;

    *out = (lull_credentials){.uid = (uid_t)-1, .gid = (gid_t)-1};
    if (!conn->origin->local)
        return -EAFNOSUPPORT;
    if (conn->fd < 0 ||
        conn_kernel(conn)->get_option(conn->fd, SOL_SOCKET, SO_PEERCRED, &peer, sizeof peer))
        return -ENOTCONN;
    *out = (lull_credentials){peer.pid, peer.uid, peer.gid};
    return 0;
}
