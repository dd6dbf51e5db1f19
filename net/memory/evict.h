/* The last resort at LULL_MEMORY_LIMIT: the connections that hold most are reset. */
#ifndef NET_MEMORY_EVICT_H
#define NET_MEMORY_EVICT_H

#include "net/conn/conn.h"

/* [any] It takes a few turns of every worker. */
void evict_until_within_limit(struct memory_budget *budget);

/* The connection is about to end because the limit has refused it memory. */
void evict_note_refusal(lull_conn *conn);

#endif
