#include "net/inlet.h"

#include "net/listener.h"
#include "net/options.h"
#include "runtime/group.h"
#include "runtime/post.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#define BACK_OFF_NS LULL_MS(50)
#define COMPLAINT_INTERVAL_NS LULL_SECONDS(60)

/* Clients that keep connecting must not keep a closing listener open, nor a turn from ending. */
enum { MAX_LAST_ACCEPTS = 1 << 16, ACCEPTS_PER_TURN = 64 };

struct parked {
    struct queue_link link;
    int fd;
};

static lull_worker *acceptor_of(const struct inlet *inlet)
{
    return inlet->admission->acceptor;
}

static const struct kernel *kernel_of(const struct inlet *inlet)
{
    return inlet->listener->runtime->kernel;
}

void inlet_touch(struct inlet *inlet)
{
    if (inlet->bound)
        worker_defer(acceptor_of(inlet), &inlet->applicant.chore);
}

static bool is_held(const struct inlet *inlet)
{
    return inlet->listener->paused ||
           (inlet->admission->holds_borrowed && inlet->bound->tenure == TENURE_BORROWED);
}

/* The kernel's own accepting empties the whole queue at once, so it is used only far from the
 * limits. It is also woken alone for each client, which then waits for this thread even if it is
 * blocked and a successor is idle. So it is not used on a socket that may be handed over. */
static enum accepting wanted(const struct inlet *inlet, size_t room)
{
    if (!room || is_held(inlet))
        return ACCEPTING_NOT;
    return !inlet->listener->runtime->config.handover &&
                   admission_is_far_from_limits(inlet->admission)
               ? ACCEPTING_ALL
               : ACCEPTING_COUNTED;
}

static void count_unserved(const struct inlet *inlet, uint64_t clients)
{
    if (inlet->verb != VERB_SERVE && !inlet->admission->aside)
        counter_add(COUNTER(acceptor_of(inlet), clients_unserved), clients);
}

static void admit(struct inlet *inlet, int fd)
{
    const struct bound *bound = inlet->bound;
    const int family = bound->address.storage.ss_family;
    if (unlikely(family == AF_UNIX || bound_is_shared(bound)))
        options_apply(kernel_of(inlet), fd, family, SOCK_STREAM, &bound->options);
    list_unlink(&inlet->applicant.link);
    list_append(&inlet->admission->applicants, &inlet->applicant.link);
    admission_note_accepted(inlet->admission, fd);
    if (!listener_deal(inlet->listener, fd))
        count_unserved(inlet, 1);
}

static void park(struct inlet *inlet, int fd)
{
    struct parked *parked = mem_alloc(sizeof *parked);
    if (!parked) {
        admit(inlet, fd);
        return;
    }
    parked->fd = fd;
    queue_push(&inlet->parked, &parked->link);
}

static int unpark(struct inlet *inlet)
{
    struct parked *parked = container_of(queue_pop(&inlet->parked), struct parked, link);
    const int fd = parked->fd;
    mem_free(parked);
    return fd;
}

static int next_client(struct inlet *inlet)
{
    return inlet->parked.first ? unpark(inlet) : kernel_of(inlet)->accept_queued(inlet->bound->fd);
}

/* These concern one client that has gone already. */
static bool is_passing(int error)
{
    return error == -ECONNABORTED || error == -EINTR || error == -EPROTO;
}

/* At the descriptor limit accepting fails at once, even with nobody waiting. */
static void back_off(struct inlet *inlet, int error)
{
    lull_worker *acceptor = acceptor_of(inlet);
    const uint64_t now_ns = acceptor->now();
    descriptors_read_limit(&inlet->admission->descriptors);
    alarm_start(acceptor, &inlet->back_off, now_ns + BACK_OFF_NS);
    if (now_ns < inlet->next_complaint_ns)
        return;
    inlet->next_complaint_ns = now_ns + COMPLAINT_INTERVAL_NS;
    log_line(&acceptor->runtime->log, LULL_LOG_WARN,
             "cannot accept on %s: %s%s; new clients wait until that passes",
             inlet->listener->address, strerrordesc_np(-error),
             error == -EMFILE ? " (the descriptor limit, ulimit -n)" : "");
}

