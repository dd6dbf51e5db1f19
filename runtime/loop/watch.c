/* lull_watch. Its calls only record what is wanted. A deferred callback arms the driver's one-shot
 * watch, and again after each completion, which makes it level-triggered. Only that callback frees
 * a watch that is in use. */
#include "runtime/driver/op.h"
#include "runtime/loop/state.h"
#include "runtime/memory/alloc.h"

#include <lull/watch.h>

#include <errno.h>
#include <poll.h>

#define SPURIOUS_EVENT_PAUSE_NS LULL_MS(2)

struct lull_watch {
    struct op op;
    struct deferred deferred;
    struct internal_timer pause;
    struct resource resource;
    lull_worker *worker;
    lull_watch_fn *on_ready;
    void *arg;
    int fd;
    unsigned events; /* 0 when stopped */
    enum op_state state;
    bool in_use; /* it is registered: started, or the loop still points to it */
    bool known;  /* to the driver, which may keep something for the descriptor */
    bool freed;
};

static bool runtime_ends(const lull_watch *watch)
{
    return watch->worker->registry.order.command == COMMAND_ABORT;
}

static void reconcile_soon(lull_watch *watch)
{
    worker_defer(watch->worker, &watch->deferred);
}

void lull_watch_stop(lull_watch *watch)
{
    if (!watch->events)
        return;
    struct driver *driver = watch->worker->driver;
    watch->state = op_cancel(driver, &watch->op, watch->state);
    if (watch->known)
        driver->call->forget(driver, watch->fd);
    watch->known = false;
    watch->events = 0;
    internal_timer_stop(watch->worker, &watch->pause);
    reconcile_soon(watch);
}

static void fail(lull_watch *watch, int error)
{
    lull_watch_stop(watch);
    watch->on_ready(watch->arg, error);
}

static void on_complete(struct op *op, const struct completion *completion)
{
    lull_watch *watch = container_of(op, lull_watch, op);
    const bool stale = watch->state == OP_CANCELLING; /* it may be about another file by now */
    const int result = completion->result;
    watch->state = OP_IDLE;
    reconcile_soon(watch);
    if (stale)
        return;
    if (result < 0 || result & POLLNVAL) {
        fail(watch, result < 0 ? result : -EBADF);
        return;
    }
    const int ready = (result & (POLLIN | POLLERR | POLLHUP) ? LULL_READABLE : 0) |
                      (result & (POLLOUT | POLLERR | POLLHUP) ? LULL_WRITABLE : 0);
    /* io_uring reports a peer's half-close unasked, and would do so again at once. */
    if (ready & (int)watch->events)
        watch->on_ready(watch->arg, ready & (int)watch->events);
    else
        internal_timer_start(watch->worker, &watch->pause,
                             watch->worker->now() + SPURIOUS_EVENT_PAUSE_NS);
}

static void end_pause(struct internal_timer *timer)
{
    reconcile_soon(container_of(timer, lull_watch, pause));
}

static void arm(lull_watch *watch)
{
    struct driver *driver = watch->worker->driver;
    watch->state = OP_ARMED;
    watch->known = true;
    driver->call->watch(driver, &watch->op, watch->fd,
                        (watch->events & LULL_READABLE ? POLLIN : 0U) |
                            (watch->events & LULL_WRITABLE ? POLLOUT : 0U));
}

static void reconcile(struct deferred *deferred)
{
    lull_watch *watch = container_of(deferred, lull_watch, deferred);
    if (watch->events && runtime_ends(watch)) {
        fail(watch, -ECANCELED);
        return;
    }
    if (watch->state != OP_IDLE || wheel_started(&watch->pause.node))
        return;
    if (watch->events) {
        arm(watch);
        return;
    }
    registry_remove(&watch->resource);
    watch->in_use = false;
    if (watch->freed)
        mem_free(watch);
}

static void tell(struct resource *resource, const struct order *order)
{
    if (order->command == COMMAND_ABORT)
        reconcile_soon(container_of(resource, lull_watch, resource));
}

int lull_watch_new(lull_watch **out, lull_worker *worker, lull_watch_fn *on_ready, void *arg)
{
    lull_watch *watch = mem_alloc(sizeof *watch);
    *out = watch;
    if (!watch)
        return -ENOMEM;
    *watch = (lull_watch){.op.complete = on_complete,
                          .deferred.run = reconcile,
                          .pause.fire = end_pause,
                          .worker = worker,
                          .on_ready = on_ready,
                          .arg = arg};
    return 0;
}

int lull_watch_start(lull_watch *watch, int fd, unsigned events)
{
    static const struct resource_kind kind = {tell, resource_obeys_by_leaving, NULL};
    if (!events || events > (LULL_READABLE | LULL_WRITABLE))
        return -EINVAL;
    if (fd < 0)
        return -EBADF;
    if (runtime_ends(watch))
        return -ESHUTDOWN;
    lull_watch_stop(watch);
    watch->fd = fd;
    watch->events = events;
    if (!watch->in_use)
        registry_add(&watch->worker->registry, &watch->resource, &kind);
    watch->in_use = true;
    reconcile_soon(watch);
    return 0;
}

void lull_watch_free(lull_watch *watch)
{
    if (watch && watch->in_use) {
        lull_watch_stop(watch);
        watch->freed = true;
    } else {
        mem_free(watch);
    }
}
