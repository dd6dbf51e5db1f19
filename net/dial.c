#include "net/dial.h"

#include "net/admission.h"
#include "net/close.h"
#include "net/drain.h"
#include "net/ids.h"
#include "net/race.h"
#include "net/relay.h"
#include "runtime/error.h"
#include "runtime/post.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define RETRY_NS LULL_MS(5)

/* A dial that waits gives up this long before its connect timeout, to end with the real cause. */
#define AHEAD_OF_TIMEOUT_NS LULL_MS(1)

/* A dial's wait for a descriptor. */
struct wait {
    struct list link; /* in the set's `waiting_dials`, or in no list */
    struct alarm patience;
    lull_conn *conn;
    int error;
    const char *why;
    bool called; /* its turn has come before */
};

struct dial {
    struct terms terms;
    struct target target;
    struct inbox_note note;
    struct wait wait;
    char texts[]; /* what the target and the handler point to */
};

static struct dial *dial_of(struct terms *terms)
{
    return container_of(terms, struct dial, terms);
}

const char *dial_peer(const lull_conn *conn)
{
    return dial_of(conn->terms)->target.peer;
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
    alarm_stop(conn_worker(wait->conn), &wait->patience);
}

static void give_up(struct alarm *alarm)
{
    struct wait *wait = container_of(alarm, struct wait, patience);
    conn_explain(wait->conn, "cannot connect to %s: %s", dial_peer(wait->conn), wait->why);
    close_abruptly(wait->conn, wait->error);
}

/* No event tells of a free descriptor, which may be the program's or another worker's. So one is
 * asked for, and while that works, one dial is called in each turn. */
static void call_next(struct alarm *alarm)
{
    struct conn_set *set = container_of(alarm, struct conn_set, dial_retry);
    lull_worker *worker = set->worker;
    if (list_empty(&set->waiting_dials))
        return;
    const int fd = admission_open_socket(worker->runtime, AF_UNIX);
    if (fd >= 0)
        worker->runtime->kernel->close(fd);
    if (descriptors_ran_out(fd)) {
        alarm_start(worker, alarm, worker->now() + RETRY_NS);
        return;
    }
    struct wait *first = container_of(set->waiting_dials.next, struct wait, link);
    stop_waiting(first);
    first->called = true;
    conn_touch(first->conn);
}

static void begin_waiting(lull_conn *conn, int error, const char *why)
{
    struct conn_set *set = conn->terms->set;
    struct wait *wait = &dial_of(conn->terms)->wait;
    wait->conn = conn;
    wait->error = error;
    wait->why = why;
    (wait->called ? list_prepend : list_append)(&set->waiting_dials, &wait->link);
    alarm_start(set->worker, &wait->patience,
                distance(AHEAD_OF_TIMEOUT_NS, conn->extras->timeouts.open_by_ns));
    set->dial_retry.fire = call_next;
    if (wait->called || !wheel_started(&set->dial_retry.node))
        alarm_start(set->worker, &set->dial_retry, set->worker->now() + RETRY_NS);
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
    struct conn_set *set = conn->terms->set;
    if (!list_empty(&set->waiting_dials) && !wheel_started(&set->dial_retry.node))
        alarm_start(set->worker, &set->dial_retry, 0);
}

void dial_advance(lull_conn *conn)
{
    struct dial *dial = dial_of(conn->terms);
    struct target *target = &dial->target;
    if (conn->life == LIFE_UNDIALLED) {
        conn->life = LIFE_DIALLING;
        if (!list_empty(&conn->terms->set->waiting_dials))
            begin_waiting(conn, -EMFILE, strerrordesc_np(EMFILE));
    }
    if (!target->race && !is_waiting(&dial->wait)) {
        race_begin(conn, target);
        pass_turn_on(conn);
    }
    if (target->race)
        race_advance(target->race);
}

bool dial_cancel(lull_conn *conn)
{
    const struct target *target = &dial_of(conn->terms)->target;
    stop_waiting(&dial_of(conn->terms)->wait);
    pass_turn_on(conn);
    if (target->race)
        race_stop(target->race);
    return !target->race;
}

/* A dialled connection's terms are its own. */
static void release(struct terms *terms)
{
    admission_release_descriptor(terms->worker->runtime);
    terms_destroy(terms);
    mem_free(dial_of(terms));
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

static struct dial *dial_new(const struct terms *terms, const struct target *target,
                             const struct wording *wording)
{
    const char *tls_name = terms->handler.tls_name;
    const char *host = wording->name.text;
    struct dial *dial = mem_alloc(sizeof *dial + strlen(wording->peer) + 1 + strlen(host) + 1 +
                                  (tls_name ? strlen(tls_name) + 1 : 0));
    if (!dial)
        return NULL;
    *dial = (struct dial){.terms = *terms, .target = *target, .wait.patience.fire = give_up};
    list_init(&dial->wait.link);
    dial->target.postpone = postpone;
    char *next = dial->texts;
    dial->target.peer = keep(&next, wording->peer);
    dial->target.host = keep(&next, host);
    dial->terms.handler.tls_name = tls_name ? keep(&next, tls_name) : NULL;
    dial->terms.release = release;
    dial->terms.local = address_is_unix(&target->address);
    return dial;
}

static int make(lull_conn **out, lull_worker *worker, const char *address,
                const lull_handler *handler, size_t size, void *data)
{
    struct target target = {0};
    struct wording wording;
    struct terms terms;
    int error = read_target(&target, &wording, address);
    if (!error)
        error = terms_init_dialled(&terms, worker, handler, size);
    if (error)
        return error;
    struct dial *dial = dial_new(&terms, &target, &wording);
    if (dial && (*out = conn_new(&dial->terms, -1, data))) {
        admission_hold_descriptor(worker->runtime);
        return 0;
    }
    terms_destroy(&terms);
    mem_free(dial);
    return error_set_errno(-ENOMEM, "cannot dial");
}

static void adopt(void *arg)
{
    conn_adopt(arg);
    drain_await_reply(arg);
    relay_note_request(arg);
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

static int post_dial(lull_conn *conn, struct inbox_note *note)
{
    if (conn_handler(conn)->on_data)
        relay_note_request_by_id(conn_worker(conn)->runtime, conn->extras->slot,
                                 conn->extras->slot->id);
    return post_admitted(conn_worker(conn), note);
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
        error = post_dial(conn, note);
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
    release(terms);
    return error_set_errno(error, "cannot dial %s", address);
}