static void on_accept(struct op *op, const struct completion *completion)
{
    struct inlet *inlet = container_of(op, struct inlet, op);
    const int result = completion->result;
    if (result >= 0) {
        const size_t room = admission_room(inlet->admission);
        if (inlet->parked.first || wanted(inlet, room) == ACCEPTING_NOT)
            park(inlet, result);
        else
            admit(inlet, result);
        if (inlet->parked.first || wanted(inlet, distance(1, room)) != ACCEPTING_ALL)
            inlet_touch(inlet);
    } else if (result != -ECANCELED && result != -EAGAIN && !is_passing(result)) {
        back_off(inlet, result);
    }
    if (!completion->more) {
        inlet->accepting = ACCEPTING_NOT;
        inlet_touch(inlet);
    }
}

static void on_readable(struct op *op, const struct completion *completion)
{
    (void)completion;
    struct inlet *inlet = container_of(op, struct inlet, op);
    inlet->accepting = ACCEPTING_NOT;
    inlet_touch(inlet);
}

static void on_back_off_over(struct alarm *alarm)
{
    inlet_touch(container_of(alarm, struct inlet, back_off));
}

static void disarm(struct inlet *inlet)
{
    struct driver *driver = acceptor_of(inlet)->driver;
    if (inlet->accepting == ACCEPTING_NOT || inlet->accepting == ACCEPTING_CANCELLED)
        return;
    inlet->owes_sweep |= inlet->accepting == ACCEPTING_ALL;
    inlet->accepting = ACCEPTING_CANCELLED;
    driver->call->cancel(driver, &inlet->op);
}

static void arm(struct inlet *inlet, enum accepting how)
{
    struct driver *driver = acceptor_of(inlet)->driver;
    inlet->accepting = how;
    inlet->owes_sweep = false;
    inlet->op.complete = how == ACCEPTING_ALL ? on_accept : on_readable;
    if (how == ACCEPTING_ALL)
        driver->call->accept(driver, &inlet->op, inlet->bound->fd);
    else
        driver->call->watch(driver, &inlet->op, inlet->bound->fd, POLLIN);
}

/* Those who wait already are taken one by one, so that the limit holds exactly. */
static void take_queue_and_arm(struct inlet *inlet)
{
    size_t room = admission_room(inlet->admission);
    for (unsigned i = 0; room && i < ACCEPTS_PER_TURN; i++) {
        const enum accepting how = wanted(inlet, room);
        if (how == ACCEPTING_NOT)
            return;
        const int fd = next_client(inlet);
        if (fd >= 0) {
            admit(inlet, fd);
            /* Whoever takes the last place goes to the back, even if a client has left since. */
            room = room == 1 ? 0 : admission_room(inlet->admission);
        } else if (fd == -EAGAIN) {
            arm(inlet, how);
            return;
        } else if (!is_passing(fd)) {
            back_off(inlet, fd);
            return;
        }
    }
    if (room)
        inlet_touch(inlet);
    else
        admission_wait(inlet->admission, false);
}

static void serve(struct inlet *inlet)
{
    if (inlet->accepting == ACCEPTING_NOT) {
        if (!wheel_started(&inlet->back_off.node))
            take_queue_and_arm(inlet);
    } else if (inlet->parked.first ||
               inlet->accepting != wanted(inlet, admission_room(inlet->admission))) {
        disarm(inlet);
    }
}

static void set_working(struct inlet *inlet, bool working)
{
    if (inlet->working == working)
        return;
    inlet->working = working;
    if (working)
        work_begin(&acceptor_of(inlet)->work);
    else
        work_end(&acceptor_of(inlet)->work, 1);
}

