#include "runtime/driver/recv_buffer.h"

#include "runtime/memory/alloc.h"
#include "runtime/memory/map.h"
#include "runtime/util/error.h"

#include <errno.h>

enum { PAGES_WORTH_TRIMMING = 64 };

int recv_pool_open(struct recv_pool *pool, unsigned count, size_t size)
{
    /* The extra line keeps the buffers' first bytes from all falling into one cache set. */
    const size_t stride = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE + CACHE_LINE;
    *pool = (struct recv_pool){.all = mem_alloc(count * sizeof *pool->all),
                               .memory = mem_map(count * stride),
                               .mapped = count * stride,
                               .count = count,
                               .size = (unsigned)size};
    if (!pool->all || !pool->memory)
        return error_set_errno(-ENOMEM, "cannot make %u receive buffers of %zu bytes", count, size);
    for (unsigned i = count; i-- > 0;) {
        pool->all[i] = (struct recv_buffer){
            .data = pool->memory + i * stride, .pool = pool, .next_free = pool->free};
        pool->free = &pool->all[i];
    }
    return 0;
}

void recv_pool_close(struct recv_pool *pool)
{
    assert(pool->in_use == 0);
    mem_unmap(pool->memory, pool->mapped);
    mem_free(pool->all);
}

void recv_pool_trim(struct recv_pool *pool)
{
    if (pool->in_use || pool->pages_used < PAGES_WORTH_TRIMMING)
        return;
    pool->pages_used = 0;
    madvise(pool->memory, pool->mapped, MADV_DONTNEED);
}
