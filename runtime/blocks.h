/* A worker's spare memory blocks, in sizes that are powers of two. They keep the allocator off the
 * path of every message. A zeroed struct is ready for use. */
#ifndef RUNTIME_BLOCKS_H
#define RUNTIME_BLOCKS_H

#include "runtime/alloc.h"
#include "sched/base.h"

#include <stdatomic.h>

enum {
    BLOCK_MIN_BITS = 6,
    BLOCK_MAX_BITS = 19, /* larger blocks are made to measure, and never kept */
    BLOCKS_SPARE_LIMIT = 8 << 20
};

struct spare_block {
    struct spare_block *next;
};

struct blocks {
    atomic_size_t held; /* in use; only the worker writes it, and it orders nothing */
    size_t spare_bytes;
    struct spare_block *spare[BLOCK_MAX_BITS + 1];
};

/* The size of the block that holds `wanted` bytes. */
static inline size_t block_size(size_t wanted)
{
    if (wanted > 1U << BLOCK_MAX_BITS)
        return wanted;
    return (size_t)2 << (63 - __builtin_clzll((wanted - 1) | ((1U << BLOCK_MIN_BITS) - 1)));
}

static inline size_t blocks_held(const struct blocks *blocks)
{
    return atomic_load_explicit(&blocks->held, memory_order_relaxed);
}

/* Accounts for memory that is in use, or with the negated amount for its end. */
static inline void blocks_hold(struct blocks *blocks, size_t amount)
{
    atomic_store_explicit(&blocks->held, blocks_held(blocks) + amount, memory_order_relaxed);
}

static inline void *block_take_spare(struct blocks *blocks, size_t size)
{
    struct spare_block **list = &blocks->spare[__builtin_ctzll(size)];
    struct spare_block *block = *list;
    if (likely(block)) {
        *list = block->next;
        blocks->spare_bytes -= size;
    }
    return block;
}

/* `size` comes from block_size(). Connections are reset to bring `held` down, so memory that their
 * end would not give back stays out of it, and needs a limit of its own. */
static inline void *block_take_uncounted(struct blocks *blocks, size_t size)
{
    void *block = likely(size <= 1U << BLOCK_MAX_BITS) ? block_take_spare(blocks, size) : NULL;
    return likely(block) ? block : mem_alloc(size);
}

static inline void block_give_uncounted(struct blocks *blocks, void *memory, size_t size)
{
    if (unlikely(!mem_may_cache || size > 1U << BLOCK_MAX_BITS ||
                 blocks->spare_bytes + size > BLOCKS_SPARE_LIMIT)) {
        mem_free(memory);
        return;
    }
    struct spare_block **list = &blocks->spare[__builtin_ctzll(size)];
    struct spare_block *block = memory;
    block->next = *list;
    *list = block;
    blocks->spare_bytes += size;
}

static inline void *block_take(struct blocks *blocks, size_t size)
{
    void *block = block_take_uncounted(blocks, size);
    if (likely(block))
        blocks_hold(blocks, size);
    return block;
}

static inline void block_give(struct blocks *blocks, void *memory, size_t size)
{
    blocks_hold(blocks, -size);
    block_give_uncounted(blocks, memory, size);
}

static inline void blocks_free_spares(struct blocks *blocks)
{
    for (unsigned bits = BLOCK_MIN_BITS; bits <= BLOCK_MAX_BITS; bits++)
        while (blocks->spare[bits])
            mem_free(block_take_spare(blocks, (size_t)1 << bits));
}

#endif
