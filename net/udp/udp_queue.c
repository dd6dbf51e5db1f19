#include "net/udp/udp_queue.h"

#include "net/udp/udp_memory.h"

#include <string.h>

enum {
    RUN_MAX_DATAGRAMS = 64, /* what every kernel with UDP_SEGMENT takes */
    CHUNK_MIN = 2 << 10,
    CHUNK_MAX = 256 << 10
};

_Static_assert(sizeof(struct run) + _Alignof(struct run) <= DATAGRAM_OVERHEAD,
               "the limit covers a run's header");

static size_t aligned(size_t offset)
{
    return (offset + _Alignof(struct run) - 1) & ~(_Alignof(struct run) - 1);
}

static size_t after(size_t offset, const struct run *run)
{
    return aligned(offset + sizeof *run + run->len);
}

/* An empty datagram would vanish at the end of a run. */
static bool extends_newest(const struct run_queue *queue, const lull_peer *to, size_t len)
{
    const struct run *run = queue->newest;
    return run && len && len <= run->size && run->len == run->count * run->size &&
           run->count < RUN_MAX_DATAGRAMS && run->len + len <= DATAGRAM_MAX_IPV4 &&
           queue->last->end + len <= queue->last->capacity && memcmp(&run->to, to, sizeof *to) == 0;
}

static bool add_chunk(struct run_queue *queue, struct blocks *blocks, size_t room)
{
    if (queue->last)
        queue->chunk_size = min_u64(queue->chunk_size * 4, CHUNK_MAX);
    queue->chunk_size =
        block_size(max_u64(max_u64(queue->chunk_size, CHUNK_MIN), sizeof(struct run_chunk) + room));
    struct run_chunk *chunk = block_take_uncounted(blocks, queue->chunk_size);
    if (!chunk)
        return false;
    udp_memory_add(queue->chunk_size);
    *chunk = (struct run_chunk){.capacity = queue->chunk_size - sizeof *chunk};
    *(queue->last ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    return true;
}

static bool add_run(struct run_queue *queue, struct blocks *blocks, const lull_peer *to, size_t len)
{
    const size_t room = sizeof(struct run) + len;
    if ((!queue->last || aligned(queue->last->end) + room > queue->last->capacity) &&
        !add_chunk(queue, blocks, room))
        return false;
    struct run_chunk *chunk = queue->last;
    const size_t offset = aligned(chunk->end);
    queue->newest = (void *)(chunk->runs + offset);
    *queue->newest = (struct run){.to = *to, .size = (uint16_t)len};
    chunk->end = offset + sizeof(struct run);
    return true;
}

bool run_queue_push(struct run_queue *queue, struct blocks *blocks, const lull_peer *to,
                    const void *data, size_t len)
{
    if (!extends_newest(queue, to, len) && !add_run(queue, blocks, to, len))
        return false;
    struct run *run = queue->newest;
    if (len)
        memcpy(run->bytes + run->len, data, len);
    run->len = (uint16_t)(run->len + len);
    run->count++;
    queue->last->end += len;
    queue->bytes += len;
    queue->datagrams++;
    return true;
}

size_t run_queue_shift(struct run_queue *queue, struct blocks *blocks, unsigned count)
{
    struct run_chunk *chunk = queue->first;
    struct run *run = run_queue_first(queue);
    const size_t bytes = run_span(run, run->gone, count);
    run->gone = (uint8_t)(run->gone + count);
    queue->bytes -= bytes;
    queue->datagrams -= count;
    if (run->gone == run->count)
        chunk->begin = after(chunk->begin, run);
    if (chunk->begin >= chunk->end) {
        queue->first = chunk->next;
        udp_memory_remove(sizeof *chunk + chunk->capacity);
        block_give_uncounted(blocks, chunk, sizeof *chunk + chunk->capacity);
    }
    if (!queue->first) {
        queue->last = NULL;
        queue->newest = NULL;
    }
    return bytes;
}

struct run_cursor run_queue_begin(const struct run_queue *queue)
{
    return (struct run_cursor){queue->first, queue->first ? queue->first->begin : 0};
}

struct run *run_cursor_next(struct run_cursor *cursor)
{
    if (!cursor->chunk)
        return NULL;
    struct run *run = (void *)(cursor->chunk->runs + cursor->offset);
    cursor->offset = after(cursor->offset, run);
    if (cursor->offset >= cursor->chunk->end)
        *cursor = (struct run_cursor){.chunk = cursor->chunk->next};
    return run;
}
