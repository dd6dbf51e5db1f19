#include "runtime/loop/context.h"

_Thread_local struct context here;

struct cause cause_inherit(const lull_worker *worker)
{
    if (here.background || here.runtime != worker->runtime)
        return (struct cause){0};

    struct cause cause = here.cause;
    if (cause.flags & CAUSE_CALLBACK) {
        const lull_id current = worker->owner_calls->current(here.worker);
        if (current != cause.owners[0])
            cause.owners[cause.owners[0] != 0] = current;
        cause.flags = (cause.flags & ~(unsigned)CAUSE_CALLBACK) | CAUSE_OWNED;
    }
    for (unsigned i = 0; i < CAUSE_OWNERS && cause.owners[i]; i++)
        worker->owner_calls->retain(worker->runtime, cause.owners[i]);
    return cause;
}

void cause_release(const lull_worker *worker, const struct cause *cause)
{
    for (unsigned i = 0; i < CAUSE_OWNERS && cause->owners[i]; i++)
        worker->owner_calls->release(worker->runtime, cause->owners[i]);
}
