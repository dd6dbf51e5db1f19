#include "tests/sim/system/driver.h"

#include "runtime/memory/alloc.h"
#include "runtime/util/error.h"
#include "sched/linked_queue.h"
#include "sched/list.h"
#include "tests/sim/system/kernel.h"
#include "tests/sim/world.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum kind { ACCEPT, CONNECT, RECEIVE, RECEIVE_ONCE, SEND, WATCH, TIMEOUT };

struct request {
    struct list link;
    struct op *op;
    enum kind kind;
    int fd, flags;
    unsigned amount; /* a port, a limit, events, or the number of pieces */
    uint64_t due_ns;
    bool tried, cancelled, ended;
    struct iovec pieces[];
};

struct result {
    struct queue_link link;
    struct request *request;
    struct completion completion;
};

struct sim_driver {
    struct driver driver;
    struct list link;
    struct list requests; /* until their last completion has been handled */
    struct queue results;
    struct recv_pool pool;
    unsigned pending;
};

struct driver_hooks driver_hooks;
static struct list drivers = {&drivers, &drivers};

#define SELF(base) container_of(base, struct sim_driver, driver)
#define REQUEST(item) container_of(item, struct request, link)

static bool has_pieces(enum kind kind)
{
    return kind == SEND || kind == RECEIVE_ONCE;
}

static bool overlaps(const void *a, size_t a_len, const void *b, size_t b_len)
{
    return (uintptr_t)a < (uintptr_t)b + b_len && (uintptr_t)b < (uintptr_t)a + a_len;
}

bool driver_holds(const void *memory, size_t len)
{
    list_each (each, &drivers) {
        list_each (item, &container_of(each, struct sim_driver, link)->requests) {
            const struct request *request = REQUEST(item);
            bool held = overlaps(request->op, sizeof *request->op, memory, len);
            for (unsigned i = 0; has_pieces(request->kind) && i < request->amount; i++)
                held |=
                    overlaps(request->pieces[i].iov_base, request->pieces[i].iov_len, memory, len);
            if (held)
                return true;
        }
    }
    return false;
}

bool driver_uses(int fd)
{
    list_each (each, &drivers)
        list_each (item, &container_of(each, struct sim_driver, link)->requests)
            if (REQUEST(item)->fd == fd &&
                !(REQUEST(item)->kind == WATCH && REQUEST(item)->cancelled))
                return true;
    return false;
}

static void post(struct sim_driver *self, struct request *request, struct completion completion)
{
    struct result *result = world_alloc(sizeof *result);
    *result = (struct result){.request = request, .completion = completion};
    request->ended = !completion.more;
    queue_push(&self->results, &result->link);
    if (request->kind != TIMEOUT)
        TRACE("completion of kind %d on %d: %d%s", request->kind, request->fd & 0xff,
              completion.result, completion.more ? ", more" : "");
}

static unsigned events_of(const struct request *request)
{
    const struct end *end = kernel_end(request->fd);
    return (((tcp_readable(end) ? POLLIN : 0U) | (tcp_writable(end) ? POLLOUT : 0U)) &
            request->amount) |
           (tcp_hung_up(end) ? POLLHUP : 0U) | (end->error ? POLLERR : 0U);
}

static bool can_complete(const struct request *request)
{
    switch (request->kind) {
    case CONNECT:
    case TIMEOUT:
        return reached(request->due_ns);
    case SEND:
        return request->flags & MSG_DONTWAIT || tcp_writable(kernel_end(request->fd));
    case RECEIVE_ONCE:
        return true;
    case WATCH:
        return events_of(request) != 0;
    default:
        return tcp_readable(kernel_end(request->fd));
    }
}

static struct completion receive(struct sim_driver *self, const struct request *request)
{
    struct recv_buffer *buffer = one_in(world.cut_short) ? NULL : recv_pool_take(&self->pool);
    if (!buffer)
        return (struct completion){.result = -ENOBUFS};
    const int result = tcp_read(kernel_end(request->fd), buffer->data, self->pool.size);
    recv_buffer_begin(buffer, result > 0 ? (unsigned)result : 0);
    if (result > 0)
        return (struct completion){result, !one_in(world.cut_short), buffer};
    recv_buffer_unref(buffer);
    return (struct completion){.result = result};
}

