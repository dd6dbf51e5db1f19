/* What the calling thread is, and why the code on it runs. */
#ifndef RUNTIME_LOOP_CONTEXT_H
#define RUNTIME_LOOP_CONTEXT_H

#include "runtime/loop/state.h"

#include <lull/id.h>

enum {
    CAUSE_CALLBACK = 1, /* a connection's callback is running; this flag is not inherited */
    CAUSE_OWNED = 2,    /* it has owners */
    CAUSE_TIMER = 4,    /* it goes back to a timer */
    /* These three describe the connection callback with which it all began. */
    CAUSE_INPUT = 8,    /* the peer had sent something */
    CAUSE_UNASKED = 16, /* on_drain or on_timeout, which say goodbye or send a heartbeat */
    CAUSE_DIALLED = 32
};

enum { CAUSE_OWNERS = 2 };

/* Posts, jobs and short timers inherit this from the code that starts them, and so a connection
 * knows that work of its own is still under way. A zeroed cause is none. */
struct cause {
    unsigned flags;
    /* The connection with which it began, and the last other one that it came through; or 0. */
    lull_id owners[CAUSE_OWNERS];
};

struct context {
    lull_runtime *runtime; /* whose worker, boss or pool thread this is */
    lull_worker *worker;
    struct cause cause;
    bool background;   /* what is running was started by a background timer */
    bool made_runtime; /* so, until that starts, it may make calls that belong to other workers */
};

extern _Thread_local struct context here;

/* The network layer's side of ownership. The last two work from any thread, and ignore an id that
 * is 0 or stale. */
struct owner_calls {
    lull_id (*current)(lull_worker *worker); /* the connection whose callback is running */
    void (*retain)(lull_runtime *runtime, lull_id owner);
    void (*release)(lull_runtime *runtime, lull_id owner);
};

/* [any] The cause of work that this thread starts now for `worker`. Its owners stay open until
 * cause_release(). Background work has none. */
struct cause cause_inherit(const lull_worker *worker);
void cause_release(const lull_worker *worker, const struct cause *cause);

/* Between these, a thread that is not the runtime's may touch it although it has stopped. Leaving
 * releases to group_await_visitors(). */
static inline lull_runtime *group_enter(lull_runtime *runtime)
{
    atomic_fetch_add(&runtime->visitors, 1);
    return runtime;
}

static inline void group_leave(lull_runtime *const *entered)
{
    if (*entered)
        atomic_fetch_sub(&(*entered)->visitors, 1);
}

/* Keeps the runtime from being freed until the end of the scope. */
#define VISIT(visited)                                                                             \
    __attribute__((cleanup(group_leave), unused)) lull_runtime *const visit =                      \
        here.runtime == (visited) ? NULL : group_enter(visited)

#endif
