/* Connections that the program opens. */
#include "net/conn/drive.h"
#include "net/conn/origin.h"
#include "net/remote/holds.h"

#include "net/socket/close.h"
#include "net/stream/drain.h"

#include "net/dial/happy_eyeballs.h"
#include "net/listen/admission.h"

#include "runtime/loop/post.h"
#include "runtime/util/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define RETRY_NS LULL_MS(5)

/* A dial that waits gives up this long before its connect timeout, to end with the real cause. */
#define AHEAD_OF_TIMEOUT_NS LULL_MS(1)

/* A dial's wait for a descriptor. */
struct wait {
    struct list link; /* in the set's `waiting_dials`, or in no list */
    struct internal_timer patience;
    lull_conn *conn;
    int error;
    const char *why;
    bool called; /* its turn has come before */
};

struct dial {
    struct conn_origin origin;
    struct target target;
    struct inbox_node message;
    struct wait wait;
    bool begun;
    char texts[]; /* what the target and the handler point to */
};

static struct dial *dial_of(struct conn_origin *origin)
{
    return container_of(origin, struct dial, origin);
}

static const char *dial_peer(const lull_conn *conn)
{
    return dial_of(conn->origin)->target.peer;
}

static bool is_waiting(const struct wait *wait)
{
    return !list_empty(&wait->link);
}

static void stop_waiting(struct wait *wait)
{
    if (!is_waiting(wait))
        return;
    list_unlink(&wait->link);
    list_init(&wait->link);
    internal_timer_stop(conn_worker(wait->conn), &wait->patience);
}

static void give_up(struct internal_timer *timer)
{
    struct wait *wait = container_of(timer, struct wait, patience);
    conn_explain(wait->conn, "cannot connect to %s: %s", dial_peer(wait->conn), wait->why);
    close_now(wait->conn, wait->error);
}

/* No event tells of a free descriptor, which may be the program's or another worker's. So one is
 * asked for, and while that works, one dial is called in each turn. */
static void call_next(struct internal_timer *timer)
{
    struct conn_set *set = container_of(timer, struct conn_set, dial_retry);
    lull_worker *worker = set->worker;
    if (list_empty(&set->waiting_dials))
        return;
    const int fd = admission_open_socket(worker->runtime, AF_UNIX);
    if (fd >= 0)
        worker->runtime->kernel->close(fd);
    if (descriptors_ran_out(fd)) {
        internal_timer_start(worker, timer, worker->now() + RETRY_NS);
        return;
    }
    struct wait *first = container_of(set->waiting_dials.next, struct wait, link);
    stop_waiting(first);
    first->called = true;
    conn_touch(first->conn);
}

static void begin_waiting(lull_conn *conn, int error, const char *why)
{
    struct conn_set *set = conn_set(conn);
    struct wait *wait = &dial_of(conn->origin)->wait;
    wait->conn = conn;
    wait->error = error;
    wait->why = why;
    (wait->called ? list_prepend : list_append)(&set->waiting_dials, &wait->link);
    internal_timer_start(set->worker, &wait->patience,
                         sat_sub(conn->timeouts->open_by_ns, AHEAD_OF_TIMEOUT_NS));
    set->dial_retry.fire = call_next;
    if (wait->called || !wheel_started(&set->dial_retry.node))
        internal_timer_start(set->worker, &set->dial_retry, set->worker->now() + RETRY_NS);
}

static bool postpone(lull_conn *conn, int error, const char *why)
{
    if (!descriptors_ran_out(error))
        return false;
    begin_waiting(conn, error, why);
    return true;
}

/* The dial that was called has had its try, or has gone. */
static void pass_turn_on(lull_conn *conn)
{
    struct conn_set *set = conn_set(conn);
    if (!list_empty(&set->waiting_dials) && !wheel_started(&set->dial_retry.node))
        internal_timer_start(set->worker, &set->dial_retry, 0);
}

static void dial_advance(lull_conn *conn)
{
    struct dial *dial = dial_of(conn->origin);
    struct target *target = &dial->target;
    if (!dial->begun) {
        dial->begun = true;
        if (!list_empty(&conn_set(conn)->waiting_dials))
            begin_waiting(conn, -EMFILE, strerrordesc_np(EMFILE));
    }
    if (!target->eyeballs && !is_waiting(&dial->wait)) {
        eyeballs_begin(conn, target);
        pass_turn_on(conn);
    }
    if (target->eyeballs)
        eyeballs_advance(target->eyeballs);
}

static bool dial_cancel(lull_conn *conn)
{
    const struct target *target = &dial_of(conn->origin)->target;
    stop_waiting(&dial_of(conn->origin)->wait);
    pass_turn_on(conn);
    if (target->eyeballs)
        eyeballs_stop(target->eyeballs);
    return !target->eyeballs;
}

