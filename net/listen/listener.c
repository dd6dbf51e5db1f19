#include "net/listen/listener.h"

#include "net/conn/drive.h"
#include "net/listen/bind.h"
#include "net/listen/newcomers.h"
#include "net/parts.h"
#include "runtime/loop/post.h"
#include "runtime/util/error.h"

#include <errno.h>

static void destroy(lull_listener *listener)
{
    for (unsigned i = 0; i < listener->worker_count; i++)
        origin_destroy(&listener->per_worker[i].origin);
    mem_free(listener->acceptors);
    mem_free(listener);
}

static void listener_leave(lull_listener *listener)
{
    if (atomic_fetch_sub(&listener->users, 1) > 1)
        return;
    struct listener_list *list = net_of(listener->runtime)->listeners;
    pthread_mutex_lock(&list->lock);
    list_unlink(&listener->link);
    pthread_mutex_unlock(&list->lock);
    destroy(listener);
}

void listener_list_init(struct listener_list *list)
{
    pthread_mutex_init(&list->lock, NULL);
    list_init(&list->all);
}

void listener_list_destroy(struct listener_list *list)
{
    while (!list_empty(&list->all))
        destroy(container_of(list_shift(&list->all), lull_listener, link));
    pthread_mutex_destroy(&list->lock);
}

static void release_client(struct conn_origin *origin)
{
    lull_listener *listener = container_of(origin, struct worker_listener, origin)->listener;
    admission_make_room(listener->admission);
    listener_leave(listener);
}

/* The worker with the fewest connections; they take turns when level. */
static struct conn_origin *choose(lull_listener *listener)
{
    const unsigned count = listener->worker_count;
    const unsigned first = listener->last_chosen + 1;
    size_t least = SIZE_MAX;
    for (unsigned i = first; i < first + count; i++) {
        const size_t load = atomic_load_explicit(&listener->per_worker[i % count].origin.set->load,
                                                 memory_order_relaxed);
        if (load < least) {
            least = load;
            listener->last_chosen = i % count;
        }
    }
    return &listener->per_worker[listener->last_chosen].origin;
}

static void adopt(void *conn)
{
    drive_start(conn);
}

/* Gives an accepted socket to the worker that has fewest. False if it had to be reset, for want of
 * memory or because the worker is stopping. */
static bool listener_dispatch(lull_listener *listener, int fd)
{
    struct conn_origin *origin = choose(listener);
    lull_conn *conn = drive_new(origin, fd, listener->data);
    atomic_fetch_add_explicit(&origin->set->load, 1, memory_order_relaxed);
    atomic_fetch_add(&listener->users, 1);
    newcomers_add(origin->worker);
    if (conn && origin->worker == here.worker) {
        drive_start(conn);
    } else if (!conn ||
               post_task(origin->worker, (struct inbox_task){adopt, conn, TASK_INTERNAL})) {
        atomic_fetch_sub_explicit(&origin->set->load, 1, memory_order_relaxed);
        atomic_fetch_sub(&listener->users, 1);
        newcomers_take_back(origin->worker);
        listener->runtime->kernel->reset(fd);
        if (conn)
            drive_discard(conn);
        return false;
    }
    return true;
}

static lull_worker *worker_of(const lull_listener *listener)
{
    return listener->admission->worker;
}

static void on_arrival(void *arg)
{
    lull_listener *listener = arg;
    for (unsigned i = 0; i < listener->acceptor_count; i++)
        acceptor_start(&listener->acceptors[i]);
    listener_leave(listener);
}

static void on_nudge(void *arg)
{
    lull_listener *listener = arg;
    listener->nudged = false;
    for (unsigned i = 0; i < listener->acceptor_count; i++)
        acceptor_touch(&listener->acceptors[i]);
    listener_leave(listener);
}

/* A message that comes after the accepting worker has stopped is never run, and net_destroy() frees
 * it. */
static void nudge(lull_listener *listener)
{
    if (atomic_exchange(&listener->nudged, true))
        return;
    atomic_fetch_add(&listener->users, 1);
    post_node(worker_of(listener), &listener->nudge);
}

static int init_workers(lull_listener *listener, const lull_handler *handler, size_t size)
{
    static const struct origin_ops ops = {.opening_over = newcomers_settle,
                                          .release = release_client};
    lull_runtime *runtime = listener->runtime;
    const bool internal = listener->admission->internal;
    lull_worker *servers = internal ? group_boss(runtime) : runtime->members;
    for (unsigned i = 0; i < (internal ? 1 : runtime->config.workers); i++) {
        struct worker_listener *part = &listener->per_worker[i];
        const int error =
            origin_init(&part->origin, &servers[i], ROLE_ACCEPTED, &ops, handler, size);
        if (error)
            return error;

        part->listener = listener;
        listener->last_chosen = listener->worker_count++;
    }
    return 0;
}

