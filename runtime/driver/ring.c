#include "runtime/driver/ring.h"

#include "runtime/driver/ring_buffers.h"
#include "runtime/driver/ring_setup.h"
#include "runtime/memory/alloc.h"
#include "runtime/util/error.h"
#include "sched/base.h"

#include <liburing.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>

#define LONGEST_SLEEP_NS LULL_SECONDS(86400) /* the kernel's sum of times can wrap */

enum {
    SCRATCH_SIZE = 64 << 10,
    /* Newer kernels run only a few deferred completions per entry and may not flag the rest. So a
     * large batch is followed by another entry, and a worker that never sleeps makes one anyway. */
    LARGE_BATCH = 8,
    MAX_SKIPPED_ENTRIES = 64
};

/* Linux 6.15's IORING_FEAT_NO_IOWAIT and IORING_ENTER_NO_IOWAIT, which liburing 2.3 lacks. */
enum { FEATURE_NO_IOWAIT = 1 << 17, ENTER_NO_IOWAIT = 1 << 7 };

/* In the low bits of an operation's user data. */
enum tag { TAG_NONE, TAG_ROOM, TAG_ROOM_MULTISHOT, TAGS, TAG_MASK = 3 };

struct ring {
    struct driver driver;
    struct io_uring uring;
    struct ring_buffers buffers;
    struct log *log;
    unsigned pending, pending_by_tag[TAGS];
    unsigned may_skip;
    unsigned wait_flags; /* for io_uring_enter() */
    struct op wake;
    int wake_fd;
    bool wake_armed;
    struct op timer;
    uint64_t timer_ns; /* NEVER unless it is armed */
    /* What submissions point to. It has to live only until the kernel has taken them. */
    size_t scratch_used;
    _Alignas(max_align_t) char scratch[SCRATCH_SIZE];
};

static struct ring *ring_of(struct driver *driver)
{
    return container_of(driver, struct ring, driver);
}

/* Whatever was not submitted stays queued for the next entry. */
static void check_entry(struct ring *ring, int result)
{
    if (likely(result >= 0) || result == -EINTR || result == -ETIME || result == -EBUSY)
        return;
    log_line(ring->log, LULL_LOG_ERROR, "io_uring_enter failed: %s", strerrordesc_np(-result));
    poll(NULL, 0, 1);
}

/* Returns the entry and `extra` bytes of scratch that go with it. */
static struct io_uring_sqe *reserve(struct ring *ring, size_t extra, void **scratch)
{
    for (;;) {
        if (io_uring_sq_ready(&ring->uring) == 0)
            ring->scratch_used = 0;
        struct io_uring_sqe *sqe =
            ring->scratch_used + extra <= SCRATCH_SIZE ? io_uring_get_sqe(&ring->uring) : NULL;
        if (likely(sqe)) {
            *scratch = ring->scratch + ring->scratch_used;
            ring->scratch_used += (extra + sizeof(max_align_t) - 1) & ~(sizeof(max_align_t) - 1);
            return sqe;
        }
        check_entry(ring, io_uring_submit(&ring->uring));
    }
}

static struct io_uring_sqe *next_sqe(struct ring *ring)
{
    void *unused;
    struct io_uring_sqe *sqe = io_uring_get_sqe(&ring->uring);
    return likely(sqe) ? sqe : reserve(ring, 0, &unused);
}

static void track(struct ring *ring, struct io_uring_sqe *sqe, struct op *op)
{
    io_uring_sqe_set_data(sqe, op);
    ring->pending++;
}

static void add_tag(struct ring *ring, struct io_uring_sqe *sqe, enum tag tag)
{
    sqe->user_data |= tag;
    ring->pending_by_tag[tag]++;
}

