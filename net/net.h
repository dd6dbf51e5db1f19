/* The network layer's part of a runtime. */
#ifndef NET_NET_H
#define NET_NET_H

#include "net/set.h"

#include <lull/listener.h>

struct net {
    _Atomic(lull_listener *) listeners; /* every one made; a push releases it to net_destroy() */
    struct conn_set sets[];             /* one per worker, then the boss's */
};

/* Failure leaves a sentence. */
int net_init(lull_runtime *runtime);

/* After the runtime has stopped. Harmless if net_init() failed. */
void net_destroy(lull_runtime *runtime);

#endif