static int start_accepting(lull_listener *listener, struct listen_socket *const *sockets,
                           unsigned count)
{
    listener->owner = (struct acceptor_owner){.listener = listener,
                                              .address = listener->address,
                                              .on_client = listener_dispatch,
                                              .on_closed = listener_leave};
    listener->acceptor_count = count;
    for (unsigned i = 0; i < count; i++)
        acceptor_init(&listener->acceptors[i], &listener->owner, listener->admission, sockets[i]);
    for (unsigned i = 0; i < listener->worker_count; i++)
        listener->per_worker[i].origin.local = address_is_unix(&sockets[0]->address);
    address_format(&sockets[0]->address, listener->address);
    listener->users = count + 2; /* the program and the arrival too */
    listener->arrival.task = (struct inbox_task){on_arrival, listener, TASK_INTERNAL};
    listener->nudge.task = (struct inbox_task){on_nudge, listener, TASK_INTERNAL | TASK_BACKGROUND};
    return post_admitted(worker_of(listener), &listener->arrival);
}

static int open_sockets(lull_listener *listener, const char *address)
{
    struct listen_socket *sockets[BIND_ADDRESSES_MAX];
    /* First, since a socket from a handover is there to be taken only once. */
    listener->acceptors = mem_alloc(BIND_ADDRESSES_MAX * sizeof *listener->acceptors);
    if (!listener->acceptors)
        return error_set_errno(-ENOMEM, "cannot listen");
    const int count = bind_open_all(sockets, BIND_ADDRESSES_MAX, listener->runtime, address,
                                    SOCK_STREAM, &listener->per_worker[0].origin.handler);
    if (count < 0)
        return count;
    const int error = start_accepting(listener, sockets, (unsigned)count);
    if (!error)
        return 0;
    for (int i = 0; i < count; i++)
        listen_socket_close(sockets[i]);
    return error_set_errno(error, "cannot listen on %s", address);
}

static int open_listener(struct admission *admission, const char *address,
                         const lull_handler *handler, size_t size, void *data, lull_listener **out)
{
    lull_runtime *runtime = admission->worker->runtime;
    if (out)
        *out = NULL;
    if (atomic_load(&runtime->draining))
        return error_set(-ESHUTDOWN, "cannot listen: the runtime is stopping");
    lull_listener *listener =
        mem_zalloc(sizeof *listener + runtime->config.workers * sizeof listener->per_worker[0]);
    if (!listener)
        return error_set_errno(-ENOMEM, "cannot listen");
    listener->runtime = runtime;
    listener->admission = admission;
    listener->data = data;
    int error = init_workers(listener, handler, size);
    if (!error)
        error = open_sockets(listener, address);
    if (error) {
        destroy(listener);
        return error;
    }
    struct listener_list *list = net_of(runtime)->listeners;
    pthread_mutex_lock(&list->lock);
    list_append(&list->all, &listener->link);
    pthread_mutex_unlock(&list->lock);
    if (out)
        *out = listener;
    return 0;
}

int lull_listen_sized(lull_runtime *runtime, const char *address, const lull_handler *handler,
                      size_t size, void *data, lull_listener **out)
{
    VISIT(runtime);
    return open_listener(net_of(runtime)->admission, address, handler, size, data, out);
}

int listener_open_internal(lull_runtime *runtime, const char *address, const lull_handler *handler,
                           void *data, lull_listener **out)
{
    return open_listener(net_of(runtime)->internal_admission, address, handler, sizeof *handler,
                         data, out);
}

const char *lull_listener_address(const lull_listener *listener)
{
    return listener->address;
}

bool listener_is_shared(const lull_listener *listener)
{
    const struct acceptor *acceptor = listener->acceptors;
    return acceptor->sock ? acceptor->sock->ownership != SOCKET_OWN : acceptor->closed_shared;
}

static void set_paused(lull_listener *listener, bool paused)
{
    VISIT(listener->runtime);
    listener->owner.paused = paused;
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
    listener->owner.closed = true;
    listen_table_mark_unwanted(listener->runtime);
    nudge(listener);
    listener_leave(listener);
}
