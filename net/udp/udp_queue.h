/* A socket's unsent datagrams. Neighbours that one segmented send can carry are stored as a run. */
#ifndef NET_UDP_UDP_QUEUE_H
#define NET_UDP_UDP_QUEUE_H

#include "runtime/memory/blocks.h"

#include <lull/udp.h>

enum { DATAGRAM_OVERHEAD = 64, DATAGRAM_MAX_IPV4 = LULL_DATAGRAM_MAX - 20 };

/* Datagrams for one peer, all `size` bytes long but for the last, which may be shorter. */
struct run {
    lull_peer to;
    uint16_t len, size;
    uint8_t count, gone;
    bool singly; /* each datagram needs a message of its own */
    _Alignas(8) char bytes[];
};

struct run_chunk {
    struct run_chunk *next;
    size_t capacity, begin, end; /* offsets into `runs`: the first run, and the end of the last */
    _Alignas(struct run) char runs[];
};

/* A zeroed queue is empty. */
struct run_queue {
    struct run_chunk *first, *last;
    struct run *newest;
    size_t bytes, datagrams;
    size_t chunk_size; /* grows to fit the socket's bursts */
};

struct run_cursor {
    struct run_chunk *chunk;
    size_t offset;
};

/* What the queue counts as towards its limit. */
static inline size_t run_queue_cost(const struct run_queue *queue)
{
    return queue->bytes + queue->datagrams * DATAGRAM_OVERHEAD;
}

/* The bytes of `count` datagrams, from the one at `index` on. */
static inline size_t run_span(const struct run *run, unsigned index, unsigned count)
{
    return min_u64((size_t)count * run->size, run->len - (size_t)index * run->size);
}

/* False if there is no memory. */
bool run_queue_push(struct run_queue *queue, struct blocks *blocks, const lull_peer *to,
                    const void *data, size_t len);

/* Removes `count` datagrams, all of the first run, and returns their bytes. */
size_t run_queue_shift(struct run_queue *queue, struct blocks *blocks, unsigned count);

struct run_cursor run_queue_begin(const struct run_queue *queue);

/* NULL after the last. */
struct run *run_cursor_next(struct run_cursor *cursor);

/* The queue is not empty. */
static inline struct run *run_queue_first(const struct run_queue *queue)
{
    return (void *)(queue->first->runs + queue->first->begin);
}

#endif
