/* The receive buffers that a ring's kernel side picks from. It takes them first in, first out, so
 * it is given only as many as recent turns have needed. */
#ifndef RUNTIME_DRIVER_RING_BUFFERS_H
#define RUNTIME_DRIVER_RING_BUFFERS_H

#include "runtime/driver/recv_buffer.h"

#include <liburing.h>

enum { RING_BUFFER_GROUP = 0 };

struct ring_buffers {
    struct recv_pool pool;
    struct io_uring_buf_ring *ring;
    unsigned entries;
    unsigned offered, wanted; /* how many the kernel has, and is to have */
    unsigned taken;           /* since the last refill */
    bool ran_out;

    /* Since `wanted` was last reviewed. */
    unsigned refills, most_taken, receives, pages;
};

/* On failure, sets lull_error(). ring_buffers_close() follows either way, after the ring is gone.
 */
int ring_buffers_open(struct ring_buffers *buffers, unsigned count, size_t size);
int ring_buffers_register(const struct ring_buffers *buffers, struct io_uring *uring);
void ring_buffers_close(struct ring_buffers *buffers);

/* The buffer on what a completion received, with the caller as its user. */
struct recv_buffer *ring_buffers_take(struct ring_buffers *buffers, const struct io_uring_cqe *cqe);

void ring_buffers_refill(struct ring_buffers *buffers);

#endif
