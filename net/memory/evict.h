/* The last resort at LULL_MEMORY_LIMIT: the connections that hold most are reset. */
#ifndef NET_MEMORY_EVICT_H
#define NET_MEMORY_EVICT_H

#include "net/memory/budget.h"

/* [any] It takes a few turns of every worker. */
void evict_until_within_limit(struct memory_budget *budget);

#endif
