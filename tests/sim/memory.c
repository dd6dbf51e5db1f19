#include "tests/sim/memory.h"

#include "runtime/alloc.h"
#include "tests/sim/driver.h"
#include "tests/sim/world.h"

#include <stdlib.h>
#include <string.h>

enum { POISON = 0xdb, POISONED_BYTES = 4096, IN_USE = 0x5eed };

struct header {
    _Alignas(CACHE_LINE) size_t size;
    unsigned mark;
};

const bool mem_may_cache = false;

static size_t in_use;

size_t memory_blocks_in_use(void)
{
    return in_use;
}

void *mem_alloc(size_t size)
{
    void *block = NULL;
    if (one_in(world.no_memory) ||
        posix_memalign(&block, CACHE_LINE, sizeof(struct header) + size)) {
        TRACE("no memory for %zu bytes", size);
        return NULL;
    }
    struct header *header = block;
    *header = (struct header){size, IN_USE};
    in_use++;
    return memset(header + 1, POISON, min_u64(size, POISONED_BYTES));
}

void *mem_zalloc(size_t size)
{
    void *memory = mem_alloc(size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *mem_zalloc_aligned(size_t size, size_t alignment)
{
    REQUIRE(alignment <= CACHE_LINE, "an alignment of %zu is not simulated", alignment);
    return mem_zalloc(size);
}

void mem_free(void *memory)
{
    if (!memory)
        return;
    struct header *header = (struct header *)memory - 1;
    REQUIRE(header->mark == IN_USE, "a block was freed twice");
    REQUIRE(!driver_holds(memory, header->size), "a block was freed while the kernel held it");
    memset(memory, POISON, min_u64(header->size, POISONED_BYTES));
    header->mark = 0;
    in_use--;
    free(header);
}

void mem_thread_begin(void)
{
}

void mem_thread_end(void)
{
}

void mem_trim(bool all)
{
    (void)all;
}
