#include "tests/sim/contract/operations.h"

#include <fcntl.h>

record *start_send(int fd, size_t len, int flags)
{
    struct iovec piece = {guard_alloc(len), len};
    return START(send, fd, &piece, 1, flags);
}

record *start_stuck_send(int fd)
{
    int result;
    while ((result = record_await(start_send(fd, KIB(256), MSG_DONTWAIT))) > 0)
        ;
    assert_int_equal(result, -EAGAIN);
    record *stuck = start_send(fd, 1, 0);
    assert_sleeps();
    assert_int_equal(stuck->completions, 0);
    return stuck;
}

void receive_on(record *receive, const struct completion *completion)
{
    if (!completion->more && (completion->result > 0 || completion->result == -ENOBUFS))
        CALL(receive, &receive->op, receive->fd);
}

record *start_reading(int fd)
{
    record *receive = START(receive, fd);
    receive->then = receive_on;
    receive->fd = fd;
    return receive;
}

void stop_reading(record *receive)
{
    receive->then = NULL;
    CALL(cancel, &receive->op);
    record_await(receive);
}

static void check_accepted(record *accept, const struct completion *completion)
{
    if (completion->result < 0)
        return;
    if (rig->far == &real_far_side) {
        CHECK(fcntl(completion->result, F_GETFL) & O_NONBLOCK);
        CHECK(fcntl(completion->result, F_GETFD) & FD_CLOEXEC);
    }
    rig->kernel->close(completion->result);
    accept->received++;
    if (!completion->more)
        CALL(accept, &accept->op, accept->fd);
}

record *start_accepting(int listener)
{
    record *accept = START(accept, listener);
    accept->then = check_accepted;
    accept->fd = listener;
    return accept;
}