/* A dialled connection has an origin to itself. */
static void release(struct conn_origin *origin)
{
    admission_release_descriptor(origin->worker->runtime);
    origin_destroy(origin);
    mem_free(dial_of(origin));
}

/* A target's texts, until there is a dial to keep them. */
struct wording {
    struct host_name name;
    char peer[HOST_NAME_SIZE + sizeof ":65535"];
};

/* An IP address without its brackets, zone and port, as a certificate has it. */
static void copy_bare_host(char out[HOST_NAME_SIZE], const char *formatted)
{
    const bool bracketed = *formatted == '[';
    const size_t len = strcspn(formatted + bracketed, bracketed ? "%]" : ":");
    *(char *)mempcpy(out, formatted + bracketed, len) = '\0';
}

static int read_target(struct target *target, struct wording *wording, const char *address)
{
    struct host_name *name = &wording->name;
    const int kind = address_parse_or_name(&target->address, name, address, ADDRESS_DIAL);
    if (kind < 0)
        return kind;
    if (kind == ADDRESS_IS_NAME) {
        target->port = name->port;
        (void)snprintf(wording->peer, sizeof wording->peer, "%s:%d", name->text, name->port);
    } else {
        address_format(&target->address, wording->peer);
        copy_bare_host(name->text, address_is_unix(&target->address) ? "localhost" : wording->peer);
    }
    return 0;
}

static const char *keep(char **next, const char *text)
{
    const char *kept = *next;
    *next = stpcpy(*next, text) + 1;
    return kept;
}

static struct dial *dial_new(const struct conn_origin *origin, const struct target *target,
                             const struct wording *wording)
{
    const char *tls_name = origin->handler.tls_name;
    const char *host = wording->name.text;
    struct dial *dial = mem_alloc(sizeof *dial + strlen(wording->peer) + 1 + strlen(host) + 1 +
                                  (tls_name ? strlen(tls_name) + 1 : 0));
    if (!dial)
        return NULL;
    *dial = (struct dial){.origin = *origin, .target = *target, .wait.patience.fire = give_up};
    list_init(&dial->wait.link);
    dial->target.postpone = postpone;
    char *next = dial->texts;
    dial->target.peer = keep(&next, wording->peer);
    dial->target.host = keep(&next, host);
    dial->origin.handler.tls_name = tls_name ? keep(&next, tls_name) : NULL;

    dial->origin.local = address_is_unix(&target->address);
    return dial;
}

static int make(lull_conn **out, lull_worker *worker, const char *address,
                const lull_handler *handler, size_t size, void *data)
{
    static const struct origin_ops ops = {
        .connect = dial_advance, .cancel = dial_cancel, .peer_name = dial_peer, .release = release};
    struct target target = {0};
    struct wording wording;
    struct conn_origin origin;
    int error = read_target(&target, &wording, address);
    if (!error)
        error = origin_init(&origin, worker, ROLE_DIALLED, &ops, handler, size);
    if (error)
        return error;
    struct dial *dial = dial_new(&origin, &target, &wording);
    if (dial && (*out = drive_new(&dial->origin, -1, data))) {
        admission_hold_descriptor(worker->runtime);
        return 0;
    }
    origin_destroy(&origin);
    mem_free(dial);
    return error_set_errno(-ENOMEM, "cannot dial");
}

static void adopt(void *arg)
{
    lull_conn *conn = arg;

    drive_start(conn);
    drain_await_reply(conn);
    conn_set(conn)->tracker->on_request(conn);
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
    if (conn)
        adopt(conn);
    if (out)
        *out = conn;
    return error;
}

static int post_dial(lull_conn *conn, struct inbox_node *message)
{
    if (conn_handler(conn)->on_data)
        conn_set(conn)->tracker->on_remote_request(conn->slot, conn->slot->id);
    return post_admitted(conn_worker(conn), message);
}

static int hand_over(lull_conn *conn, lull_id *out)
{
    if (!holds_assign_slot(conn))
        return -ENOMEM;
    const lull_id id = lull_conn_id(conn);
    struct inbox_node *message = &dial_of(conn->origin)->message;
    message->task = (struct inbox_task){adopt, conn, internal_tag()};
    int error = 0;
    if (conn_worker(conn) == here.worker)
        adopt(conn); /* a send by id would not wait for the inbox */
    else
        error = post_dial(conn, message);
    if (!error && out)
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
    struct conn_origin *origin = conn->origin;
    drive_discard(conn);
    release(origin);
    return error_set_errno(error, "cannot dial %s", address);
}
