/* Listeners: one or more inlets that accept, and the terms on which each worker serves. */
#ifndef NET_LISTEN_LISTENER_H
#define NET_LISTEN_LISTENER_H

#include "net/conn/terms.h"
#include "net/listen/acceptor.h"

#include <lull/listener.h>

struct seat {
    struct terms terms;
    lull_listener *listener;
};

struct lull_listener {
    lull_runtime *runtime;
    struct admission *admission;
    char address[LULL_ADDRESS_MAX];
    void *data;
    struct inlet *inlets;
    unsigned inlet_count, seat_count;
    struct list link; /* under the net's lock */
    struct inbox_node arrival, nudge;
    unsigned last_dealt; /* the acceptor's */

    /* What the program wants. Sequentially consistent with `nudged`, which the acceptor clears
     * before it reads them. */
    atomic_bool paused, closed, nudged;
    /* The program, each open inlet, each connection and a nudge on its way. The last to leave
     * acquires what the others did, and frees it. */
    atomic_size_t users;

    struct seat seats[]; /* one per worker, or the boss's */
};

/* As lull_listen(), for the runtime's own use. The boss serves it, outside LULL_MAX_CONNECTIONS. It
 * accepts until COMMAND_ABORT and holds nothing up, unless it has been handed over. */
int listener_open_aside(lull_runtime *runtime, const char *address, const lull_handler *handler,
                        void *data, lull_listener **out);

/* For the boss, of a listener of its own: whether a predecessor or successor has the socket too. */
bool listener_is_shared(const lull_listener *listener);

/* Gives an accepted socket to the worker that has fewest. False if it had to be reset, for want of
 * memory or because the worker is stopping. */
bool listener_deal(lull_listener *listener, int fd);

/* [any] */
void listener_leave(lull_listener *listener);

/* Frees those that the program has not closed, after the runtime has stopped. */
void listener_free_all(struct list *listeners);

#endif
