#include "runtime/driver/epoll_requests.h"

#include "runtime/memory/alloc.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLERR == EPOLLERR &&
                  POLLHUP == EPOLLHUP,
              "a watch's events are handed through as they are");

enum { ALWAYS_REPORTED = EPOLLERR | EPOLLHUP, MARKS = EPOLLRDHUP | EPOLLPRI };

int requests_open(struct requests *all, const struct kernel *kernel)
{
    all->kernel = kernel;
    list_init(&all->settled);
    list_init(&all->ready);
    list_init(&all->timeouts);
    list_init(&all->spares);
    list_init(&all->unused_reserve);
    for (size_t i = 0; i < RESERVED_REQUESTS; i++)
        list_append(&all->unused_reserve, &all->reserve[i].link);
    all->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (all->epoll_fd < 0)
        return -errno;
    return index_open(&all->by_op) && index_open(&all->descriptors) ? 0 : -ENOMEM;
}

static void free_descriptor(struct index_entry *entry, void *unused)
{
    (void)unused;
    mem_free(container_of(entry, struct descriptor, by_number));
}

static struct request *request_at(struct list *link)
{
    return container_of(link, struct request, link);
}

static void free_spares(struct requests *all)
{
    while (!list_empty(&all->spares))
        mem_free(request_at(list_shift(&all->spares)));
}

void requests_close(struct requests *all)
{
    assert(all->pending == 0);
    free_spares(all);
    index_each(&all->descriptors, free_descriptor, NULL);
    index_close(&all->descriptors);
    index_close(&all->by_op);
    if (all->epoll_fd >= 0)
        close(all->epoll_fd);
}

void requests_trim(struct requests *all)
{
    free_spares(all);
    index_trim(&all->by_op);
    index_trim(&all->descriptors);
}

static struct request *begin(struct requests *all, struct request *request, struct op *op,
                             bool reserved)
{
    *request = (struct request){.by_op.key = (uintptr_t)op, .reserved = reserved};
    all->pending++;
    return request;
}

/* The reserve is for requests that end soon whatever any peer does, so each turn refills it. A turn
 * that uses it up can only wait for memory, since there is no way to refuse. */
static struct request *new_request(struct requests *all, struct op *op, bool prefers_reserve)
{
    for (;; prefers_reserve = true) {
        if (unlikely(prefers_reserve) && !list_empty(&all->unused_reserve))
            return begin(all, request_at(list_shift(&all->unused_reserve)), op, true);
        struct request *request = list_empty(&all->spares) ? mem_alloc(sizeof *request)
                                                           : request_at(list_shift(&all->spares));
        if (likely(request))
            return begin(all, request, op, false);
        if (prefers_reserve)
            poll(NULL, 0, 1);
    }
}

static void stop_waiting(struct requests *all, struct request *request)
{
    if (request->kind == REQUEST_SETTLED)
        return;
    index_remove(&all->by_op, &request->by_op);
    if (request->kind == REQUEST_TIMEOUT) {
        list_unlink(&request->link);
        return;
    }
    struct request **link = &request->descriptor->requests;
    while (*link != request)
        link = &(*link)->sibling;
    *link = request->sibling;
}

static void settle(struct requests *all, struct request *request, int result)
{
    stop_waiting(all, request);
    if (request->ready)
        list_unlink(&request->link);
    request->kind = REQUEST_SETTLED;
    request->value = result;
    list_append(&all->settled, &request->link);
}

static void make_ready(struct requests *all, struct request *request)
{
    if (request->ready)
        return;
    request->ready = true;
    list_append(&all->ready, &request->link);
}

void requests_remove(struct requests *all, struct request *request)
{
    stop_waiting(all, request);
    all->pending--;
    list_prepend(unlikely(request->reserved) ? &all->unused_reserve : &all->spares, &request->link);
}

void requests_add_settled(struct requests *all, struct op *op, int result)
{
    settle(all, new_request(all, op, false), result);
}

