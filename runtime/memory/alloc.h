/* All of lull's memory. alloc_jemalloc.c or alloc_system.c provides it. */
#ifndef RUNTIME_MEMORY_ALLOC_H
#define RUNTIME_MEMORY_ALLOC_H

#include <stdbool.h>
#include <stddef.h>

/* Sizes are above 0. NULL means that there is no memory. */
__attribute__((malloc)) void *mem_alloc(size_t size);
__attribute__((malloc)) void *mem_zalloc(size_t size);

/* Zeroed. `size` is a multiple of `alignment`, a power of two. */
__attribute__((malloc)) void *mem_zalloc_aligned(size_t size, size_t alignment);

/* About what an allocation makes resident: it is rounded up to a size class, and a large one starts
 * anywhere in its first page. */
static inline size_t mem_footprint(size_t size)
{
    return size + (size < (24 << 10) ? size / 4 : 6 << 10);
}

/* Any thread may free. NULL is harmless. */
void mem_free(void *memory);

/* A worker's thread has an arena of its own between these calls. */
void mem_thread_begin(void);
void mem_thread_end(void);

/* Gives unused pages back to the system: all of them, or those that have long been unused. */
void mem_trim(bool all);

/* False if freed blocks must reach the allocator at once, for a checker to see them. */
extern const bool mem_may_cache;

#endif
