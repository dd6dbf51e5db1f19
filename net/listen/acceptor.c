#include "net/listen/acceptor.h"

#include "net/address/socket_options.h"
#include "runtime/loop/group.h"
#include "runtime/loop/post.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#define BACK_OFF_NS LULL_MS(50)
#define WARNING_INTERVAL_NS LULL_SECONDS(60)

/* Clients that keep connecting must not keep a closing listener open, nor a turn from ending. */
enum { MAX_LAST_ACCEPTS = 1 << 16, ACCEPTS_PER_TURN = 64 };

struct parked {
    struct queue_link link;
    int fd;
};

static lull_worker *worker_of(const struct acceptor *acceptor)
{
    return acceptor->admission->worker;
}

static const struct kernel *kernel_of(const struct acceptor *acceptor)
{
    return worker_of(acceptor)->runtime->kernel;
}

void acceptor_touch(struct acceptor *acceptor)
{
    if (acceptor->sock)
        worker_defer(worker_of(acceptor), &acceptor->waiter.deferred);
}

static bool is_held(const struct acceptor *acceptor)
{
    return acceptor->owner->paused ||
           (acceptor->admission->holds_borrowed && acceptor->sock->ownership == SOCKET_BORROWED);
}

/* A multishot accept empties the whole queue at once, so it is used only far from the
 * limits. It is also woken alone for each client, which then waits for this thread even if it is
 * blocked and a successor is idle. So it is not used on a socket that may be handed over. */
static enum accept_mode wanted(const struct acceptor *acceptor, size_t room)
{
    if (!room || is_held(acceptor))
        return ACCEPT_NONE;
    return !worker_of(acceptor)->runtime->config.handover &&
                   admission_is_far_from_limits(acceptor->admission)
               ? ACCEPT_MULTISHOT
               : ACCEPT_POLL;
}

static void count_unserved(const struct acceptor *acceptor, uint64_t clients)
{
    if (acceptor->command != COMMAND_SERVE && !acceptor->admission->internal)
        counter_add(COUNTER(worker_of(acceptor), clients_unserved), clients);
}

static void admit(struct acceptor *acceptor, int fd)
{
    const struct listen_socket *sock = acceptor->sock;
    const int family = sock->address.storage.ss_family;
    if (unlikely(family == AF_UNIX || listen_socket_is_shared(sock)))
        options_apply(kernel_of(acceptor), fd, family, SOCK_STREAM, &sock->options);
    list_unlink(&acceptor->waiter.link);
    list_append(&acceptor->admission->waiters, &acceptor->waiter.link);
    admission_record_accept(acceptor->admission, fd);
    if (!acceptor->owner->on_client(acceptor->owner->listener, fd))
        count_unserved(acceptor, 1);
}

static void park(struct acceptor *acceptor, int fd)
{
    struct parked *parked = mem_alloc(sizeof *parked);
    if (!parked) {
        admit(acceptor, fd);
        return;
    }
    parked->fd = fd;
    queue_push(&acceptor->parked, &parked->link);
}

static int unpark(struct acceptor *acceptor)
{
    struct parked *parked = container_of(queue_pop(&acceptor->parked), struct parked, link);
    const int fd = parked->fd;
    mem_free(parked);
    return fd;
}

static int next_client(struct acceptor *acceptor)
{
    return acceptor->parked.first ? unpark(acceptor)
                                  : kernel_of(acceptor)->accept_queued(acceptor->sock->fd);
}

/* These errors of accept4() concern one client that has gone already. */
static bool is_transient(int error)
{
    return error == -ECONNABORTED || error == -EINTR || error == -EPROTO;
}

/* At the descriptor limit accepting fails at once, even with nobody waiting. */
static void back_off(struct acceptor *acceptor, int error)
{
    lull_worker *worker = worker_of(acceptor);
    const uint64_t now_ns = worker->now();
    descriptors_read_limit(&acceptor->admission->descriptors);
    internal_timer_start(worker, &acceptor->back_off, now_ns + BACK_OFF_NS);
    if (now_ns < acceptor->next_warning_ns)
        return;
    acceptor->next_warning_ns = now_ns + WARNING_INTERVAL_NS;
    log_line(&worker->runtime->log, LULL_LOG_WARN,
             "cannot accept on %s: %s%s; new clients wait until that passes",
             acceptor->owner->address, strerrordesc_np(-error),
             error == -EMFILE ? " (the descriptor limit, ulimit -n)" : "");
}