static bool can_still_serve(const struct inlet *inlet)
{
    const lull_worker *acceptor = acceptor_of(inlet);
    return acceptor->runtime->started && inlet->verb <= VERB_FINISH && !worker_refuses(acceptor);
}

/* Fixes who is waited for: those in the queue now, and nobody who gets past the filter later. A
 * kernel that does not tell the length of the queue leaves only the fixed bound. */
static void seal(struct inlet *inlet)
{
    if (inlet->sealed)
        return;
    inlet->sealed = true;
    bound_filter(inlet->bound);
    const int queued = bound_queued(inlet->bound);
    inlet->owed = queued > 0 ? (unsigned)queued : MAX_LAST_ACCEPTS;
    inlet->accepts_left = MAX_LAST_ACCEPTS;
}

/* -EAGAIN also when the bound is reached. */
static int accept_last(struct inlet *inlet)
{
    while (inlet->accepts_left) {
        const int fd = kernel_of(inlet)->accept_queued(inlet->bound->fd);
        if (fd < 0 && !is_passing(fd))
            return fd;
        inlet->accepts_left--;
        inlet->owed -= inlet->owed > 0;
        if (fd >= 0 && inlet->sealed)
            bound_unfilter_client(inlet->bound, fd);
        if (fd >= 0)
            return fd;
    }
    return -EAGAIN;
}

static void admit_while_room(struct inlet *inlet)
{
    for (int fd; admission_room_to_close(inlet->admission) &&
                 (fd = inlet->parked.first ? unpark(inlet) : accept_last(inlet)) >= 0;)
        admit(inlet, fd);
}

/* A shared queue lives on, but only one acceptor is woken for each client, and a cancelled accept
 * takes its wake-ups with it. */
static void sweep_shared_queue(struct inlet *inlet)
{
    while (inlet->parked.first)
        admit(inlet, unpark(inlet));
    if (inlet->owes_sweep)
        admit_while_room(inlet);
}

/* Closing resets whoever is still in the queue, though their connect and send have succeeded. So
 * they are accepted first, as descriptors come free. False while some still wait. */
static bool serve_own_queue(struct inlet *inlet)
{
    admit_while_room(inlet); /* before the filter, which costs a client that meets it a second */
    seal(inlet);
    admit_while_room(inlet);
    /* Only accepting one more tells whether a Unix socket's queue is empty. */
    const int fd = inlet->parked.first || !inlet->owed ? -EAGAIN : accept_last(inlet);
    if (fd >= 0)
        park(inlet, fd);
    if (inlet->parked.first)
        admission_wait(inlet->admission, true);
    else if (fd >= 0) /* there was no memory to park it */
        inlet_touch(inlet);
    else if (fd != -EAGAIN && fd != -EINVAL && bound_queued(inlet->bound))
        back_off(inlet, fd);
    else
        return true;
    return false;
}

/* True once nobody is left to wait for. */
static bool take_last_clients(struct inlet *inlet)
{
    if (!can_still_serve(inlet))
        return true;
    if (!bound_is_shared(inlet->bound))
        return serve_own_queue(inlet);
    sweep_shared_queue(inlet);
    return true;
}

/* The filter stops only SYNs, so a handshake that was under way may complete after the last accept.
 * Serves such clients while it can, and returns the length of the queue at its last look. */
static int serve_late_clients(struct inlet *inlet)
{
    int queued, fd;
    while ((queued = bound_queued(inlet->bound)) > 0 && can_still_serve(inlet) &&
           admission_room_to_close(inlet->admission) && (fd = accept_last(inlet)) >= 0)
        admit(inlet, fd);
    return queued;
}

/* The close would reset them too, but a Unix socket's can be counted in no other way. */
static void turn_away_the_rest(struct inlet *inlet)
{
    const struct kernel *kernel = kernel_of(inlet);
    uint64_t count = 0;
    for (; inlet->parked.first; count++)
        kernel->reset(unpark(inlet));
    if (!bound_is_shared(inlet->bound)) {
        const int queued = serve_late_clients(inlet);
        for (int fd; queued < 0 && (fd = accept_last(inlet)) >= 0; count++)
            kernel->reset(fd);
        count += queued > 0 ? (unsigned)queued : 0;
    }
    count_unserved(inlet, count);
}

