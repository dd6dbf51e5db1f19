#include "net/udp/udp.h"

#define BACK_OFF_NS LULL_MS(10)

bool udp_is_work(const lull_udp *udp)
{
    if (udp->command == COMMAND_SERVE || udp->life != UDP_OPEN)
        return false;
    if (udp->owes_drain || udp->awaiting)
        return true;
    return !udp->handler.client && (udp->read_state == UDP_CUTTING || udp->held);
}

void udp_set_working(lull_udp *udp, bool working)
{
    if (udp->working == working)
        return;
    udp->working = working;
    if (working)
        work_begin(&udp->worker->work);
    else
        work_end(&udp->worker->work, 1);
}

void udp_begin_work(lull_udp *udp)
{
    if (udp_is_work(udp))
        udp_set_working(udp, true);
}

void udp_back_off(lull_udp *udp, int error)
{
    udp->skip_poll = false;
    internal_timer_start(udp->worker, &udp->back_off, udp->worker->now() + BACK_OFF_NS);
    if (udp->life == UDP_OPEN && udp->handler.on_error)
        udp->handler.on_error(udp, error, NULL);
}

void lull_udp_close(lull_udp *udp)
{
    if (udp->life != UDP_OPEN)
        return;
    udp->life = UDP_CLOSING;
    udp->progress_ns = udp->worker->now();
    udp_touch(udp);
}

void lull_udp_pause(lull_udp *udp)
{
    udp->paused = true;
}

void lull_udp_resume(lull_udp *udp)
{
    udp->paused = false;
    if (udp->life == UDP_OPEN)
        udp_touch(udp);
}

void lull_udp_abort(lull_udp *udp)
{
    udp->aborted = true;
    lull_udp_close(udp);
    if (udp->life != UDP_CLOSED)
        udp_touch(udp);
}

void *lull_udp_data(const lull_udp *udp)
{
    return udp->data;
}

void lull_udp_set_data(lull_udp *udp, void *data)
{
    udp->data = data;
}

lull_worker *lull_udp_worker(const lull_udp *udp)
{
    return udp->worker;
}

const char *lull_udp_address(const lull_udp *udp)
{
    return udp->address;
}
