#include "net/listen/listener.h"

#include "net/conn/conn.h"
#include "net/listen/bind.h"
#include "net/net.h"
#include "runtime/loop/post.h"
#include "runtime/util/error.h"

#include <errno.h>

static void destroy(lull_listener *listener)
{
    for (unsigned i = 0; i < listener->seat_count; i++)
        terms_destroy(&listener->seats[i].terms);
    mem_free(listener->inlets);
    mem_free(listener);
}

void listener_leave(lull_listener *listener)
{
    if (atomic_fetch_sub(&listener->users, 1) > 1)
        return;
    struct net *net = net_of(listener->runtime);
    pthread_mutex_lock(&net->lock);
    list_unlink(&listener->link);
    pthread_mutex_unlock(&net->lock);
    destroy(listener);
}

void listener_free_all(struct list *listeners)
{
    while (!list_empty(listeners))
        destroy(container_of(list_shift(listeners), lull_listener, link));
}

static void release_seat(struct terms *terms)
{
    lull_listener *listener = container_of(terms, struct seat, terms)->listener;
    admission_make_room(listener->admission);
    listener_leave(listener);
}

/* The worker with the fewest connections; they take turns when level. */
static struct terms *choose(lull_listener *listener)
{
    const unsigned count = listener->seat_count;
    const unsigned first = listener->last_dealt + 1;
    size_t least = SIZE_MAX;
    for (unsigned i = first; i < first + count; i++) {
        const size_t load =
            atomic_load_explicit(&listener->seats[i % count].terms.set->load, memory_order_relaxed);
        if (load < least) {
            least = load;
            listener->last_dealt = i % count;
        }
    }
    return &listener->seats[listener->last_dealt].terms;
}

static void adopt(void *conn)
{
    conn_adopt(conn);
}

bool listener_deal(lull_listener *listener, int fd)
{
    struct terms *terms = choose(listener);
    lull_conn *conn = conn_new(terms, fd, listener->data);
    atomic_fetch_add_explicit(&terms->set->load, 1, memory_order_relaxed);
    atomic_fetch_add(&listener->users, 1);
    newcomers_add(terms->worker);
    if (conn && terms->worker == here.worker) {
        conn_adopt(conn);
    } else if (!conn || post_task(terms->worker, (struct inbox_task){adopt, conn, TASK_INTERNAL})) {
        atomic_fetch_sub_explicit(&terms->set->load, 1, memory_order_relaxed);
        atomic_fetch_sub(&listener->users, 1);
        newcomers_take_back(terms->worker);
        listener->runtime->kernel->reset(fd);
        if (conn)
            conn_free(conn);
        return false;
    }
    return true;
}

static lull_worker *acceptor_of(const lull_listener *listener)
{
    return listener->admission->acceptor;
}

static void on_arrival(void *arg)
{
    lull_listener *listener = arg;
    for (unsigned i = 0; i < listener->inlet_count; i++)
        inlet_start(&listener->inlets[i]);
    listener_leave(listener);
}

static void on_nudge(void *arg)
{
    lull_listener *listener = arg;
    listener->nudged = false;
    for (unsigned i = 0; i < listener->inlet_count; i++)
        inlet_touch(&listener->inlets[i]);
    listener_leave(listener);
}

/* A note that comes after the acceptor has stopped is never run, and net_destroy() frees it. */
static void nudge(lull_listener *listener)
{
    if (atomic_exchange(&listener->nudged, true))
        return;
    atomic_fetch_add(&listener->users, 1);
    post_node(acceptor_of(listener), &listener->nudge);
}

static int make_seats(lull_listener *listener, const lull_handler *handler, size_t size)
{
    lull_runtime *runtime = listener->runtime;
    const bool aside = listener->admission->aside;
    lull_worker *servers = aside ? group_boss(runtime) : runtime->members;
    for (unsigned i = 0; i < (aside ? 1 : runtime->config.workers); i++) {
        struct seat *seat = &listener->seats[i];
        const int error = terms_init(&seat->terms, &servers[i], handler, size);
        if (error)
            return error;
        seat->terms.release = release_seat;
        seat->listener = listener;
        listener->last_dealt = listener->seat_count++;
    }
    return 0;
}