static void start_accept(struct driver *driver, struct op *op, int fd)
{
    struct io_uring_sqe *sqe = next_sqe(ring_of(driver));
    io_uring_prep_multishot_accept(sqe, fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    track(ring_of(driver), sqe, op);
}

static void start_connect(struct driver *driver, struct op *op, int fd,
                          const struct sockaddr *address, socklen_t len)
{
    void *copy;
    struct io_uring_sqe *sqe = reserve(ring_of(driver), len, &copy);
    io_uring_prep_connect(sqe, fd, memcpy(copy, address, len), len);
    track(ring_of(driver), sqe, op);
}

static void start_receive(struct driver *driver, struct op *op, int fd)
{
    struct io_uring_sqe *sqe = next_sqe(ring_of(driver));
    io_uring_prep_recv_multishot(sqe, fd, NULL, 0, 0);
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->buf_group = RING_BUFFER_GROUP;
    track(ring_of(driver), sqe, op);
}

static void receive_once(struct driver *driver, struct op *op, int fd, void *to, unsigned len)
{
    struct io_uring_sqe *sqe = next_sqe(ring_of(driver));

    io_uring_prep_recv(sqe, fd, to, len, MSG_DONTWAIT);
    track(ring_of(driver), sqe, op);
}

/* A send is never left to wait in the kernel. Most kernels take a peer's half-close for readiness,
 * retry in vain, and then give the send a thread of its own. A single poll is fooled as well, but
 * a multishot one stays armed afterwards. */
static void await_room(struct ring *ring, struct op *op, int fd)
{
    const bool half_closed = poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0;
    struct io_uring_sqe *sqe = next_sqe(ring);
    if (half_closed)
        io_uring_prep_poll_multishot(sqe, fd, POLLOUT);
    else
        io_uring_prep_poll_add(sqe, fd, POLLOUT);
    track(ring, sqe, op);
    add_tag(ring, sqe, half_closed ? TAG_ROOM_MULTISHOT : TAG_ROOM);
}

static void start_send(struct driver *driver, struct op *op, int fd, const struct iovec *pieces,
                       unsigned count, int flags)
{
    struct ring *ring = ring_of(driver);
    struct io_uring_sqe *sqe;
    if (unlikely(!(flags & MSG_DONTWAIT))) {
        await_room(ring, op, fd);
        return;
    }
    flags |= MSG_NOSIGNAL;
    if (count == 1) {
        sqe = next_sqe(ring);
        io_uring_prep_send(sqe, fd, pieces->iov_base, pieces->iov_len, flags);
    } else {
        void *scratch;
        sqe = reserve(ring, sizeof(struct msghdr) + count * sizeof *pieces, &scratch);
        struct msghdr *message = scratch;
        *message = (struct msghdr){.msg_iov = memcpy(message + 1, pieces, count * sizeof *pieces),
                                   .msg_iovlen = count};
        io_uring_prep_sendmsg(sqe, fd, message, (unsigned)flags);
    }
    track(ring, sqe, op);
}

static void start_watch(struct driver *driver, struct op *op, int fd, unsigned events)
{
    struct io_uring_sqe *sqe = next_sqe(ring_of(driver));
    io_uring_prep_poll_add(sqe, fd, events);
    track(ring_of(driver), sqe, op);
}

/* A ring keeps nothing per descriptor. */
static void forget(struct driver *driver, int fd)
{
    (void)driver;
    (void)fd;
}

static struct __kernel_timespec to_timespec(uint64_t ns)
{
    return (struct __kernel_timespec){.tv_sec = (long long)(ns / LULL_SECONDS(1)),
                                      .tv_nsec = (long long)(ns % LULL_SECONDS(1))};
}

static struct io_uring_sqe *reserve_with_time(struct ring *ring, uint64_t ns,
                                              struct __kernel_timespec **time)
{
    void *scratch;
    struct io_uring_sqe *sqe = reserve(ring, sizeof **time, &scratch);
    *time = scratch;
    **time = to_timespec(ns);
    return sqe;
}

static void start_timeout(struct driver *driver, struct op *op, uint64_t delay_ns)
{
    struct __kernel_timespec *delay;
    struct io_uring_sqe *sqe = reserve_with_time(ring_of(driver), delay_ns, &delay);
    io_uring_prep_timeout(sqe, delay, 0, 0);
    track(ring_of(driver), sqe, op);
}

static void ignore_result(struct io_uring_sqe *sqe)
{
    io_uring_sqe_set_data(sqe, NULL);
    sqe->flags |= IOSQE_CQE_SKIP_SUCCESS;
}

/* Submissions are taken in order, so a cancel cannot hit a later operation at the same address. */
static void submit_cancel(struct ring *ring, uint64_t user_data, int flags)
{
    struct io_uring_sqe *sqe = next_sqe(ring);
    io_uring_prep_cancel64(sqe, user_data, flags);
    ignore_result(sqe);
}

static void cancel(struct driver *driver, struct op *op)
{
    struct ring *ring = ring_of(driver);
    for (unsigned tag = TAG_NONE; tag < TAGS; tag++)
        if (tag == TAG_NONE || ring->pending_by_tag[tag])
            submit_cancel(ring, (uintptr_t)op | tag, 0);
}

static void cancel_all(struct driver *driver)
{
    submit_cancel(ring_of(driver), 0, IORING_ASYNC_CANCEL_ANY);
}

static unsigned pending(const struct driver *driver)
{
    const struct ring *ring = const_container_of(driver, struct ring, driver);
    return ring->pending - ring->wake_armed - (ring->timer_ns != NEVER);
}

static void on_wake(struct op *op, const struct completion *completion)
{
    container_of(op, struct ring, wake)->wake_armed = completion->more;
}

static bool worth_polling(struct driver *driver)
{
    const struct io_uring *uring = &ring_of(driver)->uring;
    return IO_URING_READ_ONCE(*uring->sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW);
}

static bool poll_ring(struct driver *driver)
{
    struct ring *ring = ring_of(driver);
    if (io_uring_sq_ready(&ring->uring) || worth_polling(driver) || ring->may_skip-- == 0) {
        ring->may_skip = MAX_SKIPPED_ENTRIES;
        check_entry(ring, io_uring_submit_and_get_events(&ring->uring));
    }
    return io_uring_cq_ready(&ring->uring) > 0;
}

static void on_timer(struct op *op, const struct completion *completion)
{
    (void)completion;
    container_of(op, struct ring, timer)->timer_ns = NEVER;
}

/* One timeout serves many sleeps: giving each its own would start and stop a kernel timer for every
 * request. If it fires before the update is taken, that ends the sleep just as well. */
static void bring_timer_forward(struct ring *ring, uint64_t now_ns, uint64_t until_ns)
{
    /* Relative, since older kernels ignore a time namespace's offset in an absolute timeout. */
    const uint64_t delay_ns = min_u64(sat_sub(until_ns, now_ns), LONGEST_SLEEP_NS);
    struct __kernel_timespec *delay;
    struct io_uring_sqe *sqe = reserve_with_time(ring, delay_ns, &delay);
    if (ring->timer_ns == NEVER) {
        io_uring_prep_timeout(sqe, delay, 0, 0);
        track(ring, sqe, &ring->timer);
    } else {
        io_uring_prep_timeout_update(sqe, delay, (uintptr_t)&ring->timer, 0);
        ignore_result(sqe);
    }
    ring->timer_ns = until_ns;
}

/* io_uring_submit_and_wait(), but with our own flags, which liburing cannot pass before 2.10. */
static int submit_and_wait(struct ring *ring)
{
    struct io_uring *uring = &ring->uring;
    uring->sq.sqe_head = uring->sq.sqe_tail;
    io_uring_smp_store_release(uring->sq.ktail, uring->sq.sqe_tail);
    return io_uring_enter((unsigned)uring->enter_ring_fd, io_uring_sq_ready(uring), 1,
                          ring->wait_flags, NULL);
}

static void sleep_ring(struct driver *driver, uint64_t now_ns, uint64_t until_ns)
{
    struct ring *ring = ring_of(driver);
    if (unlikely(!ring->wake_armed)) {
        /* Each write fires a multishot poll anew, so the eventfd never has to be read. */
        struct io_uring_sqe *sqe = next_sqe(ring);
        io_uring_prep_poll_multishot(sqe, ring->wake_fd, POLLIN);
        track(ring, sqe, &ring->wake);
        ring->wake_armed = true;
    }
    if (until_ns < ring->timer_ns)
        bring_timer_forward(ring, now_ns, until_ns);
    check_entry(ring, submit_and_wait(ring));
}

/* False while the wait for room goes on. */
static bool settle_tagged(struct ring *ring, uint64_t user_data, struct completion *completion)
{
    const enum tag tag = user_data & TAG_MASK;
    if (completion->more) {
        if (completion->result & (POLLOUT | POLLERR | POLLHUP))
            submit_cancel(ring, user_data, 0);
        return false;
    }
    ring->pending_by_tag[tag]--;
    if (completion->result > 0 || (tag == TAG_ROOM_MULTISHOT && completion->result == -ECANCELED))
        completion->result = 0;
    return true;
}

static void complete(struct ring *ring, const struct io_uring_cqe *cqe)
{
    if (unlikely(!cqe->user_data))
        return;
    const enum tag tag = cqe->user_data & TAG_MASK;
    struct op *op = (void *)((char *)io_uring_cqe_get_data(cqe) - tag);
    struct completion completion = {.result = cqe->res == -ETIME ? 0 : cqe->res,
                                    .more = cqe->flags & IORING_CQE_F_MORE};
    if (unlikely(tag != TAG_NONE) && !settle_tagged(ring, cqe->user_data, &completion))
        return;
    if (cqe->flags & IORING_CQE_F_BUFFER)
        completion.buffer = ring_buffers_take(&ring->buffers, cqe);
    else if (unlikely(cqe->res == -ENOBUFS))
        ring->buffers.ran_out = true;
    ring->pending -= !completion.more;
    op->complete(op, &completion);
    if (completion.buffer)
        recv_buffer_unref(completion.buffer);
}

static unsigned dispatch(struct driver *driver)
{
    struct ring *ring = ring_of(driver);
    unsigned total = 0;
    /* Buffers go back only at the end, which bounds what emptying an overflow can bring in. */
    for (;;) {
        unsigned head, count = 0;
        struct io_uring_cqe *cqe;
        io_uring_for_each_cqe(&ring->uring, head, cqe)
        {
            complete(ring, cqe);
            count++;
        }
        io_uring_cq_advance(&ring->uring, count);
        total += count;
        if (likely(!io_uring_cq_has_overflow(&ring->uring)))
            break;
        check_entry(ring, io_uring_get_events(&ring->uring));
    }
    ring_buffers_refill(&ring->buffers);
    if (total >= LARGE_BATCH)
        ring->may_skip = 0;
    return total;
}

static void attach(struct driver *driver)
{
    struct ring *ring = ring_of(driver);
    /* liburing 2.3 declares io_uring_enable_rings() and does not export it. */
    check_entry(ring, io_uring_register((unsigned)ring->uring.ring_fd, IORING_REGISTER_ENABLE_RINGS,
                                        NULL, 0));
    if (io_uring_register_ring_fd(&ring->uring) == 1) /* only saves a look-up, so it may fail */
        ring->wait_flags |= IORING_ENTER_REGISTERED_RING;
}

/* The kernel keeps the buffers meanwhile. It fills one only while this thread is inside it, and a
 * full submission queue may have sent this thread inside since dispatch(). */
static void trim(struct driver *driver)
{
    struct ring *ring = ring_of(driver);
    if (!io_uring_cq_ready(&ring->uring) && !io_uring_cq_has_overflow(&ring->uring))
        recv_pool_trim(&ring->buffers.pool);
}

/* liburing maps rings with raw system calls, so ThreadSanitizer would take a new ring for a closed
 * one that had its address. close_ring() releases this, and ring_open() acquires it. */
static atomic_uint rings_closed;

static void close_ring(struct driver *driver)
{
    struct ring *ring = ring_of(driver);
    assert(pending(driver) == 0);
    atomic_fetch_add_explicit(&rings_closed, 1, memory_order_release);
    io_uring_queue_exit(&ring->uring);
    ring_buffers_close(&ring->buffers);
    mem_free(ring);
}

static const struct driver_calls calls = {
    .attach = attach,
    .accept = start_accept,
    .connect = start_connect,
    .receive = start_receive,
    .receive_once = receive_once,
    .send = start_send,
    .watch = start_watch,
    .forget = forget,
    .timeout = start_timeout,
    .cancel = cancel,
    .cancel_all = cancel_all,
    .pending = pending,
    .poll = poll_ring,
    .worth_polling = worth_polling,
    .sleep = sleep_ring,
    .dispatch = dispatch,
    .trim = trim,
    .close = close_ring,
};

int ring_open(struct driver **out, const lull_config *config, struct log *log, int wake_fd)
{
    struct ring *ring = mem_zalloc(sizeof *ring);
    if (!ring)
        return error_set_errno(-ENOMEM, "cannot create an io_uring");
    int error = ring_create(&ring->uring, config->ring_entries);
    if (error) {
        mem_free(ring);
        return error;
    }
    (void)atomic_load_explicit(&rings_closed, memory_order_acquire);
    ring->driver.call = &calls;
    ring->log = log;
    /* By default the kernel counts a wait as iowait, and as I/O pressure, as if on a slow disk. */
    ring->wait_flags =
        IORING_ENTER_GETEVENTS | (ring->uring.features & FEATURE_NO_IOWAIT ? ENTER_NO_IOWAIT : 0);
    ring->wake.complete = on_wake;
    ring->wake_fd = wake_fd;
    ring->timer.complete = on_timer;
    ring->timer_ns = NEVER;
    io_uring_ring_dontfork(&ring->uring);

    error = ring_buffers_open(&ring->buffers, config->recv_buffers, config->recv_buffer_size);
    if (!error)
        error = ring_equip(&ring->uring, &ring->buffers);
    if (error)
        close_ring(&ring->driver);
    else
        *out = &ring->driver;
    return error;
}
