/* An intrusive hash table. Adding cannot fail: without memory to grow, its chains get longer. */
#ifndef RUNTIME_DRIVER_EPOLL_INDEX_H
#define RUNTIME_DRIVER_EPOLL_INDEX_H

#include "sched/base.h"

struct index_entry {
    struct index_entry *next;
    uintptr_t key;
};

struct index {
    struct index_entry **buckets;
    size_t count;
    unsigned bits;
};

/* False without memory. index_close() follows either way. */
bool index_open(struct index *index);
void index_close(struct index *index);

void index_add(struct index *index, struct index_entry *entry);
void index_remove(struct index *index, const struct index_entry *entry);

/* Visits every entry. The visitor may remove the one that it is given, and add none. */
void index_each(struct index *index, void (*visit)(struct index_entry *, void *arg), void *arg);

/* Gives back the buckets that a burst left behind. */
void index_trim(struct index *index);

/* Keys come in strides, which multiplying by 2^64 over the golden ratio spreads evenly. */
static inline struct index_entry **index_bucket(const struct index *index, uintptr_t key)
{
    return &index->buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - index->bits)];
}

/* NULL if there is none. */
static inline struct index_entry *index_find(const struct index *index, uintptr_t key)
{
    struct index_entry *entry = *index_bucket(index, key);
    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

#endif
