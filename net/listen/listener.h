/* Listeners: an acceptor for each socket, and an origin for each worker. */
#ifndef NET_LISTEN_LISTENER_H
#define NET_LISTEN_LISTENER_H

#include "net/conn/origin.h"
#include "net/listen/acceptor.h"

#include <lull/listener.h>

struct worker_listener {
    struct conn_origin origin;
    lull_listener *listener;
};

/* A runtime's listeners, until they are freed. */
struct listener_list {
    pthread_mutex_t lock;
    struct list all;
};

struct lull_listener {
    lull_runtime *runtime;
    struct admission *admission;
    char address[LULL_ADDRESS_MAX];
    void *data;
    struct acceptor_owner owner;
    struct acceptor *acceptors;
    unsigned acceptor_count, worker_count;
    struct list link; /* under the list's lock */
    struct inbox_node arrival, nudge;
    unsigned last_chosen; /* the accepting worker's */

    /* `nudge` is in the inbox. Sequentially consistent with the owner's `paused` and `closed`: the
     * accepting worker clears it before it reads them. */
    atomic_bool nudged;
    /* The program, each open acceptor, each connection and a nudge on its way. The last to leave
     * acquires what the others did, and frees it. */
    atomic_size_t users;

    struct worker_listener per_worker[]; /* one per worker, or the boss's */
};

/* As lull_listen(), for the runtime's own use. The boss serves it, outside LULL_MAX_CONNECTIONS. It
 * accepts until COMMAND_ABORT and holds nothing up, unless it has been handed over. */
int listener_open_internal(lull_runtime *runtime, const char *address, const lull_handler *handler,
                           void *data, lull_listener **out);

/* For the boss, of a listener of its own: whether a predecessor or successor has the socket too. */
bool listener_is_shared(const lull_listener *listener);

void listener_list_init(struct listener_list *list);

/* Frees those that the program has not closed, after the runtime has stopped. */
void listener_list_destroy(struct listener_list *list);

#endif
