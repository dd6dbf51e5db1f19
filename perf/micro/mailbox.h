/* The task queue that libuv and libevent leave to their users: senders append to an array under a
 * spin lock, and the loop swaps it for an empty one. Once grown, it allocates nothing. All zeros is
 * an empty mailbox. */
#ifndef PERF_MICRO_MAILBOX_H
#define PERF_MICRO_MAILBOX_H

#include "perf/micro/peer.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

struct letters {
    struct letter {
        task_fn *task;
        void *arg;
    } * items;
    size_t count, capacity;
};

struct mailbox {
    alignas(CACHE_LINE_PAIR) atomic_bool lock;
    struct letters incoming;
    alignas(CACHE_LINE_PAIR) struct letters spare; /* the loop's own */
};

/* True if the mailbox was empty. Only then does the loop need waking. */
bool mailbox_put(struct mailbox *box, task_fn *task, void *arg);

void mailbox_run(struct mailbox *box);

#endif
