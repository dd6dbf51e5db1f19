#include "perf/common/ring.h"

#include "perf/common/util.h"

#include <err.h>
#include <string.h>

enum { SUBMISSIONS = 1024, COMPLETIONS = 65536, FIRST_BUFFERS = 128, OP_MASK = 3 };

static struct io_uring ring;
static unsigned char *buffers;
static unsigned buffer_count;
static _Alignas(65536) union {
    struct io_uring_buf_ring ring;
    struct io_uring_buf entries[RING_BUFFERS];
} provided;

static void check(int result, const char *what)
{
    if (result < 0 && result != -EINTR && result != -ETIME)
        errx(1, "%s: %s", what, strerror(-result));
}

void ring_init(void)
{
    struct io_uring_params params = {
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                 IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE,
        .cq_entries = COMPLETIONS,
    };
    check(io_uring_queue_init_params(SUBMISSIONS, &ring, &params), "cannot make a ring");
    check(io_uring_register_ring_fd(&ring), "cannot register the ring");

    struct io_uring_buf_reg group = {.ring_addr = (uintptr_t)&provided,
                                     .ring_entries = RING_BUFFERS};
    check(io_uring_register_buf_ring(&ring, &group, 0), "cannot provide buffers");
    buffers = allocate((size_t)RING_BUFFERS * RING_STRIDE);
    while (buffer_count < FIRST_BUFFERS)
        ring_add_buffer();
}

struct io_uring_sqe *ring_sqe(void)
{
    struct io_uring_sqe *sqe;
    while (!(sqe = io_uring_get_sqe(&ring)))
        check(io_uring_submit(&ring), "cannot submit");
    return sqe;
}

void ring_tag(struct io_uring_sqe *sqe, ring_op op, void *owner)
{
    io_uring_sqe_set_data(sqe, (char *)owner + op);
}

void ring_recv(int fd, void *owner)
{
    struct io_uring_sqe *sqe = ring_sqe();
    io_uring_prep_recv_multishot(sqe, fd, NULL, 0, 0);
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->buf_group = 0;
    ring_tag(sqe, RING_RECV, owner);
}

unsigned char *ring_buffer(unsigned id)
{
    return buffers + (size_t)id * RING_STRIDE;
}

void ring_recycle(unsigned id)
{
    io_uring_buf_ring_add(&provided.ring, ring_buffer(id), RING_BUFFER_SIZE, (unsigned short)id,
                          RING_BUFFERS - 1, 0);
    io_uring_buf_ring_advance(&provided.ring, 1);
}

void ring_add_buffer(void)
{
    if (buffer_count < RING_BUFFERS)
        ring_recycle(buffer_count++);
}

unsigned ring_buffer_count(void)
{
    return buffer_count;
}

void ring_enter(bool wait)
{
    /* With nothing to submit, liburing enters only if the kernel has flagged deferred work, so a
     * caller that does not wait spins on memory alone. */
    check(io_uring_submit_and_wait(&ring, wait), "cannot enter the ring");
}

void ring_enter_until(uint64_t deadline_ns)
{
    uint64_t now_ns = monotonic_ns();
    uint64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    struct __kernel_timespec left = {.tv_sec = (int64_t)(left_ns / NS_PER_SECOND),
                                     .tv_nsec = (int64_t)(left_ns % NS_PER_SECOND)};
    struct io_uring_cqe *first;
    check(io_uring_submit_and_wait_timeout(&ring, &first, 1, &left, NULL), "cannot enter the ring");
}

unsigned ring_reap(ring_handler *handle)
{
    struct io_uring_cqe *cqe;
    unsigned head, count = 0;
    io_uring_for_each_cqe(&ring, head, cqe)
    {
        ring_op op = (ring_op)(cqe->user_data & OP_MASK);
        handle(op, (char *)io_uring_cqe_get_data(cqe) - op, cqe);
        count++;
    }
    io_uring_cq_advance(&ring, count);
    return count;
}
