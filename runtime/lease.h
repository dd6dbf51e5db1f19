/* A driver's receive buffers. One that has been filled is leased to whoever uses its bytes, so that
 * they can be sent on without a copy. Free ones are handed out last in, first out, which keeps the
 * few that are needed in the CPU's cache and the rest untouched. */
#ifndef RUNTIME_LEASE_H
#define RUNTIME_LEASE_H

#include "sched/base.h"

struct lease {
    char *data;
    struct lease_pool *pool;
    struct lease *next_free;
    unsigned len; /* received */
    unsigned users;
};

struct lease_pool {
    struct lease *free;
    struct lease *all;
    char *memory;
    size_t mapped;
    unsigned count, size;
    unsigned in_use;     /* leases that have users */
    uint64_t pages_used; /* since the last trim, roughly */
};

/* Failure leaves a sentence. lease_pool_close() follows either way. */
int lease_pool_open(struct lease_pool *pool, unsigned count, size_t size);
void lease_pool_close(struct lease_pool *pool);

/* Gives the pages back to the system, unless one is in use. Nothing may be filling one. */
void lease_pool_trim(struct lease_pool *pool);

/* A buffer to fill, or NULL. */
static inline struct lease *lease_pool_take(struct lease_pool *pool)
{
    struct lease *lease = pool->free;
    if (lease)
        pool->free = lease->next_free;
    return lease;
}

static inline unsigned lease_pages(size_t len)
{
    return 1 + (unsigned)(len / 4096);
}

/* A taken buffer has `len` bytes in it, and one user. */
static inline void lease_begin(struct lease *lease, unsigned len)
{
    lease->len = len;
    lease->users = 1;
    lease->pool->in_use++;
    lease->pool->pages_used += lease_pages(len);
}

static inline bool lease_covers(const struct lease *lease, const void *data, size_t len)
{
    return len <= lease->len && (uintptr_t)data - (uintptr_t)lease->data <= lease->len - len;
}

/* Every connection of the worker needs these buffers, so a user lets go within a turn or two,
 * whatever any peer does. */
static inline void lease_join(struct lease *lease)
{
    lease->users++;
}

static inline void lease_leave(struct lease *lease)
{
    if (--lease->users)
        return;
    lease->pool->in_use--;
    lease->next_free = lease->pool->free;
    lease->pool->free = lease;
}

#endif
