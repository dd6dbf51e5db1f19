/* The keys and values. Any thread may call; errors are negative errnos. A visitor runs under a
 * lock, and must not call the store. */
#ifndef KV_STORE_H
#define KV_STORE_H

#include "examples/kv/table.h"

#include <lull/conn.h>

void store_init(void);
void store_free(void);

/* Says that the key may soon be asked for. */
void store_prefetch(struct bytes key);

/* Sends the key's value as a bulk string. False if there is no such key. */
bool store_send(struct bytes key, lull_conn *conn);

/* Removes the keys as one step, and returns how many there were. */
size_t store_delete(const struct bytes *keys, size_t count);

/* -ENOMEM leaves the old value. */
int store_set(struct bytes key, struct bytes value);

/* A missing key counts as 0. -EDOM: the value is no integer. -ERANGE: overflow. -ENOMEM. */
int store_increment(struct bytes key, int64_t step, int64_t *out);

void store_each(table_visit_fn *visit, void *arg);

#endif