static void finish(struct inlet *inlet)
{
    lull_worker *acceptor = acceptor_of(inlet);
    turn_away_the_rest(inlet);
    acceptor->driver->call->forget(acceptor->driver, inlet->bound->fd);
    inlet->lives_on = inlet->bound->tenure != TENURE_OWN;
    bound_close(inlet->bound);
    inlet->bound = NULL;
    alarm_stop(acceptor, &inlet->back_off);
    list_unlink(&inlet->applicant.link);
    registry_remove(&inlet->resource);
    set_working(inlet, false);
    listener_leave(inlet->listener);
}

/* Waiting for a descriptor is not work: connections close only once the runtime has been quiet. */
static void advance_closing(struct inlet *inlet)
{
    if (!inlet->closing)
        bound_withdraw(inlet->bound);
    inlet->closing = true;
    if (take_last_clients(inlet))
        finish(inlet);
    else
        set_working(inlet, inlet->verb != VERB_SERVE && inlet->parked.first &&
                               admission_expects_room(inlet->admission));
}

static void reconcile(struct chore *chore)
{
    struct inlet *inlet = container_of(chore, struct inlet, applicant.chore);
    if (inlet->verb == VERB_SERVE && !inlet->listener->closed) {
        if (inlet->listener->runtime->started)
            serve(inlet);
    } else if (inlet->accepting != ACCEPTING_NOT) {
        disarm(inlet);
    } else {
        advance_closing(inlet);
    }
}

/* The runtime's own listeners answer throughout the drain, unless another process does. */
static bool outlasts(const struct inlet *inlet, enum verb verb)
{
    return inlet->admission->aside && verb < VERB_ABORT && inlet->bound->tenure == TENURE_OWN;
}

/* It counts as work from here, for the sake of the clients in its queue. */
static void tell(struct resource *resource, const struct order *order)
{
    struct inlet *inlet = container_of(resource, struct inlet, resource);
    if (outlasts(inlet, order->verb))
        return;
    set_working(inlet, true);
    inlet->verb = order->verb;
    inlet_touch(inlet);
}

/* It leaves the registry when it has closed, which may take the descriptors that VERB_FINISH frees.
 * The exit stays at that verb meanwhile, so that the last clients can still dial. */
static bool obeyed(const struct resource *resource, enum verb verb)
{
    const struct inlet *inlet = const_container_of(resource, struct inlet, resource);
    return inlet->verb == VERB_SERVE || (inlet->closing && verb < VERB_FINISH);
}

static void describe(const struct resource *resource, struct text *text)
{
    const struct inlet *inlet = const_container_of(resource, struct inlet, resource);
    if (inlet->closing)
        text_add(text, "descriptors for the clients queued at %s; ", inlet->listener->address);
}

void inlet_init(struct inlet *inlet, lull_listener *listener, struct bound *bound)
{
    *inlet = (struct inlet){.listener = listener,
                            .admission = listener->admission,
                            .bound = bound,
                            .accepts_left = MAX_LAST_ACCEPTS,
                            .applicant.chore.run = reconcile,
                            .back_off.fire = on_back_off_over};
    bound->unwanted = &listener->closed;
    if (inlet->admission->aside) /* and so before the start, when no other thread reads it */
        bound->internal = true;
}

void inlet_start(struct inlet *inlet)
{
    static const struct resource_kind kind = {tell, obeyed, describe};
    descriptors_read_limit(&inlet->admission->descriptors);
    list_prepend(&inlet->admission->applicants, &inlet->applicant.link);
    registry_add(&acceptor_of(inlet)->registry, &inlet->resource, &kind);
    inlet_touch(inlet);
}