static void on_accept(struct op *op, const struct completion *completion)
{
    struct acceptor *acceptor = container_of(op, struct acceptor, op);
    const int result = completion->result;
    if (result >= 0) {
        const size_t room = admission_room(acceptor->admission);
        if (acceptor->parked.first || wanted(acceptor, room) == ACCEPT_NONE)
            park(acceptor, result);
        else
            admit(acceptor, result);
        if (acceptor->parked.first || wanted(acceptor, sat_sub(room, 1)) != ACCEPT_MULTISHOT)
            acceptor_touch(acceptor);
    } else if (result != -ECANCELED && result != -EAGAIN && !is_transient(result)) {
        back_off(acceptor, result);
    }
    if (!completion->more) {
        acceptor->op_state = OP_IDLE;
        acceptor_touch(acceptor);
    }
}

static void on_readable(struct op *op, const struct completion *completion)
{
    (void)completion;
    struct acceptor *acceptor = container_of(op, struct acceptor, op);
    acceptor->op_state = OP_IDLE;
    acceptor_touch(acceptor);
}

static void on_back_off_over(struct internal_timer *timer)
{
    acceptor_touch(container_of(timer, struct acceptor, back_off));
}

static void disarm(struct acceptor *acceptor)
{
    acceptor->missed_wakeup |= acceptor->mode == ACCEPT_MULTISHOT;
    acceptor->op_state = op_cancel(worker_of(acceptor)->driver, &acceptor->op, acceptor->op_state);
}

static void arm(struct acceptor *acceptor, enum accept_mode mode)
{
    struct driver *driver = worker_of(acceptor)->driver;
    assert(acceptor->op_state == OP_IDLE && mode != ACCEPT_NONE);
    acceptor->op_state = OP_ARMED;
    acceptor->mode = mode;
    acceptor->missed_wakeup = false;
    acceptor->op.complete = mode == ACCEPT_MULTISHOT ? on_accept : on_readable;
    if (mode == ACCEPT_MULTISHOT)
        driver->call->accept(driver, &acceptor->op, acceptor->sock->fd);
    else
        driver->call->watch(driver, &acceptor->op, acceptor->sock->fd, POLLIN);
}

/* Those who wait already are taken one by one, so that the limit holds exactly. */
static void take_queue_and_arm(struct acceptor *acceptor)
{
    size_t room = admission_room(acceptor->admission);
    for (unsigned i = 0; room && i < ACCEPTS_PER_TURN; i++) {
        const enum accept_mode mode = wanted(acceptor, room);
        if (mode == ACCEPT_NONE)
            return;
        const int fd = next_client(acceptor);
        if (fd >= 0) {
            admit(acceptor, fd);
            /* Whoever uses the last of the room goes to the back of the waiters, even if a client
             * has left since. */
            room = room == 1 ? 0 : admission_room(acceptor->admission);
        } else if (fd == -EAGAIN) {
            arm(acceptor, mode);
            return;
        } else if (!is_transient(fd)) {
            back_off(acceptor, fd);
            return;
        }
    }
    if (room)
        acceptor_touch(acceptor);
    else
        admission_wait(acceptor->admission, false);
}

static void serve(struct acceptor *acceptor)
{
    if (acceptor->op_state == OP_IDLE) {
        if (!wheel_started(&acceptor->back_off.node))
            take_queue_and_arm(acceptor);
    } else if (acceptor->parked.first ||
               acceptor->mode != wanted(acceptor, admission_room(acceptor->admission))) {
        disarm(acceptor);
    }
}

static void set_working(struct acceptor *acceptor, bool working)
{
    acceptor->working = work_update(&worker_of(acceptor)->work, acceptor->working, working);
}

static bool can_still_serve(const struct acceptor *acceptor)
{
    const lull_worker *worker = worker_of(acceptor);
    return worker->runtime->started && acceptor->command <= COMMAND_FINISH &&
           !worker_refuses(worker);
}