void requests_add_timeout(struct requests *all, struct op *op, uint64_t due_ns)
{
    /* A spare may be all that lets a connection's next send wait. */
    struct request *request = new_request(all, op, true);
    request->kind = REQUEST_TIMEOUT;
    request->due_ns = due_ns;
    index_add(&all->by_op, &request->by_op);
    struct list *earlier = all->timeouts.prev;
    while (earlier != &all->timeouts && request_at(earlier)->due_ns > due_ns)
        earlier = earlier->prev;
    list_prepend(earlier, &request->link);
}

uint64_t requests_next_ns(const struct requests *all)
{
    return list_empty(&all->timeouts) ? NEVER : request_at(all->timeouts.next)->due_ns;
}

void requests_expire(struct requests *all, uint64_t now_ns)
{
    while (requests_next_ns(all) <= now_ns)
        settle(all, request_at(all->timeouts.next), 0);
}

static struct descriptor *find_descriptor(const struct requests *all, int fd)
{
    struct index_entry *entry = index_find(&all->descriptors, (unsigned)fd);
    return entry ? container_of(entry, struct descriptor, by_number) : NULL;
}

static struct descriptor *make_descriptor(struct requests *all, int fd)
{
    struct descriptor *descriptor = find_descriptor(all, fd);
    if (!descriptor && (descriptor = mem_zalloc(sizeof *descriptor))) {
        descriptor->by_number.key = (unsigned)fd;
        index_add(&all->descriptors, &descriptor->by_number);
    }
    return descriptor;
}

static uint32_t awaited(const struct request *request)
{
    if (request->kind == REQUEST_RECEIVE)
        return EPOLLIN | MARKS;
    if (request->kind == REQUEST_WATCH)
        return (uint32_t)request->value;
    return request->kind == REQUEST_ACCEPT ? EPOLLIN : EPOLLOUT;
}

/* The kernel answers with an event if any of the interest holds already. It knows a descriptor by
 * its number and its file, so the books are wrong about one that was closed behind their back. */
static int set_interest(struct requests *all, struct descriptor *descriptor, uint32_t interest)
{
    const int fd = (int)descriptor->by_number.key;
    const uint32_t stamp = ++all->last_stamp;
    struct epoll_event event = {interest | EPOLLET, {.u64 = (uint64_t)stamp << 32 | (unsigned)fd}};
    int result = epoll_ctl(all->epoll_fd, descriptor->registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD,
                           fd, &event);
    if (result < 0 && (errno == ENOENT || errno == EEXIST))
        result =
            epoll_ctl(all->epoll_fd, errno == EEXIST ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event);
    if (result < 0)
        return -errno;
    descriptor->registered = true;
    descriptor->stamp = stamp;
    descriptor->interest = (uint16_t)interest;
    return 0;
}

/* A stream's edges are all accounted for, so it is registered once. The other kinds cannot know
 * what holds now, and ask anew. */
static int subscribe(struct requests *all, const struct request *request)
{
    struct descriptor *descriptor = request->descriptor;
    const bool streams = request->kind == REQUEST_RECEIVE || request->kind == REQUEST_SEND;
    uint32_t interest = streams && descriptor->trusted ? descriptor->interest : 0;
    if (interest && !(awaited(request) & ~interest))
        return 0;
    for (const struct request *each = descriptor->requests; each; each = each->sibling)
        interest |= awaited(each);
    const int error = set_interest(all, descriptor, interest);
    descriptor->trusted = streams && !error;
    return error;
}

/* epoll refuses what is always ready, such as a regular file. */
static void await_event(struct requests *all, struct request *request)
{
    const int error = subscribe(all, request);
    if (unlikely(error))
        settle(all, request,
               error == -EPERM && request->kind == REQUEST_WATCH ? request->value : error);
}

void requests_resume(struct requests *all, struct request *request)
{
    if (request->descriptor->readable)
        make_ready(all, request);
    else if (request->kind == REQUEST_RECEIVE)
        await_event(all, request);
}

