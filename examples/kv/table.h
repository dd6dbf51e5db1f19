/* A hash table of byte strings, with no lock. A zeroed one is empty. */
#ifndef KV_TABLE_H
#define KV_TABLE_H

#include "examples/kv/bytes.h"

#include <lull/buf.h>

enum { CACHE_LINE = 64 };

struct table {
    /* Atomic only for table_prefetch(), which takes them as hints. */
    struct slot *_Atomic slots;
    _Atomic size_t capacity; /* 0 or a power of two */
    size_t count;
};

struct key {
    struct bytes name;
    uint32_t hash;
};

struct value {
    char *data;
    size_t len;
    lull_buf *shared; /* the buffer that the bytes lie in, or NULL if they are the table's own */
};

typedef void table_visit_fn(void *arg, struct bytes key, struct bytes value);

/* Its data is NULL if there is no such key. Until the table changes it may be read and, unless it
 * is shared, overwritten. */
struct value table_get(const struct table *table, struct key key);

/* False if there is no such key. */
bool table_delete(struct table *table, struct key key);

/* Starts to fetch the memory that a key with this hash needs. Safe while the table changes. */
void table_prefetch(const struct table *table, uint32_t hash);

/* Each string must be under 4 GiB. -ENOMEM leaves the old value. */
int table_set(struct table *table, struct key key, struct bytes value);

/* As table_set(), but takes a reference to the value's buffer in place of a copy. The value must
 * be longer than a cache line. */
int table_share(struct table *table, struct key key, struct value value);

void table_each(const struct table *table, table_visit_fn *visit, void *arg);
void table_free(struct table *table);

#endif
