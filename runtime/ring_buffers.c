#include "runtime/ring_buffers.h"

#include "sched/base.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096, PAGES_WORTH_TRIMMING = 64 };

static size_t whole_pages(size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

static void put_back(struct ring_buffers *buffers, unsigned id)
{
    io_uring_buf_ring_add(buffers->ring, buffers->memory + id * buffers->stride, buffers->size,
                          (unsigned short)id, io_uring_buf_ring_mask(buffers->entries),
                          (int)buffers->returned++);
}

int ring_buffers_open(struct ring_buffers *buffers, struct io_uring *uring, unsigned count,
                      size_t size)
{
    unsigned entries = 1;
    while (entries < count)
        entries *= 2;
    /* The extra line keeps the buffers' first bytes from all falling into one cache set. */
    const size_t stride = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE + CACHE_LINE;
    const size_t ring_size = whole_pages(entries * sizeof(struct io_uring_buf));
    const size_t mapped = ring_size + whole_pages(count * stride);

    char *base = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return -errno;
    /* Pages are to be resident only once used, and never shared with a forked child. */
    madvise(base, mapped, MADV_NOHUGEPAGE);
    madvise(base, mapped, MADV_DONTFORK);
    *buffers = (struct ring_buffers){.ring = (void *)base,
                                     .memory = base + ring_size,
                                     .mapped = mapped,
                                     .stride = stride,
                                     .count = count,
                                     .size = (unsigned)size,
                                     .entries = entries};
    for (unsigned id = 0; id < count; id++)
        put_back(buffers, id);
    ring_buffers_publish(buffers);

    struct io_uring_buf_reg registration = {
        .ring_addr = (uintptr_t)base, .ring_entries = entries, .bgid = RING_BUFFER_GROUP};
    return io_uring_register_buf_ring(uring, &registration, 0);
}

const char *ring_buffers_consume(struct ring_buffers *buffers, const struct io_uring_cqe *cqe)
{
    const unsigned id = cqe->flags >> IORING_CQE_BUFFER_SHIFT;
    put_back(buffers, id);
    buffers->uses += 1 + (cqe->res > 0 ? (unsigned)cqe->res / SMALLEST_PAGE : 0);
    return buffers->memory + id * buffers->stride;
}

void ring_buffers_publish(struct ring_buffers *buffers)
{
    if (buffers->returned)
        io_uring_buf_ring_advance(buffers->ring, (int)buffers->returned);
    buffers->returned = 0;
}

/* The kernel may keep the buffers meanwhile: it fills one only while this thread is inside it. */
void ring_buffers_trim(struct ring_buffers *buffers)
{
    if (buffers->uses < PAGES_WORTH_TRIMMING)
        return;
    buffers->uses = 0;
    madvise(buffers->memory, buffers->count * buffers->stride, MADV_DONTNEED);
}

void ring_buffers_close(struct ring_buffers *buffers)
{
    if (buffers->ring)
        munmap(buffers->ring, buffers->mapped);
}
