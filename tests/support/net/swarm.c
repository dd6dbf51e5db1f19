#include "tests/support/net/swarm.h"

#include "tests/support/suite.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum { EVENTS = 256, PIECE = 256 << 10 };

struct member {
    int fd;
    size_t sent, received;
};

struct swarm {
    swarm_plan plan;
    swarm_result result;
    const char *reply;
    int epoll_fd;
};

void *swarm_pattern(size_t len)
{
    void *bytes = guard_alloc(len + 1);

    pattern_fill(bytes, 0, len);
    return bytes;
}

static void watch(const struct swarm *swarm, struct member *member, int operation)
{
    struct epoll_event event = {(member->sent < swarm->plan.request_len ? EPOLLOUT : 0U) |
                                    (swarm->plan.reply_len ? EPOLLIN : 0U),
                                {.ptr = member}};

    assert_int_equal(epoll_ctl(swarm->epoll_fd, operation, member->fd, &event), 0);
}

static size_t piece_of_rest(size_t done, size_t len)
{
    return len - done < PIECE ? len - done : PIECE;
}

/* These two return false if the client has failed. */
static bool talk(const struct swarm *swarm, struct member *member)
{
    const ssize_t sent = send(member->fd, (const char *)swarm->plan.request + member->sent,
                              piece_of_rest(member->sent, swarm->plan.request_len), MSG_NOSIGNAL);

    if (sent < 0)
        return errno == EAGAIN;
    member->sent += (size_t)sent;
    if (member->sent == swarm->plan.request_len)
        watch(swarm, member, EPOLL_CTL_MOD);
    return true;
}

static bool hear(const struct swarm *swarm, struct member *member)
{
    static char piece[PIECE];
    const ssize_t got =
        recv(member->fd, piece, piece_of_rest(member->received, swarm->plan.reply_len), 0);

    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    member->received += (size_t)got;
    return memcmp(piece, swarm->reply + member->received - got, (size_t)got) == 0;
}

static void step(struct swarm *swarm, struct member *member, unsigned events)
{
    const swarm_plan *plan = &swarm->plan;
    const bool well = (member->received == plan->reply_len || hear(swarm, member)) &&
                      (member->sent == plan->request_len || talk(swarm, member)) &&
                      !(events & EPOLLERR);

    if (well && (member->sent < plan->request_len || member->received < plan->reply_len))
        return;
    ++*(well ? &swarm->result.whole : &swarm->result.failed);
    watch(swarm, member, EPOLL_CTL_DEL);
}

swarm_result swarm_run(const char *address, swarm_plan plan)
{
    struct swarm swarm = {plan, .reply = swarm_pattern(plan.reply_len),
                          .epoll_fd = guard_fd(epoll_create1(EPOLL_CLOEXEC))};
    struct member *members = guard_alloc(plan.clients * sizeof *members);
    struct epoll_event events[EVENTS];

    for (unsigned i = 0; i < plan.clients; i++) {
        members[i].fd = client_connect(address);
        assert_int_equal(fcntl(members[i].fd, F_SETFL, O_NONBLOCK), 0);
        watch(&swarm, &members[i], EPOLL_CTL_ADD);
    }
    while (swarm.result.whole + swarm.result.failed < plan.clients) {
        const int count = epoll_wait(swarm.epoll_fd, events, EVENTS, WAIT_LIMIT_S * 1000);
        assert_true(count > 0 || (count < 0 && errno == EINTR));
        for (int i = 0; i < count; i++)
            step(&swarm, events[i].data.ptr, events[i].events);
    }
    return swarm.result;
}
