#include "shutdown/cancel.h"

#include "shutdown/hooks.h"

#include <limits.h>

enum step { RUN_ACCEPTED, ABORT, CANCEL_RING, REAP };

void cancel_begin(struct member *member)
{
    inbox_close(&member->worker->inbox);
    member->cancel_step = RUN_ACCEPTED;
    member->pending_at_poll = UINT_MAX;
}

static bool operations_are_leaving(struct member *member)
{
    const struct driver *driver = member->worker->driver;
    const unsigned before = member->pending_at_poll;
    member->pending_at_poll = driver->call->pending(driver);
    return member->pending_at_poll > 0 && member->pending_at_poll < before;
}

bool cancel_advance(struct member *member, uint64_t now_ns)
{
    lull_worker *worker = member->worker;
    struct driver *driver = worker->driver;
    switch ((enum step)member->cancel_step) {
    case RUN_ACCEPTED:
        if (inbox_waiting(&worker->inbox))
            return false;
        if (worker->registry.order.command < COMMAND_FLUSH)
            member_order(member, COMMAND_FLUSH);
        hooks_run(member);
        break;
    case ABORT:
        /* Something may have slipped in before inbox_close(). Until the deadline it is waited
         * for, so that no send is cancelled. */
        if (now_ns < member->exit->runtime->deadline_ns && !registry_obeyed(&worker->registry))
            return false;
        member_order(member, COMMAND_ABORT);
        break;
    case CANCEL_RING:
        /* Each owner has cancelled its own. This is quadratic in all that the kernel still lists,
         * and it lists a cancelled operation until that has completed. */
        if (operations_are_leaving(member))
            return false;
        driver->call->cancel_all(driver);
        break;
    case REAP:
        return registry_obeyed(&worker->registry) && driver->call->pending(driver) == 0;
    }
    member->cancel_step++;
    return false;
}
