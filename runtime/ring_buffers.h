/* The receive buffers that a ring's kernel side picks from. */
#ifndef RUNTIME_RING_BUFFERS_H
#define RUNTIME_RING_BUFFERS_H

#include <liburing.h>

enum { RING_BUFFER_GROUP = 0 };

struct ring_buffers {
    struct io_uring_buf_ring *ring;
    char *memory;
    size_t mapped, stride;
    unsigned count, size, entries;
    unsigned returned; /* put back, and not yet shown to the kernel */
    uint64_t uses;     /* since the last trim, in pages */
};

int ring_buffers_open(struct ring_buffers *buffers, struct io_uring *uring, unsigned count,
                      size_t size);

/* Where a receive's bytes lie. They stay there until ring_buffers_publish(). */
const char *ring_buffers_consume(struct ring_buffers *buffers, const struct io_uring_cqe *cqe);
void ring_buffers_publish(struct ring_buffers *buffers);

void ring_buffers_trim(struct ring_buffers *buffers);

/* After the ring is gone. Harmless if opening failed. */
void ring_buffers_close(struct ring_buffers *buffers);

#endif
