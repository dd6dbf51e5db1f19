/* A hash for keys that strangers choose, and uthash set up with it. */
#ifndef KV_TABLE_H
#define KV_TABLE_H

#include "examples/kv/bytes.h"

/* Draws the hash's secret, so that colliding keys cannot be prepared. 0 or a negative errno. */
int table_seed(void);

uint64_t table_hash(struct bytes key);

#define HASH_FUNCTION(key, len, hash)                                                              \
    ((hash) = (unsigned)table_hash((struct bytes){(const char *)(key), (len)}))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* How uthash reports that the last add ran out of memory. */
#define TABLE_ADD_FAILED(item) ((item)->hh.tbl == NULL)

#endif
