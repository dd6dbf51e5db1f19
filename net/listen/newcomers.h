/* Clients that have been accepted, and whose handlers may be about to dial or to send a file. The
 * budget sets a second descriptor aside for each: until on_open has run, and then for a moment, in
 * which a request that came with the connection is delivered. */
#ifndef NET_LISTEN_NEWCOMERS_H
#define NET_LISTEN_NEWCOMERS_H

#include "runtime/loop/worker.h"

/* One worker's that are past on_open. */
struct newcomers {
    _Alignas(CACHE_LINE) lull_worker *worker;
    struct internal_timer timer;
    uint64_t period_began_ns;
    size_t recent, older; /* since the timer last fired, and from the period before */
};

void newcomers_init(struct newcomers *newcomers, lull_worker *worker);

/* [any] A listener is giving the worker a client. */
void newcomers_add(lull_worker *worker);

/* [any] It could not. */
void newcomers_take_back(lull_worker *worker);

/* A listener's client gets its on_open, or closes without one. */
void newcomers_settle(lull_worker *worker);

#endif
