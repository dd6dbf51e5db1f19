#include "net/udp/udp_reconcile.h"

#include "net/listen/listen_socket.h"
#include "net/udp/udp_input.h"
#include "net/udp/udp_options.h"
#include "net/udp/udp_output.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

static void on_back_off_over(struct internal_timer *timer)
{
    udp_touch(container_of(timer, lull_udp, back_off));
}

static void on_ready(struct op *op, const struct completion *completion)
{
    lull_udp *udp = container_of(op, lull_udp, watch);
    const bool reads = udp->watched & POLLIN;
    const int ready = completion->result > 0 ? completion->result : 0;
    udp->watch_state = OP_IDLE;
    if (unlikely(completion->result < 0 && completion->result != -ECANCELED))
        udp_back_off(udp, completion->result);
    if (ready & ~POLLIN)
        udp->blocked = false;
    udp_touch(udp);
    if (reads && (ready & ~POLLOUT))
        udp_receive(udp);
}

static void on_timer(struct internal_timer *timer)
{
    udp_touch(container_of(timer, lull_udp, timer));
}

/* True if `span_ns` has passed without progress. If not, has the socket reconciled then. */
static bool has_waited(lull_udp *udp, uint64_t span_ns)
{
    const uint64_t due_ns = sat_add(udp->progress_ns, span_ns);
    if (udp->worker->now() >= due_ns)
        return true;
    internal_timer_start(udp->worker, &udp->timer, due_ns);
    return false;
}

static bool has_input_to_deliver(const lull_udp *udp)
{
    return udp->life == UDP_OPEN && !udp->paused && (udp->held || udp->read_state == UDP_CUTTING);
}

static void obey_on_input(lull_udp *udp)
{
    if (udp->owes_drain && udp->life == UDP_OPEN && udp->handler.on_drain)
        udp->handler.on_drain(udp);
    udp->owes_drain = false;
    if (udp->command >= COMMAND_FLUSH && !udp->handler.client) {
        udp->read_state = UDP_NOT_READING;
        udp_drop_held(udp);
    }
}

static void close_if_ordered(lull_udp *udp)
{
    if (udp->awaiting && !udp->queue.first)
        udp->awaiting = !has_waited(udp, udp->worker->runtime->config.linger_ns);
    const bool owes = udp->refused || udp->awaiting;
    const enum shutdown_command closes_at =
        udp->handler.client ? COMMAND_FINISH_ALL : COMMAND_FINISH;
    if (udp->command == COMMAND_ABORT || (udp->command >= closes_at && !owes))
        lull_udp_close(udp);
}

static void advance_output(lull_udp *udp)
{
    udp_options_settle(udp);
    if (udp->queue.first)
        udp_flush(udp);
    if (udp->refused && run_queue_cost(&udp->queue) <= udp->writable_at) {
        udp->refused = false;
        if (udp->life == UDP_OPEN && udp->handler.on_writable)
            udp->handler.on_writable(udp);
    }
}

static void advance_closing(lull_udp *udp)
{
    lull_worker *worker = udp->worker;
    udp_drop_held(udp);
    if (udp->aborted)
        udp_drop_queue(udp, -ECONNABORTED, COUNTER(worker, bytes_abandoned));
    else if (udp->command == COMMAND_ABORT ||
             (udp->blocked && has_waited(udp, worker->runtime->config.close_timeout_ns)))
        udp_drop_queue(udp, -ETIMEDOUT,
                       udp->command == COMMAND_SERVE ? COUNTER(worker, bytes_abandoned)
                                                     : COUNTER(worker, bytes_cut));
    if (!udp->queue.first)
        udp->life = UDP_CLOSED;
}

static bool wants_input(const lull_udp *udp)
{
    return udp->life == UDP_OPEN && udp->read_state == UDP_READING && !udp->paused && !udp->held &&
           udp->worker->runtime->started;
}

static bool reads_unwatched(const lull_udp *udp)
{
    return udp->skip_poll && udp->command == COMMAND_SERVE && wants_input(udp);
}

static unsigned events_wanted(const lull_udp *udp)
{
    const bool reads = wants_input(udp) && !reads_unwatched(udp);
    return (reads ? POLLIN : 0U) | (udp->blocked && udp->queue.first ? POLLOUT : 0U);
}

