/* A driver's receive buffers. One that has been filled is lent to whoever uses its bytes, so that
 * they can be sent on without a copy. Free ones are handed out last in, first out, which keeps the
 * few that are needed in the CPU's cache and the rest untouched. */
#ifndef RUNTIME_DRIVER_RECV_BUFFER_H
#define RUNTIME_DRIVER_RECV_BUFFER_H

#include "sched/base.h"

struct recv_buffer {
    char *data;
    struct recv_pool *pool; /* NULL for one that its reader has made, and `release` frees */
    union {
        struct recv_buffer *next_free;
        void (*release)(struct recv_buffer *buffer);
    };
    unsigned len; /* received */
    unsigned users;
};

struct recv_pool {
    struct recv_buffer *free;
    struct recv_buffer *all;
    char *memory;
    size_t mapped;
    unsigned count, size;
    unsigned in_use;     /* buffers that have users */
    uint64_t pages_used; /* since the last trim, roughly */
};

/* On failure, sets lull_error(). recv_pool_close() follows either way. */
int recv_pool_open(struct recv_pool *pool, unsigned count, size_t size);
void recv_pool_close(struct recv_pool *pool);

/* Gives the pages back to the system, unless one is in use. Nothing may be filling one. */
void recv_pool_trim(struct recv_pool *pool);

/* A buffer to fill, or NULL. */
static inline struct recv_buffer *recv_pool_take(struct recv_pool *pool)
{
    struct recv_buffer *buffer = pool->free;
    if (buffer)
        pool->free = buffer->next_free;
    return buffer;
}

static inline unsigned recv_buffer_pages(size_t len)
{
    return 1 + (unsigned)(len / 4096);
}

/* A taken buffer has `len` bytes in it, and one user. */
static inline void recv_buffer_begin(struct recv_buffer *buffer, unsigned len)
{
    buffer->len = len;
    buffer->users = 1;
    buffer->pool->in_use++;
    buffer->pool->pages_used += recv_buffer_pages(len);
}

static inline bool recv_buffer_covers(const struct recv_buffer *buffer, const void *data,
                                      size_t len)
{
    return len <= buffer->len && (uintptr_t)data - (uintptr_t)buffer->data <= buffer->len - len;
}

/* Every connection of the worker needs these buffers, so a user lets go within a turn or two,
 * whatever any peer does. */
static inline void recv_buffer_ref(struct recv_buffer *buffer)
{
    buffer->users++;
}

static inline void recv_buffer_unref(struct recv_buffer *buffer)
{
    if (--buffer->users)
        return;
    if (unlikely(!buffer->pool)) {
        buffer->release(buffer);
        return;
    }
    buffer->pool->in_use--;
    buffer->next_free = buffer->pool->free;
    buffer->pool->free = buffer;
}

#endif
