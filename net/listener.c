#include "net/listener.h"

#include "net/bind.h"
#include "net/conn.h"
#include "net/net.h"
#include "runtime/error.h"
#include "runtime/post.h"

#include <errno.h>
#include <string.h>

#define BACK_OFF_NS LULL_MS(50)
#define COMPLAINT_INTERVAL_NS LULL_SECONDS(60)

/* Clients that keep connecting must not keep a closing listener open. */
enum { MAX_LAST_ACCEPTS = 1 << 16 };

enum accepting { ACCEPTING_NOT, ACCEPTING, ACCEPTING_CANCELLED };

struct lull_listener {
    lull_listener *older;
    char address[LULL_ADDRESS_MAX];
    void *data;
    struct inbox_note note;

    /* The acceptor's: the boss or, if there is only one, the worker. */
    lull_worker *acceptor;
    struct resource resource;
    struct chore chore;
    struct op op;
    struct alarm back_off;
    uint64_t next_complaint_ns;
    struct bound *bound;
    int fd;
    enum accepting accepting;
    enum verb verb;
    unsigned last_dealt;

    struct terms terms[]; /* one per worker */
};

/* The worker with the fewest connections; they take turns when level. */
static struct terms *choose(lull_listener *listener)
{
    const unsigned count = listener->acceptor->runtime->config.workers;
    const unsigned first = listener->last_dealt + 1;
    size_t least = SIZE_MAX;
    for (unsigned i = first; i < first + count; i++) {
        const size_t load =
            atomic_load_explicit(&listener->terms[i % count].set->load, memory_order_relaxed);
        if (load < least) {
            least = load;
            listener->last_dealt = i % count;
        }
    }
    return &listener->terms[listener->last_dealt];
}

static void adopt(void *conn)
{
    conn_adopt(conn);
}

static void deal(lull_listener *listener, int fd)
{
    struct terms *terms = choose(listener);
    lull_conn *conn = conn_new(terms, fd, listener->data);
    atomic_fetch_add_explicit(&terms->set->load, 1, memory_order_relaxed);
    if (conn && terms->worker == listener->acceptor) {
        conn_adopt(conn);
    } else if (!conn || post_task(terms->worker, (struct inbox_task){adopt, conn, TASK_INTERNAL})) {
        atomic_fetch_sub_explicit(&terms->set->load, 1, memory_order_relaxed);
        listener->acceptor->runtime->kernel->reset(fd);
        if (conn)
            conn_free(conn);
    }
}

/* These concern one client that has gone already. */
static bool is_passing(int error)
{
    return error == -ECONNABORTED || error == -EINTR || error == -EPROTO;
}

/* At the descriptor limit accepting fails at once, even with nobody waiting. */
static void back_off(lull_listener *listener, int error)
{
    lull_worker *acceptor = listener->acceptor;
    const uint64_t now_ns = acceptor->now();
    alarm_start(acceptor, &listener->back_off, now_ns + BACK_OFF_NS);
    if (now_ns < listener->next_complaint_ns)
        return;
    listener->next_complaint_ns = now_ns + COMPLAINT_INTERVAL_NS;
    log_line(&acceptor->runtime->log, LULL_LOG_WARN,
             "cannot accept on %s: %s%s; new clients wait until that passes", listener->address,
             strerrordesc_np(-error), error == -EMFILE ? " (the descriptor limit, ulimit -n)" : "");
}

static void on_accept(struct op *op, const struct completion *completion)
{
    lull_listener *listener = container_of(op, lull_listener, op);
    const int result = completion->result;
    if (result >= 0)
        deal(listener, result);
    else if (result != -ECANCELED && result != -EAGAIN && !is_passing(result))
        back_off(listener, result);
    if (!completion->more) {
        listener->accepting = ACCEPTING_NOT;
        worker_defer(listener->acceptor, &listener->chore);
    }
}

static void on_back_off_over(struct alarm *alarm)
{
    lull_listener *listener = container_of(alarm, lull_listener, back_off);
    worker_defer(listener->acceptor, &listener->chore);
}

