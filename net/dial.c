#include "net/dial.h"

#include "net/address.h"
#include "net/close.h"
#include "net/drain.h"
#include "net/ids.h"
#include "runtime/error.h"
#include "runtime/post.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

struct dial {
    struct terms terms;
    struct address address;
    char peer[LULL_ADDRESS_MAX];
    struct inbox_note note;
};

static struct dial *dial_of(struct terms *terms)
{
    return container_of(terms, struct dial, terms);
}

const char *dial_peer(const lull_conn *conn)
{
    return dial_of(conn->terms)->peer;
}

bool dial_cancel(lull_conn *conn)
{
    return conn->armed == ARMED_NOT;
}

void dial_free_terms(struct terms *terms)
{
    if (!terms->dialled)
        return;
    terms_destroy(terms);
    mem_free(dial_of(terms));
}

static void on_connect(struct op *op, const struct completion *completion)
{
    lull_conn *conn = container_of(op, lull_conn, op);
    conn->armed = ARMED_NOT;
    conn_touch(conn);
    if (completion->result < 0) {
        close_abruptly(conn, completion->result);
    } else if (conn->life == LIFE_DIALLING) {
        conn_connected(conn, conn->fd, dial_peer(conn));
    }
}

void dial_advance(lull_conn *conn)
{
    if (conn->life != LIFE_UNDIALLED)
        return;
    const struct kernel *kernel = conn_kernel(conn);
    const struct address *address = &dial_of(conn->terms)->address;
    const int fd = kernel->socket(address->storage.ss_family, SOCK_STREAM);
    if (fd < 0) {
        close_abruptly(conn, fd);
        return;
    }
    kernel->set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);

    struct driver *driver = conn_worker(conn)->driver;
    conn->fd = fd;
    conn->life = LIFE_DIALLING;
    conn->armed = ARMED_CONNECT;
    conn->op.complete = on_connect;
    driver->call->connect(driver, &conn->op, fd, (const struct sockaddr *)&address->storage,
                          address->len);
}

static int make(lull_conn **out, lull_worker *worker, const char *address,
                const lull_handler *handler, size_t size, void *data)
{
    struct dial *dial = mem_zalloc(sizeof *dial);
    if (!dial)
        return error_set_errno(-ENOMEM, "cannot dial");
    int error = address_parse(&dial->address, address, ADDRESS_DIAL);
    if (!error)
        error = terms_init_dialled(&dial->terms, worker, handler, size);
    if (!error)
        address_format(&dial->address, dial->peer);
    dial->terms.dialled = true;
    if (!error && !(*out = conn_new(&dial->terms, -1, data)))
        error = error_set_errno(-ENOMEM, "cannot dial");
    if (error)
        mem_free(dial);
    return error;
}

static void adopt(void *arg)
{
    conn_adopt(arg);
    drain_await_reply(arg);
}

/* Otherwise a program that dials again whenever a connection closes would never stop. */
static int refuse_if_too_late(const lull_worker *worker, const char *address)
{
    const struct conn_set *set = worker->net;
    if (worker_refuses(worker) || atomic_load_explicit(&set->refuses_dials, memory_order_relaxed))
        return error_set(-ESHUTDOWN, "cannot dial %s: the runtime is stopping",
                         address ? address : "NULL");
    return 0;
}

int lull_connect_sized(lull_worker *worker, const char *address, const lull_handler *handler,
                       size_t size, void *data, lull_conn **out)
{
    lull_conn *conn = NULL;
    int error = refuse_if_too_late(worker, address);
    if (!error)
        error = make(&conn, worker, address, handler, size, data);
    if (!error)
        adopt(conn);
    if (out)
        *out = conn;
    return error;
}

static int hand_over(lull_conn *conn, lull_id *out)
{
    if (!ids_assign(conn))
        return -ENOMEM;
    const lull_id id = lull_conn_id(conn);
    struct inbox_note *note = &dial_of(conn->terms)->note;
    note->task = (struct inbox_task){adopt, conn, internal_tag()};
    int error = 0;
    if (conn_worker(conn) == here.worker)
        adopt(conn); /* a send by id would not wait for the inbox */
    else
        error = post_admitted(conn_worker(conn), note);
    if (error)
        ids_retire(conn);
    else if (out)
        *out = id;
    return error;
}

int lull_connect_id_sized(lull_worker *worker, const char *address, const lull_handler *handler,
                          size_t size, void *data, lull_id *out)
{
    VISIT(worker->runtime);
    lull_conn *conn = NULL;
    if (out)
        *out = 0;
    int error = refuse_if_too_late(worker, address);
    if (!error)
        error = make(&conn, worker, address, handler, size, data);
    if (!conn)
        return error;
    error = hand_over(conn, out);
    if (!error)
        return 0;
    struct terms *terms = conn->terms;
    conn_free(conn);
    dial_free_terms(terms);
    return error_set_errno(error, "cannot dial %s", address);
}
