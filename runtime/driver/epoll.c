/* A send is made when it is started. A socket is read only in dispatch(), just before the handler
 * that gets the bytes, and once a turn. */
#include "runtime/driver/epoll.h"

#include "runtime/driver/epoll_requests.h"
#include "runtime/memory/alloc.h"
#include "runtime/util/error.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A request takes three turns: to read it, to complete the reply's send, and to fall asleep. Only
 * the last has to ask the kernel, so poll() takes an answer this recent as still true. */
#define FRESH_NS LULL_US(25)

/* No descriptor has these numbers. */
#define WAKE_TOKEN UINT64_MAX
#define TIMER_TOKEN (UINT64_MAX - 1)

enum {
    EVENTS_PER_WAIT = 256,
    ACCEPTS_PER_TURN = 64,
    /* Replies leave at the end of a turn. Short turns send them while their bytes are still in the
     * cache, and keep the peers at work meanwhile. */
    BYTES_PER_TURN = 256 << 10
};

struct poller {
    struct driver driver;
    struct recv_pool pool;
    uint64_t polled_ns;
    uint64_t timer_ns; /* NEVER unless it is armed */
    int timer_fd;
    struct requests requests;
};

static struct poller *poller_of(struct driver *driver)
{
    return container_of(driver, struct poller, driver);
}

static struct requests *requests_of(struct driver *driver)
{
    return &poller_of(driver)->requests;
}

static void attach(struct driver *driver)
{
    (void)driver; /* the kernel lets any thread use an epoll instance */
}

static void start_accept(struct driver *driver, struct op *op, int fd)
{
    requests_add_waiting(requests_of(driver), op, fd, REQUEST_ACCEPT, 0);
}

static void start_connect(struct driver *driver, struct op *op, int fd,
                          const struct sockaddr *address, socklen_t len)
{
    const int result = requests_of(driver)->kernel->connect_now(fd, address, len);
    if (result == -EINPROGRESS)
        requests_add_waiting(requests_of(driver), op, fd, REQUEST_CONNECT, 0);
    else
        requests_add_settled(requests_of(driver), op, result);
}

static void start_receive(struct driver *driver, struct op *op, int fd)
{
    requests_add_waiting(requests_of(driver), op, fd, REQUEST_RECEIVE, 0);
}

static void receive_once(struct driver *driver, struct op *op, int fd, void *to, unsigned len)
{
    const ssize_t got = recv(fd, to, len, MSG_DONTWAIT);

    requests_add_settled(requests_of(driver), op, got < 0 ? -errno : (int)got);
}

static int send_now(int fd, const struct iovec *pieces, unsigned count, int flags)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): sendmsg() only reads them
    const struct msghdr message = {.msg_iov = (struct iovec *)(uintptr_t)pieces,
                                   .msg_iovlen = count};
    const ssize_t sent = count == 1 ? send(fd, pieces->iov_base, pieces->iov_len, flags)
                                    : sendmsg(fd, &message, flags);

    return sent < 0 ? -errno : (int)sent;
}

static void start_send(struct driver *driver, struct op *op, int fd, const struct iovec *pieces,
                       unsigned count, int flags)
{
    const int result = send_now(fd, pieces, count, flags | MSG_DONTWAIT | MSG_NOSIGNAL);
    if (unlikely(result == -EAGAIN) && !(flags & MSG_DONTWAIT))
        requests_add_waiting(requests_of(driver), op, fd, REQUEST_SEND, 0);
    else
        requests_add_settled(requests_of(driver), op, result);
}

static void start_watch(struct driver *driver, struct op *op, int fd, unsigned events)
{
    requests_add_waiting(requests_of(driver), op, fd, REQUEST_WATCH,
                         (int)(events & (EPOLLIN | EPOLLOUT)));
}

static void start_timeout(struct driver *driver, struct op *op, uint64_t delay_ns)
{
    requests_add_timeout(requests_of(driver), op,
                         sat_add(requests_of(driver)->kernel->now(), delay_ns));
}

static void cancel(struct driver *driver, struct op *op)
{
    requests_cancel(requests_of(driver), op);
}

static void cancel_all(struct driver *driver)
{
    requests_cancel_all(requests_of(driver));
}

