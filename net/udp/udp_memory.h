/* What the queues and paused batches of all UDP sockets in the process take. It is apart from what
 * connections hold, since resetting those would give none of it back. */
#ifndef NET_UDP_UDP_MEMORY_H
#define NET_UDP_UDP_MEMORY_H

#include <lull/config.h>

#include <stdatomic.h>

enum { UDP_SHARE_OF_MEMORY_LIMIT = 8 /* an eighth */ };

extern atomic_size_t udp_memory_used; /* it orders nothing */

static inline void udp_memory_add(size_t bytes)
{
    atomic_fetch_add_explicit(&udp_memory_used, bytes, memory_order_relaxed);
}

static inline void udp_memory_remove(size_t bytes)
{
    atomic_fetch_sub_explicit(&udp_memory_used, bytes, memory_order_relaxed);
}

static inline bool udp_memory_is_full(const lull_config *config)
{
    return atomic_load_explicit(&udp_memory_used, memory_order_relaxed) >
           config->memory_limit / UDP_SHARE_OF_MEMORY_LIMIT;
}

#endif
