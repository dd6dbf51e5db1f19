#include "shutdown/handover/handover.h"

#include "net/listen/bind.h"
#include "net/listen/listen_socket.h"
#include "runtime/util/error.h"
#include "shutdown/handover/give.h"
#include "shutdown/handover/take.h"
#include "shutdown/request.h"

#include <errno.h>
#include <poll.h>
#include <strings.h>
#include <unistd.h>

#define BACK_OFF_NS LULL_MS(50)
#define LISTENERS_POLL_NS LULL_MS(5)

enum { CONTROL_MODE = 0600, CONTROL_TEXT_SIZE = 256 };

static lull_worker *boss_of(const struct handover *handover)
{
    return group_boss(handover->runtime);
}

static void reconcile_soon(struct handover *handover)
{
    worker_defer(boss_of(handover), &handover->deferred);
}

/* Other successors wait in the control socket's queue, for this process or the next. */
static void accept_successor(struct handover *handover)
{
    lull_worker *boss = boss_of(handover);
    const int fd = handover->runtime->kernel->accept_queued(handover->control->fd);
    handover->timed_out = false;
    if (fd >= 0) {
        handover->link = fd;
        handover_give(handover);
    } else if (fd != -EAGAIN) {
        internal_timer_start(boss, &handover->timeout, boss->now() + BACK_OFF_NS);
    }
}

static void take_step(struct handover *handover)
{
    struct message message;
    const int error = handover_receive(handover, &message);
    if (error != -EAGAIN)
        handover->step(handover, error ? NULL : &message, error);
    else if (handover->timed_out)
        handover->step(handover, NULL, -ETIMEDOUT);
}

static void close_control(struct handover *handover)
{
    if (handover->control)
        listen_socket_close(handover->control);
    handover->control = NULL;
}

/* Whether a process that started during this one's drain would miss the saved state, or find an
 * address taken. */
static bool must_stop_first(struct handover *handover)
{
    return handover_is_barred(handover) || handover->runtime->config.admin ||
           listen_table_occupies_address(handover->runtime, SOCK_DGRAM);
}

/* Lent sockets stay lent, since the successor will take the hang-up to mean that it is alone. One
 * that comes too early is left waiting in its queue until this process has stopped or, if that is
 * enough, until the listeners have served their queues and closed. */
static void leave(struct handover *handover)
{
    lull_worker *boss = boss_of(handover);
    handover_hang_up(handover);
    if (!handover->control ||
        (!listen_socket_is_shared(handover->control) && must_stop_first(handover)))
        return;
    if (!listen_socket_is_shared(handover->control) &&
        listen_table_occupies_address(handover->runtime, SOCK_STREAM))
        internal_timer_start(boss, &handover->timeout, boss->now() + LISTENERS_POLL_NS);
    else
        close_control(handover);
}

static void watch(struct handover *handover, int fd)
{
    struct driver *driver = boss_of(handover)->driver;
    handover->watched_fd = fd;
    handover->op_state = OP_ARMED;
    driver->call->watch(driver, &handover->op, fd, POLLIN);
}

static bool is_over(const struct handover *handover)
{
    return handover->draining || handover->given || handover->failed;
}

static void reconcile(struct deferred *deferred)
{
    struct handover *handover = container_of(deferred, struct handover, deferred);
    struct driver *driver = boss_of(handover)->driver;
    if (handover->op_state != OP_IDLE) {
        if (handover->timed_out || handover->draining)
            handover->op_state = op_cancel(driver, &handover->op, handover->op_state);
        return;
    }
    if (handover->step)
        take_step(handover);
    else if (!is_over(handover))
        accept_successor(handover);

    if (is_over(handover))
        leave(handover);
    else if (handover->step)
        watch(handover, handover->link);
    else if (!wheel_started(&handover->timeout.node))
        watch(handover, handover->control->fd);
}

static void on_readable(struct op *op, const struct completion *completion)
{
    (void)completion;
    struct handover *handover = container_of(op, struct handover, op);
    struct driver *driver = boss_of(handover)->driver;
    driver->call->forget(driver, handover->watched_fd);
    handover->op_state = OP_IDLE;
    reconcile_soon(handover);
}

static void on_timeout(struct internal_timer *timer)
{
    struct handover *handover = container_of(timer, struct handover, timeout);
    handover->timed_out = true;
    reconcile_soon(handover);
}

static void tell(struct resource *resource, const struct order *order)
{
    (void)order;
    struct handover *handover = container_of(resource, struct handover, resource);
    handover->draining = true;
    reconcile_soon(handover);
}

void handover_serving(struct exit *exit)
{
    struct handover *handover = &exit->handover;
    if (!handover->runtime || !handover->runtime->started || handover->draining)
        return;
    /* One that is to stop takes nothing over, and must not accept on the control socket. */
    if (handover->link >= 0 && request_made(exit))
        handover->draining = true;
    else if (handover->link >= 0)
        handover_confirm(handover);
    reconcile_soon(handover);
}

static int open_control(struct handover *handover)
{
    const char *setting = handover->runtime->config.handover;
    char buffer[CONTROL_TEXT_SIZE];
    struct text text = text_over(buffer, sizeof buffer);
    struct address address;
    text_add(&text, "%s%s", strncasecmp(setting, "unix:", sizeof "unix") ? "unix:" : "", setting);
    int error = address_parse(&address, buffer, ADDRESS_LISTEN);
    if (!error)
        error = handover_take(handover, &address);
    const lull_handler options = {.unix_mode = address_path(&address) ? CONTROL_MODE : 0};
    if (!error)
        error = bind_open(&handover->control, handover->runtime, buffer, SOCK_SEQPACKET, &options);
    if (!error)
        handover->control->internal = true;
    return error;
}

int handover_init(struct exit *exit)
{
    static const struct resource_kind kind = {tell, NULL, NULL};
    struct handover *handover = &exit->handover;
    if (!exit->runtime->config.handover)
        return 0;
    *handover = (struct handover){.exit = exit,
                                  .runtime = exit->runtime,
                                  .user = geteuid(),
                                  .link = -1,
                                  .unanswered_link = -1,
                                  .deferred.run = reconcile,
                                  .op.complete = on_readable,
                                  .timeout.fire = on_timeout};
    registry_add(&boss_of(handover)->registry, &handover->resource, &kind);
    const int error = open_control(handover);
    return error ? error_set(error, "LULL_HANDOVER: %s", lull_error()) : 0;
}

void handover_destroy(struct exit *exit)
{
    struct handover *handover = &exit->handover;
    if (!handover->runtime)
        return;
    handover_hang_up(handover);
    close_control(handover);
    if (handover->unanswered_link >= 0)
        handover->runtime->kernel->close(handover->unanswered_link);
    handover->runtime = NULL;
}