static void forget(struct driver *driver, int fd)
{
    requests_forget(requests_of(driver), fd);
}

static unsigned pending(const struct driver *driver)
{
    return const_container_of(driver, struct poller, driver)->requests.pending;
}

static bool has_work(const struct poller *poller)
{
    return !list_empty(&poller->requests.settled) || !list_empty(&poller->requests.ready);
}

/* Each write to the wake descriptor and each expiry is an edge, so neither is ever read. */
static void wait_for_events(struct poller *poller, int timeout_ms)
{
    struct epoll_event events[EVENTS_PER_WAIT];
    const int count = epoll_wait(poller->requests.epoll_fd, events, EVENTS_PER_WAIT, timeout_ms);
    for (int i = 0; i < count; i++) {
        if (events[i].data.u64 == TIMER_TOKEN)
            poller->timer_ns = NEVER;
        else if (events[i].data.u64 != WAKE_TOKEN)
            requests_notice(&poller->requests, &events[i]);
    }
    poller->polled_ns = poller->requests.kernel->now();
    requests_expire(&poller->requests, poller->polled_ns);
}

static bool worth_polling(struct driver *driver)
{
    wait_for_events(poller_of(driver), 0);
    return has_work(poller_of(driver));
}

static bool poll_events(struct driver *driver)
{
    struct poller *poller = poller_of(driver);
    if (poller->requests.kernel->now() - poller->polled_ns >= FRESH_NS)
        wait_for_events(poller, 0);
    return has_work(poller);
}

/* epoll_wait() counts whole milliseconds, and epoll_pwait2() is missing or filtered in the very
 * places that lack io_uring. One setting of the timer serves every sleep that ends before it. */