/* Closing resets whoever is still in the queue, though their connect and send have succeeded. */
static void take_queue_and_close(lull_listener *listener)
{
    lull_worker *acceptor = listener->acceptor;
    const struct kernel *kernel = acceptor->runtime->kernel;
    const bool serves = acceptor->runtime->started && listener->verb == VERB_DRAIN;
    for (unsigned i = 0; serves && i < MAX_LAST_ACCEPTS; i++) {
        const int fd = kernel->accept_queued(listener->fd);
        if (fd >= 0)
            deal(listener, fd);
        else if (!is_passing(fd))
            break;
    }
    acceptor->driver->call->forget(acceptor->driver, listener->fd);
    bind_close(listener->bound);
    listener->fd = -1;
    alarm_stop(acceptor, &listener->back_off);
    registry_remove(&listener->resource);
    work_end(&acceptor->work, 1);
}

static void reconcile(struct chore *chore)
{
    lull_listener *listener = container_of(chore, lull_listener, chore);
    struct driver *driver = listener->acceptor->driver;
    if (listener->verb == VERB_SERVE) {
        if (listener->accepting != ACCEPTING_NOT || wheel_started(&listener->back_off.node) ||
            !listener->acceptor->runtime->started)
            return;
        listener->accepting = ACCEPTING;
        driver->call->accept(driver, &listener->op, listener->fd);
    } else if (listener->accepting == ACCEPTING) {
        listener->accepting = ACCEPTING_CANCELLED;
        driver->call->cancel(driver, &listener->op);
    } else if (listener->accepting == ACCEPTING_NOT && listener->fd >= 0) {
        take_queue_and_close(listener);
    }
}

/* Until it has closed it counts as work, for the sake of the clients in its queue. */
static void tell(struct resource *resource, const struct order *order)
{
    lull_listener *listener = container_of(resource, lull_listener, resource);
    if (listener->verb == VERB_SERVE)
        work_begin(&listener->acceptor->work);
    listener->verb = order->verb;
    worker_defer(listener->acceptor, &listener->chore);
}

/* It leaves the registry when it has closed. */
static bool obeyed(const struct resource *resource, enum verb verb)
{
    (void)resource;
    return verb == VERB_SERVE;
}

static void on_arrival(void *arg)
{
    static const struct resource_kind kind = {tell, obeyed, NULL};
    lull_listener *listener = arg;
    registry_add(&listener->acceptor->registry, &listener->resource, &kind);
    worker_defer(listener->acceptor, &listener->chore);
}

static int open_listener(lull_listener *listener, lull_runtime *runtime, const char *address,
                         const lull_handler *handler, size_t size)
{
    if (atomic_load(&runtime->draining))
        return error_set(-ESHUTDOWN, "cannot listen: the runtime is stopping");
    int error = 0;
    for (unsigned i = 0; !error && i < runtime->config.workers; i++)
        error = terms_init(&listener->terms[i], &runtime->members[i], handler, size);
    if (error)
        return error;
    error = bind_open(&listener->bound, runtime, address, SOCK_STREAM, &listener->terms[0].handler);
    if (error)
        return error;
    listener->fd = listener->bound->fd;
    address_format(&listener->bound->address, listener->address);
    for (unsigned i = 0; i < runtime->config.workers; i++)
        listener->terms[i].local = address_is_unix(&listener->bound->address);

    listener->acceptor = runtime->config.workers == 1 ? runtime->members : group_boss(runtime);
    listener->last_dealt = runtime->config.workers - 1;
    listener->chore.run = reconcile;
    listener->op.complete = on_accept;
    listener->back_off.fire = on_back_off_over;
    listener->note.task = (struct inbox_task){on_arrival, listener, TASK_INTERNAL};
    error = post_admitted(listener->acceptor, &listener->note);
    if (!error)
        return 0;
    bind_close(listener->bound);
    return error_set_errno(error, "cannot listen on %s", address);
}

int lull_listen_sized(lull_runtime *runtime, const char *address, const lull_handler *handler,
                      size_t size, void *data, lull_listener **out)
{
    VISIT(runtime);
    if (out)
        *out = NULL;
    lull_listener *listener =
        mem_zalloc(sizeof *listener + runtime->config.workers * sizeof listener->terms[0]);
    if (!listener)
        return error_set_errno(-ENOMEM, "cannot listen");
    listener->data = data;
    const int error = open_listener(listener, runtime, address, handler, size);
    if (error) {
        mem_free(listener);
        return error;
    }
    struct net *net = runtime->net;
    listener->older = atomic_exchange(&net->listeners, listener);
    if (out)
        *out = listener;
    return 0;
}

const char *lull_listener_address(const lull_listener *listener)
{
    return listener->address;
}

void listener_free_all(lull_listener *newest)
{
    for (lull_listener *older; newest; newest = older) {
        older = newest->older;
        mem_free(newest);
    }
}
