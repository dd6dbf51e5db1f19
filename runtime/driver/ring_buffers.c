#include "runtime/driver/ring_buffers.h"

#include "runtime/memory/map.h"
#include "runtime/util/error.h"

enum {
    REFILLS_PER_REVIEW = 256,
    /* Buffers that touch this many pages between them cost nothing to keep on offer. */
    CHEAP_PAGES = 64,
    /* While receives are of this size, no more are offered than at first. All that a turn brings in
     * may have to be copied and kept, and fast senders are soon read without these buffers. */
    LARGE_RECEIVE_PAGES = 12,
    FIRST_OFFERED = 16,
    FEWEST_OFFERED = 2
};

static size_t ring_size(const struct ring_buffers *buffers)
{
    return buffers->entries * sizeof(struct io_uring_buf);
}

int ring_buffers_open(struct ring_buffers *buffers, unsigned count, size_t size)
{
    *buffers = (struct ring_buffers){.entries = 1, .wanted = FIRST_OFFERED};
    while (buffers->entries < count)
        buffers->entries *= 2;
    buffers->ring = mem_map(ring_size(buffers));
    if (!buffers->ring)
        return error_set_errno(-ENOMEM, "cannot make a ring of receive buffers");
    io_uring_buf_ring_init(buffers->ring);
    const int error = recv_pool_open(&buffers->pool, count, size);
    if (!error)
        ring_buffers_refill(buffers);
    return error;
}

int ring_buffers_register(const struct ring_buffers *buffers, struct io_uring *uring)
{
    struct io_uring_buf_reg registration = {.ring_addr = (uintptr_t)buffers->ring,
                                            .ring_entries = buffers->entries,
                                            .bgid = RING_BUFFER_GROUP};
    return io_uring_register_buf_ring(uring, &registration, 0);
}

void ring_buffers_close(struct ring_buffers *buffers)
{
    recv_pool_close(&buffers->pool);
    mem_unmap(buffers->ring, ring_size(buffers));
}

struct recv_buffer *ring_buffers_take(struct ring_buffers *buffers, const struct io_uring_cqe *cqe)
{
    struct recv_buffer *buffer = &buffers->pool.all[cqe->flags >> IORING_CQE_BUFFER_SHIFT];
    recv_buffer_begin(buffer, cqe->res > 0 ? (unsigned)cqe->res : 0);
    buffers->taken++;
    buffers->pages += recv_buffer_pages(buffer->len);
    return buffer;
}

/* Up at once when they run out, and down by halves. */
static void review(struct ring_buffers *buffers)
{
    buffers->offered -= buffers->taken;
    buffers->receives += buffers->taken;
    buffers->most_taken = (unsigned)max_u64(buffers->most_taken, buffers->taken);
    buffers->taken = 0;
    if (unlikely(buffers->ran_out)) {
        const bool large = buffers->pages > LARGE_RECEIVE_PAGES * buffers->receives;
        buffers->wanted = (unsigned)min_u64(large ? FIRST_OFFERED : (uint64_t)buffers->wanted * 4,
                                            buffers->pool.count);
    } else if (unlikely(++buffers->refills == REFILLS_PER_REVIEW)) {
        const uint64_t cheap = (uint64_t)CHEAP_PAGES * buffers->receives / buffers->pages;
        const uint64_t needed = buffers->most_taken + buffers->most_taken / 2;
        buffers->wanted =
            (unsigned)max_u64(max_u64(buffers->wanted / 2, FEWEST_OFFERED), max_u64(cheap, needed));
    } else {
        return;
    }
    buffers->ran_out = false;
    buffers->refills = buffers->most_taken = buffers->receives = buffers->pages = 0;
}

void ring_buffers_refill(struct ring_buffers *buffers)
{
    if (buffers->taken || buffers->ran_out)
        review(buffers);
    int added = 0;
    for (struct recv_buffer *buffer;
         buffers->offered < buffers->wanted && (buffer = recv_pool_take(&buffers->pool));
         buffers->offered++)
        io_uring_buf_ring_add(buffers->ring, buffer->data, buffers->pool.size,
                              (unsigned short)(buffer - buffers->pool.all),
                              io_uring_buf_ring_mask(buffers->entries), added++);
    if (added)
        io_uring_buf_ring_advance(buffers->ring, added);
}