/* Decides who is waited for: those in the queue now, and nobody who gets past the filter later. A
 * kernel that does not tell the length of the queue leaves only the fixed bound. */
static void filter_new_clients(struct acceptor *acceptor)
{
    if (acceptor->filtered)
        return;
    acceptor->filtered = true;
    listen_socket_filter(acceptor->sock);
    const int queued = listen_socket_queued(acceptor->sock);
    acceptor->owed = queued > 0 ? (unsigned)queued : MAX_LAST_ACCEPTS;
    acceptor->accepts_left = MAX_LAST_ACCEPTS;
}

/* -EAGAIN also when the bound is reached. */
static int accept_last(struct acceptor *acceptor)
{
    while (acceptor->accepts_left) {
        const int fd = kernel_of(acceptor)->accept_queued(acceptor->sock->fd);
        if (fd < 0 && !is_transient(fd))
            return fd;
        acceptor->accepts_left--;
        acceptor->owed -= acceptor->owed > 0;
        if (fd >= 0 && acceptor->filtered)
            listen_socket_unfilter_client(acceptor->sock, fd);
        if (fd >= 0)
            return fd;
    }
    return -EAGAIN;
}

static void admit_while_room(struct acceptor *acceptor)
{
    for (int fd; admission_room_to_close(acceptor->admission) &&
                 (fd = acceptor->parked.first ? unpark(acceptor) : accept_last(acceptor)) >= 0;)
        admit(acceptor, fd);
}

/* A shared queue lives on, but only one process is woken for each client, and a cancelled accept
 * takes its wake-ups with it. */
static void serve_shared_queue(struct acceptor *acceptor)
{
    while (acceptor->parked.first)
        admit(acceptor, unpark(acceptor));
    if (acceptor->missed_wakeup)
        admit_while_room(acceptor);
}

/* Closing resets whoever is still in the queue, though their connect and send have succeeded. So
 * they are accepted first, as descriptors come free. False while some still wait. */
static bool serve_own_queue(struct acceptor *acceptor)
{
    admit_while_room(acceptor); /* before the filter, which costs a client that meets it a second */
    filter_new_clients(acceptor);
    admit_while_room(acceptor);
    /* Only accepting one more tells whether a Unix socket's queue is empty. */
    const int fd = acceptor->parked.first || !acceptor->owed ? -EAGAIN : accept_last(acceptor);
    if (fd >= 0)
        park(acceptor, fd);
    if (acceptor->parked.first)
        admission_wait(acceptor->admission, true);
    else if (fd >= 0) /* there was no memory to park it */
        acceptor_touch(acceptor);
    else if (fd != -EAGAIN && fd != -EINVAL && listen_socket_queued(acceptor->sock))
        back_off(acceptor, fd);
    else
        return true;
    return false;
}

/* True once nobody is left to wait for. */
static bool take_last_clients(struct acceptor *acceptor)
{
    if (!can_still_serve(acceptor))
        return true;
    if (!listen_socket_is_shared(acceptor->sock))
        return serve_own_queue(acceptor);
    serve_shared_queue(acceptor);
    return true;
}

/* The filter stops only SYNs, so a handshake that was under way may complete after the last accept.
 * Serves such clients while it can, and returns the length of the queue at its last look. */
static int serve_late_clients(struct acceptor *acceptor)
{
    int queued, fd;
    while ((queued = listen_socket_queued(acceptor->sock)) > 0 && can_still_serve(acceptor) &&
           admission_room_to_close(acceptor->admission) && (fd = accept_last(acceptor)) >= 0)
        admit(acceptor, fd);
    return queued;
}

/* close() would reset them too, but a Unix socket's queue can be counted only by accepting it. */
static void reset_unserved(struct acceptor *acceptor)
{
    const struct kernel *kernel = kernel_of(acceptor);
    uint64_t count = 0;
    for (; acceptor->parked.first; count++)
        kernel->reset(unpark(acceptor));
    if (!listen_socket_is_shared(acceptor->sock)) {
        const int queued = serve_late_clients(acceptor);
        for (int fd; queued < 0 && (fd = accept_last(acceptor)) >= 0; count++)
            kernel->reset(fd);
        count += queued > 0 ? (unsigned)queued : 0;
    }
    count_unserved(acceptor, count);
}