static int send_to_acceptor(lull_listener *listener, struct bound *const *sockets, unsigned count)
{
    listener->inlet_count = count;
    for (unsigned i = 0; i < count; i++)
        inlet_init(&listener->inlets[i], listener, sockets[i]);
    for (unsigned i = 0; i < listener->seat_count; i++)
        listener->seats[i].terms.local = address_is_unix(&sockets[0]->address);
    address_format(&sockets[0]->address, listener->address);
    listener->users = count + 2; /* the program and the arrival too */
    listener->arrival.task = (struct inbox_task){on_arrival, listener, TASK_INTERNAL};
    listener->nudge.task = (struct inbox_task){on_nudge, listener, TASK_INTERNAL | TASK_BACKGROUND};
    return post_admitted(acceptor_of(listener), &listener->arrival);
}

static int open_sockets(lull_listener *listener, const char *address)
{
    struct bound *sockets[PLACES_MAX];
    /* First, since a socket from a handover is there to be taken only once. */
    listener->inlets = mem_alloc(PLACES_MAX * sizeof *listener->inlets);
    if (!listener->inlets)
        return error_set_errno(-ENOMEM, "cannot listen");
    const int count = bind_open_all(sockets, PLACES_MAX, listener->runtime, address, SOCK_STREAM,
                                    &listener->seats[0].terms.handler);
    if (count < 0)
        return count;
    const int error = send_to_acceptor(listener, sockets, (unsigned)count);
    if (!error)
        return 0;
    for (int i = 0; i < count; i++)
        bound_close(sockets[i]);
    return error_set_errno(error, "cannot listen on %s", address);
}

static int open_listener(struct admission *admission, const char *address,
                         const lull_handler *handler, size_t size, void *data, lull_listener **out)
{
    lull_runtime *runtime = admission->acceptor->runtime;
    if (out)
        *out = NULL;
    if (atomic_load(&runtime->draining))
        return error_set(-ESHUTDOWN, "cannot listen: the runtime is stopping");
    lull_listener *listener =
        mem_zalloc(sizeof *listener + runtime->config.workers * sizeof listener->seats[0]);
    if (!listener)
        return error_set_errno(-ENOMEM, "cannot listen");
    listener->runtime = runtime;
    listener->admission = admission;
    listener->data = data;
    int error = make_seats(listener, handler, size);
    if (!error)
        error = open_sockets(listener, address);
    if (error) {
        destroy(listener);
        return error;
    }
    struct net *net = net_of(runtime);
    pthread_mutex_lock(&net->lock);
    list_append(&net->listeners, &listener->link);
    pthread_mutex_unlock(&net->lock);
    if (out)
        *out = listener;
    return 0;
}

int lull_listen_sized(lull_runtime *runtime, const char *address, const lull_handler *handler,
                      size_t size, void *data, lull_listener **out)
{
    VISIT(runtime);
    return open_listener(&net_of(runtime)->admission, address, handler, size, data, out);
}

int listener_open_aside(lull_runtime *runtime, const char *address, const lull_handler *handler,
                        void *data, lull_listener **out)
{
    return open_listener(&net_of(runtime)->aside_admission, address, handler, sizeof *handler, data,
                         out);
}

const char *lull_listener_address(const lull_listener *listener)
{
    return listener->address;
}

bool listener_is_shared(const lull_listener *listener)
{
    const struct inlet *inlet = listener->inlets;
    return inlet->bound ? inlet->bound->tenure != TENURE_OWN : inlet->lives_on;
}

static void set_paused(lull_listener *listener, bool paused)
{
    VISIT(listener->runtime);
    listener->paused = paused;
    nudge(listener);
}

void lull_listener_pause(lull_listener *listener)
{
    set_paused(listener, true);
}

void lull_listener_resume(lull_listener *listener)
{
    set_paused(listener, false);
}

void lull_listener_close(lull_listener *listener)
{
    if (!listener)
        return;
    VISIT(listener->runtime);
    listener->closed = true;
    bound_note_unwanted(listener->runtime);
    nudge(listener);
    listener_leave(listener);
}