static void bring_timer_forward(struct poller *poller, uint64_t until_ns)
{
    const struct itimerspec setting = {.it_value = {.tv_sec = (time_t)(until_ns / LULL_SECONDS(1)),
                                                    .tv_nsec = (long)(until_ns % LULL_SECONDS(1))}};
    timerfd_settime(poller->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
    poller->timer_ns = until_ns;
}

static void sleep_until(struct driver *driver, uint64_t now_ns, uint64_t until_ns)
{
    struct poller *poller = poller_of(driver);
    until_ns = min_u64(until_ns, requests_next_ns(&poller->requests));
    const bool waits = until_ns > now_ns && !has_work(poller);
    if (waits && until_ns < poller->timer_ns)
        bring_timer_forward(poller, until_ns);
    wait_for_events(poller, waits ? -1 : 0);
}

/* These two return false if there was nothing to take after all. */
static bool try_accept(const struct kernel *kernel, const struct request *request,
                       struct completion *completion)
{
    completion->result = kernel->accept_queued(request_fd(request));
    completion->more = completion->result >= 0;
    request->descriptor->readable = completion->result != -EAGAIN;
    return request->descriptor->readable;
}

static bool try_receive(struct recv_pool *pool, const struct request *request,
                        struct completion *completion)
{
    if (unlikely(!pool->free)) {
        completion->result = -ENOBUFS;
        return true;
    }
    struct descriptor *descriptor = request->descriptor;
    struct iovec space = {pool->free->data, pool->size};
    struct msghdr message = {.msg_iov = &space, .msg_iovlen = 1};
    const ssize_t len = recvmsg(request_fd(request), &message, MSG_DONTWAIT);
    completion->result = len < 0 ? -errno : (int)len;
    if (completion->result == -EAGAIN) {
        descriptor->readable = descriptor->marked = false;
        return false;
    }
    if (len > 0) {
        completion->buffer = recv_pool_take(pool);
        recv_buffer_begin(completion->buffer, (unsigned)len);
        completion->more = true;
        /* A Unix socket's read also stops short where the peer attached descriptors. */
        descriptor->readable =
            len == pool->size || descriptor->marked || message.msg_flags & MSG_CTRUNC;
    }
    return true;
}

static struct request *shift(struct list *list)
{
    struct request *request = container_of(list_shift(list), struct request, link);
    request->ready = false;
    return request;
}

/* The books are in order before the handler runs, so it may start and cancel what it likes. */
static void complete(struct requests *all, struct request *request,
                     const struct completion *completion)
{
    struct op *op = (struct op *)request->by_op.key;
    if (completion->more)
        requests_resume(all, request);
    else
        requests_remove(all, request);
    op->complete(op, completion);
    if (completion->buffer)
        recv_buffer_unref(completion->buffer);
}

static unsigned run_settled(struct requests *all)
{
    struct list turn;
    unsigned count = 0;
    list_init(&turn);
    for (list_splice(&turn, &all->settled); !list_empty(&turn); count++) {
        struct request *request = shift(&turn);
        complete(all, request, &(struct completion){.result = request->value});
    }
    return count;
}

static unsigned run_ready(struct poller *poller)
{
    struct requests *all = &poller->requests;
    struct list turn;
    unsigned count = 0, accepts = 0;
    size_t bytes = 0;
    list_init(&turn);
    for (list_splice(&turn, &all->ready); !list_empty(&turn) && bytes < BYTES_PER_TURN;) {
        struct request *request = shift(&turn);
        struct completion completion = {0};
        const bool accepting = request->kind == REQUEST_ACCEPT;
        if (accepting ? !try_accept(poller->requests.kernel, request, &completion)
                      : !try_receive(&poller->pool, request, &completion)) {
            requests_resume(all, request);
            continue;
        }
        if (accepting && completion.more && ++accepts < ACCEPTS_PER_TURN) {
            request->ready = true;
            list_append(&turn, &request->link);
        }
        bytes += completion.buffer ? completion.buffer->len : 0;
        complete(all, request, &completion);
        count++;
    }
    /* Those that had no turn go first in the next. */
    list_splice(&turn, &all->ready);
    list_splice(&all->ready, &turn);
    return count;
}

/* Completed sends come first, since they give back buffers. */
static unsigned dispatch(struct driver *driver)
{
    const unsigned count = run_settled(requests_of(driver));
    return count + run_ready(poller_of(driver));
}

static void trim(struct driver *driver)
{
    recv_pool_trim(&poller_of(driver)->pool);
    requests_trim(requests_of(driver));
}

static void close_poller(struct driver *driver)
{
    struct poller *poller = poller_of(driver);
    requests_close(&poller->requests);
    recv_pool_close(&poller->pool);
    if (poller->timer_fd >= 0)
        close(poller->timer_fd);
    mem_free(poller);
}

static const struct driver_calls calls = {
    .attach = attach,
    .accept = start_accept,
    .connect = start_connect,
    .receive = start_receive,
    .receive_once = receive_once,
    .send = start_send,
    .watch = start_watch,
    .timeout = start_timeout,
    .cancel = cancel,
    .cancel_all = cancel_all,
    .forget = forget,
    .pending = pending,
    .poll = poll_events,
    .worth_polling = worth_polling,
    .sleep = sleep_until,
    .dispatch = dispatch,
    .trim = trim,
    .close = close_poller,
};

static bool listen_to(const struct poller *poller, int fd, uint64_t token)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = token}};
    return epoll_ctl(poller->requests.epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static int init_poller(struct poller *poller, const struct kernel *kernel,
                       const lull_config *config, int wake_fd)
{
    poller->driver.call = &calls;
    poller->timer_ns = NEVER;
    poller->timer_fd = -1;
    const int error = requests_open(&poller->requests, kernel);
    if (error)
        return error_set_errno(error, "cannot create an epoll instance");
    poller->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (poller->timer_fd < 0 || !listen_to(poller, poller->timer_fd, TIMER_TOKEN) ||
        !listen_to(poller, wake_fd, WAKE_TOKEN))
        return error_set_errno(-errno, "cannot give epoll a timer and a wake-up");
    return recv_pool_open(&poller->pool, config->recv_buffers, config->recv_buffer_size);
}

int epoll_open(struct driver **out, const struct kernel *kernel, const lull_config *config,
               int wake_fd)
{
    struct poller *poller = mem_zalloc(sizeof *poller);
    if (!poller)
        return error_set_errno(-ENOMEM, "cannot create an epoll instance");
    const int error = init_poller(poller, kernel, config, wake_fd);
    if (error)
        close_poller(&poller->driver);
    else
        *out = &poller->driver;
    return error;
}