void requests_add_waiting(struct requests *all, struct op *op, int fd, enum request_kind kind,
                          int value)
{
    struct request *request = new_request(all, op, false);
    struct descriptor *descriptor = request->reserved ? NULL : make_descriptor(all, fd);
    if (unlikely(!descriptor)) {
        settle(all, request, -ENOMEM);
        return;
    }
    request->kind = (uint8_t)kind;
    request->value = value;
    request->descriptor = descriptor;
    request->sibling = descriptor->requests;
    descriptor->requests = request;
    index_add(&all->by_op, &request->by_op);
    if (request->kind == REQUEST_RECEIVE)
        requests_resume(all, request);
    else
        await_event(all, request);
}

/* Closing would not do: the registration lasts while any process holds the file. */
static void unsubscribe(const struct requests *all, struct descriptor *descriptor)
{
    if (descriptor->registered)
        epoll_ctl(all->epoll_fd, EPOLL_CTL_DEL, (int)descriptor->by_number.key, NULL);
    *descriptor = (struct descriptor){.by_number = descriptor->by_number, .readable = true};
}

/* A socket that nobody reads must wake nobody. Most are about to close, and are read just once
 * more, so this only brings forward what forget() would do. */
static void cancel_entry(struct index_entry *entry, void *all)
{
    struct request *request = container_of(entry, struct request, by_op);
    struct descriptor *unread = request->kind == REQUEST_RECEIVE ? request->descriptor : NULL;
    settle(all, request, -ECANCELED);
    if (unread && !unread->requests)
        unsubscribe(all, unread);
}

void requests_cancel(struct requests *all, const struct op *op)
{
    struct index_entry *entry = index_find(&all->by_op, (uintptr_t)op);
    if (entry)
        cancel_entry(entry, all);
}

void requests_cancel_all(struct requests *all)
{
    index_each(&all->by_op, cancel_entry, all);
}

void requests_forget(struct requests *all, int fd)
{
    struct descriptor *descriptor = find_descriptor(all, fd);
    if (!descriptor || descriptor->requests) /* another watch, or the number's next owner */
        return;
    unsubscribe(all, descriptor);
    index_remove(&all->descriptors, &descriptor->by_number);
    mem_free(descriptor);
}

static void wake(struct requests *all, struct request *request, uint32_t events)
{
    switch (request->kind) {
    case REQUEST_CONNECT:
        settle(all, request,
               events & ALWAYS_REPORTED ? all->kernel->take_error(request_fd(request)) : 0);
        break;
    case REQUEST_SEND: /* its owner offers the bytes again, which saves keeping a list of them */
        settle(all, request, 0);
        break;
    case REQUEST_WATCH:
        settle(all, request, (int)events);
        break;
    default:
        make_ready(all, request);
    }
}

void requests_notice(struct requests *all, const struct epoll_event *event)
{
    struct descriptor *descriptor = find_descriptor(all, (int)(uint32_t)event->data.u64);
    if (unlikely(!descriptor || descriptor->stamp != event->data.u64 >> 32))
        return;
    const uint32_t events = event->events;
    if (events & ~(uint32_t)EPOLLOUT)
        descriptor->readable = true;
    if (unlikely(events & (MARKS | ALWAYS_REPORTED)))
        descriptor->marked = true;

    bool wanted = false;
    for (struct request *request = descriptor->requests, *next; request; request = next) {
        const uint32_t its_events = events & (awaited(request) | ALWAYS_REPORTED);
        next = request->sibling;
        wanted |= its_events != 0;
        if (its_events)
            wake(all, request, its_events);
    }
    /* Unix and datagram sockets announce room for every message that leaves. */
    if (unlikely(!wanted && events == EPOLLOUT))
        set_interest(all, descriptor, descriptor->interest & ~(uint32_t)EPOLLOUT);
}