/* A watch for too much is left to end by itself, unless the socket has to close. */
static void arm(lull_udp *udp)
{
    struct driver *driver = udp->worker->driver;
    const unsigned wanted = events_wanted(udp);
    if (udp->watch_state == OP_IDLE && wanted && !wheel_started(&udp->back_off.node)) {
        udp->watch_state = OP_ARMED;
        udp->watched = wanted;
        driver->call->watch(driver, &udp->watch, udp->fd, wanted);
    } else if ((wanted & ~udp->watched) || udp->life == UDP_CLOSED) {
        udp->watch_state = op_cancel(driver, &udp->watch, udp->watch_state);
    }
}

/* What is queued in such a socket is the other process's to read. */
static bool is_shared(const lull_udp *udp)
{
    return udp->sock && listen_socket_is_shared(udp->sock);
}

static void finish(lull_udp *udp)
{
    lull_worker *worker = udp->worker;
    assert(!udp->queue.first && !udp->held && !udp->working);
    if (!is_shared(udp))
        udp_drop_unread(udp);
    internal_timer_stop(worker, &udp->timer);
    internal_timer_stop(worker, &udp->back_off);
    worker->driver->call->forget(worker->driver, udp->fd);
    udp_options_restore(udp);
    if (udp->sock)
        listen_socket_close(udp->sock);
    else
        udp->kernel->close(udp->fd);
    udp->outcome.reason = udp->outcome.error ? strerrordesc_np(-udp->outcome.error) : "";
    if (udp->handler.on_close)
        udp->handler.on_close(udp, &udp->outcome);
    registry_remove(&udp->resource);
    mem_free(udp);
}

static void reconcile(struct deferred *deferred)
{
    lull_udp *udp = container_of(deferred, lull_udp, deferred);
    if (unlikely(udp->command != COMMAND_SERVE))
        obey_on_input(udp);
    if (unlikely(has_input_to_deliver(udp)))
        udp_receive(udp);
    advance_output(udp);
    if (reads_unwatched(udp))
        udp_receive(udp);
    if (unlikely(udp->command != COMMAND_SERVE))
        close_if_ordered(udp);
    if (unlikely(udp->life == UDP_CLOSING))
        advance_closing(udp);

    if (reads_unwatched(udp) || has_input_to_deliver(udp) || (udp->queue.first && !udp->blocked))
        udp_touch(udp);
    arm(udp);
    udp_set_working(udp, udp_is_work(udp));
    if (unlikely(udp->life == UDP_CLOSED) && udp->watch_state == OP_IDLE && !deferred->queued)
        finish(udp);
}

/* A successor with fewer workers leaves some of a port's sockets behind. The kernel deals to those
 * until they close, so they go on serving for as long as they can. */
static void limit_input(lull_udp *udp)
{
    const bool given = udp->sock && udp->sock->ownership == SOCKET_GIVEN;
    if (!udp->worker->runtime->started || (udp->handler.client ? given : is_shared(udp)))
        udp->read_state = UDP_NOT_READING;
    else if (udp->sock && !udp->handler.client)
        udp_cut_input(udp,
                      listen_socket_port_is_handed_over(udp->sock) ? UDP_READING : UDP_NOT_READING);
}

static void tell(struct resource *resource, const struct order *order)
{
    lull_udp *udp = container_of(resource, lull_udp, resource);
    if (udp->command == COMMAND_SERVE) {
        udp->owes_drain = true;
        limit_input(udp);
    }
    udp->command = order->command;
    udp_begin_work(udp);
    udp_touch(udp);
}

/* It leaves the registry when it has closed. */
static bool obeyed(const struct resource *resource, enum shutdown_command command)
{
    const lull_udp *udp = const_container_of(resource, lull_udp, resource);
    if (udp->handler.client)
        return command < COMMAND_FINISH_ALL;
    return command < COMMAND_FINISH || (command == COMMAND_FINISH && udp->life != UDP_OPEN);
}

static void describe(const struct resource *resource, struct text *text)
{
    const lull_udp *udp = const_container_of(resource, lull_udp, resource);
    if (udp->queue.first)
        text_add(text, "UDP %s: %zu bytes unsent; ", udp->address, udp->queue.bytes);
    else if (udp->working)
        text_add(text, "UDP %s: %s; ", udp->address,
                 udp->awaiting ? "a reply" : "datagrams to deliver");
}

void udp_adopt(lull_udp *udp)
{
    static const struct resource_kind kind = {tell, obeyed, describe};
    udp->deferred.run = reconcile;
    udp->watch.complete = on_ready;
    udp->timer.fire = on_timer;
    udp->back_off.fire = on_back_off_over;
    registry_add(&udp->worker->registry, &udp->resource, &kind);
    udp_touch(udp);
}
