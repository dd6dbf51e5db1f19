#include "tests/sim/system/memory.h"

#include "net/remote/slots.h"
#include "net/socket/read.h"
#include "runtime/memory/alloc.h"
#include "tests/sim/system/driver.h"
#include "tests/sim/world.h"

#include <stdlib.h>
#include <string.h>

enum { POISON = 0xdb, POISONED_BYTES = 4096, IN_USE = 0x5eed };

/* What is smaller stands for a task, a timer or a connection, which have limits of their own. */
enum { SMALLEST_BUFFER = 600 };

struct header {
    _Alignas(CACHE_LINE) size_t size;
    unsigned mark;
    bool limited;
};

const bool mem_may_cache = false;

static size_t in_use, limited_bytes, bound = SIZE_MAX, turn_slack;
static unsigned fixed_depth;

void memory_limit_to(size_t new_bound, size_t within_turn)
{
    bound = new_bound;
    turn_slack = within_turn;
}

void memory_check(size_t slack)
{
    REQUIRE(sat_sub(limited_bytes, slack) <= bound, "%zu bytes are allocated, and %zu allowed",
            limited_bytes, bound + slack);
}

void memory_fixed(bool fixed)
{
    fixed_depth += fixed ? 1U : -1U;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(slot_take) __real_slot_take, __wrap_slot_take;

struct slot *__wrap_slot_take(struct slot_table *table)
{
    memory_fixed(true);
    struct slot *slot = __real_slot_take(table);
    memory_fixed(false);
    return slot;
}

__typeof__(read_piece) __real_read_piece, __wrap_read_piece;

/* Like its receive buffers, a worker's pieces have a limit of their own. */
void __wrap_read_piece(lull_conn *conn, size_t block)
{
    memory_fixed(true);
    __real_read_piece(conn, block);
    memory_fixed(false);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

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
    *header =
        (struct header){size, IN_USE, bound != SIZE_MAX && size >= SMALLEST_BUFFER && !fixed_depth};
    limited_bytes += header->limited ? size : 0;
    if (header->limited)
        TRACE("%zu bytes are allocated", size);
    memory_check(turn_slack);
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
    limited_bytes -= header->limited ? header->size : 0;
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
