/* The network layer's part of a runtime. */
#ifndef NET_NET_H
#define NET_NET_H

#include "net/conn/set.h"
#include "net/listen/admission.h"
#include "net/listen/listen_socket.h"
#include "runtime/loop/group.h"

#include <lull/listener.h>

struct net {
    pthread_mutex_t lock;
    struct list listeners; /* under the lock */
    struct bound_table bound;
    struct admission admission, aside_admission;
    struct memory_budget budget;
    struct conn_set sets[]; /* one per worker, then the boss's */
};

static inline struct net *net_of(const lull_runtime *runtime)
{
    return runtime->net;
}

/* On failure, sets lull_error(). */
int net_init(lull_runtime *runtime);

/* After the runtime has stopped. Harmless if net_init() failed. */
void net_destroy(lull_runtime *runtime);

/* Before the start: nothing is accepted on a borrowed socket, so that a successor that never comes
 * to serve takes no client with it. */
void net_hold_borrowed(lull_runtime *runtime);

/* [any] Twice is harmless. */
void net_release_borrowed(lull_runtime *runtime);

#endif