/* A send reads its bytes only now, so any that were let go too soon reach the peer spoiled. */
static struct completion perform(struct sim_driver *self, const struct request *request)
{
    int result = 0;
    switch (request->kind) {
    case ACCEPT:
        result = sim_kernel.accept_queued(request->fd);
        return (struct completion){.result = result,
                                   .more = result >= 0 && !one_in(world.cut_short)};
    case RECEIVE:
        return receive(self, request);
    case CONNECT:
        result = tcp_connect(kernel_end(request->fd), (uint16_t)request->amount);
        break;
    case SEND:
        if (!one_in(world.cut_short * 4))
            result = tcp_write(kernel_end(request->fd), request->pieces, request->amount,
                               one_in(world.cut_short) ? up_to(TCP_BUFFER_MAX) : SIZE_MAX,
                               request->flags & MSG_MORE);
        break;
    case RECEIVE_ONCE:
        result = tcp_readable(kernel_end(request->fd))
                     ? tcp_read(kernel_end(request->fd), request->pieces->iov_base,
                                request->pieces->iov_len)
                     : -EAGAIN;
        break;
    case WATCH:
        result = (int)events_of(request);
        break;
    case TIMEOUT:
        break;
    }
    return (struct completion){.result = result};
}

static void advance(struct sim_driver *self, struct request *request)
{
    const bool first_try = !request->tried;
    request->tried = true;
    if (request->ended || (!first_try && one_in(world.lag)))
        return;
    const bool may_complete = !request->cancelled || (request->kind != WATCH && one_in(2));
    while (may_complete && !request->ended && can_complete(request)) {
        post(self, request, perform(self, request));
        if (one_in(world.lag))
            return;
    }
    if (request->cancelled && !request->ended)
        post(self, request, (struct completion){.result = -ECANCELED});
}

static bool poll_driver(struct driver *driver)
{
    struct sim_driver *self = SELF(driver);
    for (uint64_t turns = world.lag ? below(self->pending + 1) : 0; turns && self->pending; turns--)
        list_append(&self->requests, list_shift(&self->requests));
    list_each (item, &self->requests)
        advance(self, REQUEST(item));
    return self->results.first != NULL;
}

bool driver_has_news(const struct driver *driver)
{
    const struct sim_driver *self = const_container_of(driver, struct sim_driver, driver);
    list_each (item, &self->requests)
        if (REQUEST(item)->ended || REQUEST(item)->cancelled || can_complete(REQUEST(item)))
            return true;
    return self->results.first != NULL;
}

static bool worth_polling(struct driver *driver)
{
    return driver_has_news(driver);
}

static void sleep_driver(struct driver *driver, uint64_t now_ns, uint64_t until_ns)
{
    (void)now_ns;
    driver_hooks.on_sleep(driver, until_ns);
    poll_driver(driver);
}

static unsigned dispatch(struct driver *driver)
{
    struct sim_driver *self = SELF(driver);
    unsigned count = 0;
    for (struct queue_link *link; (link = queue_pop(&self->results)); count++) {
        struct result *result = container_of(link, struct result, link);
        struct op *op = result->request->op;
        if (!result->completion.more) {
            list_unlink(&result->request->link);
            free(result->request);
            self->pending--;
        }
        op->complete(op, &result->completion);
        if (result->completion.buffer)
            recv_buffer_unref(result->completion.buffer);
        free(result);
    }
    return count;
}

static struct request *start(struct driver *driver, struct op *op, enum kind kind, int fd,
                             unsigned amount)
{
    struct sim_driver *self = SELF(driver);
    if (kind != TIMEOUT && one_in(world.lag * 8)) /* the queue was full */
        poll_driver(driver);
    list_each (item, &self->requests) {
        REQUIRE(REQUEST(item)->op != op, "an operation was started twice");
        REQUIRE(kind != SEND || REQUEST(item)->kind != SEND || REQUEST(item)->fd != fd,
                "two sends are in flight on one socket");
    }
    struct request *request =
        world_alloc(sizeof *request + (has_pieces(kind) ? amount : 0) * sizeof(struct iovec));
    *request = (struct request){.op = op, .kind = kind, .fd = fd, .amount = amount};
    list_append(&self->requests, &request->link);
    self->pending++;
    return request;
}

