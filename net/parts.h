/* How the parts of the network layer find each other. It names their types without including their
 * headers, so that each file depends only on the parts that it uses. net.c puts them together. */
#ifndef NET_PARTS_H
#define NET_PARTS_H

#include "runtime/loop/group.h"

/* The pointers are fixed from net_init() to net_destroy(). */
struct net {
    struct listener_list *listeners;
    struct listen_table *listen_table;
    struct admission *admission;
    struct admission *internal_admission; /* for LULL_ADMIN */
    struct memory_budget *budget;
    struct newcomers *newcomers; /* one per worker */
    struct conn_set *sets;       /* one per worker, then the boss's */
};

static inline const struct net *net_of(const lull_runtime *runtime)
{
    return runtime->net;
}

#endif
