#include "shutdown/cancel.h"

#include "shutdown/hooks.h"

enum step { RUN_ACCEPTED, ABORT, CANCEL_RING, REAP };

void cancel_begin(struct member *member)
{
    inbox_close(&member->worker->inbox);
    member->cancel_step = RUN_ACCEPTED;
}

bool cancel_advance(struct member *member, uint64_t now_ns)
{
    lull_worker *worker = member->worker;
    struct driver *driver = worker->driver;
    switch ((enum step)member->cancel_step) {
    case RUN_ACCEPTED:
        if (inbox_waiting(&worker->inbox))
            return false;
        if (worker->registry.order.verb < VERB_FLUSH)
            member_order(member, VERB_FLUSH);
        hooks_run(member);
        break;
    case ABORT:
        /* Something may have slipped in before the door closed. Until the deadline it is waited
         * for, so that no send is cancelled. */
        if (now_ns < member->exit->runtime->deadline_ns && !registry_obeyed(&worker->registry))
            return false;
        member_order(member, VERB_ABORT);
        break;
    case CANCEL_RING:
        /* By now each owner has cancelled its own, which is quick where this is quadratic. */
        driver->call->cancel_all(driver);
        break;
    case REAP:
        return registry_obeyed(&worker->registry) && driver->call->pending(driver) == 0;
    }
    member->cancel_step++;
    return false;
}