static void start_accept(struct driver *driver, struct op *op, int fd)
{
    start(driver, op, ACCEPT, fd, 0);
}

static void start_connect(struct driver *driver, struct op *op, int fd,
                          const struct sockaddr *address, socklen_t len)
{
    struct request *request = start(driver, op, CONNECT, fd, kernel_port_of(address, len));
    request->due_ns = request->amount == PORT_THAT_IS_SILENT || one_in(world.cut_short * 2)
                          ? NEVER
                          : world.now_ns + below(2 * world.latency_ns + 1);
}

static void start_receive(struct driver *driver, struct op *op, int fd)
{
    start(driver, op, RECEIVE, fd, 0);
}

static void receive_once(struct driver *driver, struct op *op, int fd, void *to, unsigned len)
{
    start(driver, op, RECEIVE_ONCE, fd, 1)->pieces[0] = (struct iovec){to, len};
}

static void start_send(struct driver *driver, struct op *op, int fd, const struct iovec *pieces,
                       unsigned count, int flags)
{
    REQUIRE(count && count <= DRIVER_MAX_PIECES && pieces->iov_len, "a send of %u pieces", count);
    struct request *request = start(driver, op, SEND, fd, count);
    request->flags = flags;
    memcpy(request->pieces, pieces, count * sizeof *pieces);
}

static void start_watch(struct driver *driver, struct op *op, int fd, unsigned events)
{
    start(driver, op, WATCH, fd, events);
}

static void start_timeout(struct driver *driver, struct op *op, uint64_t delay_ns)
{
    start(driver, op, TIMEOUT, -1, 0)->due_ns = sat_add(world.now_ns, delay_ns);
}

/* NULL stands for all. */
static void cancel(struct driver *driver, struct op *op)
{
    list_each (item, &SELF(driver)->requests) {
        struct request *request = REQUEST(item);
        if (op && request->op != op)
            continue;
        if (request->kind == SEND && !request->cancelled && driver_hooks.on_send_cancelled)
            driver_hooks.on_send_cancelled(request->fd, !op);
        request->cancelled = true;
    }
}

static void cancel_all(struct driver *driver)
{
    cancel(driver, NULL);
}

static void forget(struct driver *driver, int fd)
{
    list_each (item, &SELF(driver)->requests)
        REQUIRE(REQUEST(item)->fd != fd || REQUEST(item)->kind == WATCH,
                "a descriptor was forgotten with an operation pending");
}

static unsigned pending(const struct driver *driver)
{
    return const_container_of(driver, struct sim_driver, driver)->pending;
}

static void do_nothing(struct driver *driver)
{
    (void)driver;
}

static void close_driver(struct driver *driver)
{
    struct sim_driver *self = SELF(driver);
    REQUIRE(!self->pending, "a driver was closed with %u operations pending", self->pending);
    REQUIRE(!self->pool.in_use, "a receive buffer was never given back");
    list_unlink(&self->link);
    free(self->pool.memory);
    free(self->pool.all);
    mem_free(self);
}

int driver_open(struct driver **out, const lull_config *config, struct log *log, int wake_fd)
{
    static const struct driver_calls calls = {
        .attach = do_nothing,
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
        .poll = poll_driver,
        .worth_polling = worth_polling,
        .sleep = sleep_driver,
        .dispatch = dispatch,
        .trim = do_nothing,
        .close = close_driver,
    };
    (void)log, (void)wake_fd;
    struct sim_driver *self = mem_zalloc(sizeof *self);
    if (!self)
        return error_set_errno(-ENOMEM, "cannot create a simulated driver");
    self->driver.call = &calls;
    list_init(&self->requests);
    list_append(&drivers, &self->link);

    struct recv_pool *pool = &self->pool;
    *pool = (struct recv_pool){.count = config->recv_buffers,
                               .size = (unsigned)config->recv_buffer_size};
    pool->all = world_alloc(pool->count * sizeof *pool->all);
    pool->memory = world_alloc((size_t)pool->count * pool->size);
    for (size_t i = 0; i < pool->count; i++) {
        pool->all[i] = (struct recv_buffer){
            .data = pool->memory + i * pool->size, .pool = pool, .next_free = pool->free};
        pool->free = &pool->all[i];
    }
    *out = &self->driver;
    return 0;
}
