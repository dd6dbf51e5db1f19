/* A worker's spare memory blocks, in sizes that are powers of two. They keep the allocator off the
 * path of every message. The network layer sets the limits. */
#ifndef RUNTIME_MEMORY_BLOCKS_H
#define RUNTIME_MEMORY_BLOCKS_H

#include "runtime/memory/alloc.h"
#include "sched/base.h"

#include <stdatomic.h>

enum {
    BLOCK_MIN_BITS = 6,
    BLOCK_MAX_BITS = 19 /* larger blocks are made to measure, and never kept */
};

struct spare_block {
    struct spare_block *next;
};

struct blocks {
    atomic_size_t held; /* in use; only the worker writes it, and it orders nothing */
    /* `review` is called whenever `held` has grown by a step, the last `size` of it just now. It
     * returns false to refuse that. */
    size_t review_above, step;
    bool (*review)(struct blocks *blocks, size_t size);
    /* The allocator keeps freed pages for seconds. They go back to the system whenever `freed`
     * passes `purge_after`, which is SIZE_MAX far from the limit. */
    size_t freed, purge_after;
    bool tight; /* take no more than is needed now */
    size_t spare_bytes, spare_limit;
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

/* Counts memory that is in use. False if it is more than the limit allows; it counts all the same.
 */
static inline bool blocks_charge(struct blocks *blocks, size_t size)
{
    const size_t held = blocks_held(blocks) + size;

    atomic_store_explicit(&blocks->held, held, memory_order_relaxed);
    return likely(held <= blocks->review_above) || blocks->review(blocks, size);
}

static inline void blocks_uncharge(struct blocks *blocks, size_t size)
{
    const size_t held = blocks_held(blocks) - size;

    atomic_store_explicit(&blocks->held, held, memory_order_relaxed);
    blocks->review_above = min_u64(blocks->review_above, held + blocks->step);
}

/* That much has gone back to the allocator. */
static inline void blocks_note_freed(struct blocks *blocks, size_t size)
{
    if (likely(blocks->purge_after == SIZE_MAX) || (blocks->freed += size) <= blocks->purge_after)
        return;
    blocks->freed = 0;
    mem_trim(true);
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
                 blocks->spare_bytes + size > blocks->spare_limit)) {
        mem_free(memory);
        blocks_note_freed(blocks, size);
        return;
    }
    struct spare_block **list = &blocks->spare[__builtin_ctzll(size)];
    struct spare_block *block = memory;
    block->next = *list;
    *list = block;
    blocks->spare_bytes += size;
}

/* NULL if there is no memory, or the limit refuses it. */
static inline void *block_take(struct blocks *blocks, size_t size)
{
    void *block = likely(blocks_charge(blocks, mem_footprint(size)))
                      ? block_take_uncounted(blocks, size)
                      : NULL;

    if (unlikely(!block))
        blocks_uncharge(blocks, mem_footprint(size));
    return block;
}

static inline void block_give(struct blocks *blocks, void *memory, size_t size)
{
    blocks_uncharge(blocks, mem_footprint(size));
    block_give_uncounted(blocks, memory, size);
}

static inline void blocks_free_spares(struct blocks *blocks)
{
    for (unsigned bits = BLOCK_MIN_BITS; bits <= BLOCK_MAX_BITS; bits++)
        while (blocks->spare[bits])
            mem_free(block_take_spare(blocks, (size_t)1 << bits));
}

#endif