static void finish(struct acceptor *acceptor)
{
    lull_worker *worker = worker_of(acceptor);
    assert(acceptor->op_state == OP_IDLE);
    reset_unserved(acceptor);
    worker->driver->call->forget(worker->driver, acceptor->sock->fd);
    acceptor->closed_shared = acceptor->sock->ownership != SOCKET_OWN;
    listen_socket_close(acceptor->sock);
    acceptor->sock = NULL;
    internal_timer_stop(worker, &acceptor->back_off);
    list_unlink(&acceptor->waiter.link);
    registry_remove(&acceptor->resource);
    set_working(acceptor, false);
    acceptor->owner->on_closed(acceptor->owner->listener);
}

/* Waiting for a descriptor is not work: connections close only once the runtime has been quiet. */
static void advance_closing(struct acceptor *acceptor)
{
    if (!acceptor->closing)
        listen_socket_withdraw(acceptor->sock);
    acceptor->closing = true;
    if (take_last_clients(acceptor))
        finish(acceptor);
    else
        set_working(acceptor, acceptor->command != COMMAND_SERVE && acceptor->parked.first &&
                                  admission_expects_room(acceptor->admission));
}

static void reconcile(struct deferred *deferred)
{
    struct acceptor *acceptor = container_of(deferred, struct acceptor, waiter.deferred);
    if (acceptor->command == COMMAND_SERVE && !acceptor->owner->closed) {
        if (worker_of(acceptor)->runtime->started)
            serve(acceptor);
    } else if (acceptor->op_state != OP_IDLE) {
        disarm(acceptor);
    } else {
        advance_closing(acceptor);
    }
}

/* The runtime's own listeners answer throughout the drain, unless another process does. */
static bool outlasts(const struct acceptor *acceptor, enum shutdown_command command)
{
    return acceptor->admission->internal && command < COMMAND_ABORT &&
           acceptor->sock->ownership == SOCKET_OWN;
}

/* It counts as work from here, for the sake of the clients in its queue. */
static void tell(struct resource *resource, const struct order *order)
{
    struct acceptor *acceptor = container_of(resource, struct acceptor, resource);
    if (outlasts(acceptor, order->command))
        return;
    set_working(acceptor, true);
    acceptor->command = order->command;
    acceptor_touch(acceptor);
}

/* It leaves the registry when it has closed, which may take the descriptors that COMMAND_FINISH
 * frees. The exit stays at that command meanwhile, so that the last clients can still dial. */
static bool obeyed(const struct resource *resource, enum shutdown_command command)
{
    const struct acceptor *acceptor = const_container_of(resource, struct acceptor, resource);
    return acceptor->command == COMMAND_SERVE || (acceptor->closing && command < COMMAND_FINISH);
}

static void describe(const struct resource *resource, struct text *text)
{
    const struct acceptor *acceptor = const_container_of(resource, struct acceptor, resource);
    if (acceptor->closing)
        text_add(text, "descriptors for the clients queued at %s; ", acceptor->owner->address);
}

void acceptor_init(struct acceptor *acceptor, struct acceptor_owner *owner,
                   struct admission *admission, struct listen_socket *sock)
{
    *acceptor = (struct acceptor){.owner = owner,
                                  .admission = admission,
                                  .sock = sock,
                                  .accepts_left = MAX_LAST_ACCEPTS,
                                  .waiter.deferred.run = reconcile,
                                  .back_off.fire = on_back_off_over};
    sock->unwanted = &owner->closed;
    if (acceptor->admission->internal) /* and so before the start, when no other thread reads it */
        sock->internal = true;
}

void acceptor_start(struct acceptor *acceptor)
{
    static const struct resource_kind kind = {tell, obeyed, describe};
    descriptors_read_limit(&acceptor->admission->descriptors);
    list_prepend(&acceptor->admission->waiters, &acceptor->waiter.link);
    registry_add(&worker_of(acceptor)->registry, &acceptor->resource, &kind);
    acceptor_touch(acceptor);
}
