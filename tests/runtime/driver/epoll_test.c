/* What only the epoll driver has to get right: the calls that it saves, and its own shortages. */
#include "runtime/driver/epoll_requests.h"
#include "runtime/memory/alloc.h"
#include "tests/support/process/filter.h"
#include "tests/support/runtime/driver_rig.h"

#include <sys/resource.h>
#include <sys/syscall.h>

static driver_rig *rig;
static stream_ends ends;
static record *receive;

static void set_up(void)
{
    rig =
        driver_rig_open(&(driver_kind){"epoll", &linux_kernel, LULL_BACKEND_EPOLL, &real_far_side});
    ends = rig_pair(rig, AF_INET);
    receive = record_new(rig);
}

static void start_receiving(void)
{
    rig->call->receive(rig->driver, &receive->op, ends.near);
}

/* The filter that the body sets ends with its thread. */
static void on_a_thread(void (*body)(void *arg))
{
    thread_join(thread_start(body, NULL));
}

static void converse_without_epoll_ctl(void *arg)
{
    (void)arg;
    CHECK(filter_refuse(SYS_epoll_ctl, EIO));
    record *send = record_new(rig);
    for (unsigned i = 1; i <= 3; i++) {
        CHECK_EQUAL(client_send_pattern(ends.far, receive->received, 1), 0);
        CHECK(EVENTUALLY((driver_idle(rig), receive->received == i)));
        rig->call->send(rig->driver, &send->op, ends.near, &(struct iovec){(char[]){"!"}, 1}, 1, 0);
        CHECK(client_receives(ends.far, "!"));
        driver_idle(rig);
    }
}

TEST(a_connection_is_registered_once)
{
    set_up();
    start_receiving();
    on_a_thread(converse_without_epoll_ctl);
    assert_int_equal(receive->ends, 0);
}

static void refuse_reads(record *operation, const struct completion *completion)
{
    (void)operation;
    (void)completion;
    CHECK(filter_refuse(SYS_recvmsg, EIO));
}

static void take_one_message(void *arg)
{
    (void)arg;
    CHECK(EVENTUALLY((driver_idle(rig), receive->received == 10)));
    driver_idle(rig);
}

TEST(a_short_read_is_not_followed_by_another)
{
    set_up();
    start_receiving();
    receive->then = refuse_reads;
    assert_int_equal(client_send_pattern(ends.far, 0, 10), 0);
    on_a_thread(take_one_message);
    receive->then = NULL;
    assert_int_equal(receive->completions, 1);
}

static void start_past_the_watch_limit(void *arg)
{
    (void)arg;
    CHECK(filter_refuse(SYS_epoll_ctl, ENOSPC));
    start_receiving();
}

TEST(a_registration_that_fails_is_a_completion_and_may_be_tried_again)
{
    set_up();
    on_a_thread(start_past_the_watch_limit);
    assert_int_equal(record_await(receive), -ENOSPC);
    start_receiving();
    assert_int_equal(client_send_pattern(ends.far, 0, 10), 0);
    TURN_UNTIL(rig, receive->received == 10);
}

static int operate_without_memory(void *other)
{
    record *operation = other;
    CHECK_EQUAL(setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY}), 0);
    while (mem_alloc(sizeof(struct request)))
        ;
    for (unsigned i = 1; i <= 2 * RESERVED_REQUESTS; i++) {
        start_receiving();
        rig->call->timeout(rig->driver, &operation->op, 0);
        while (rig->call->pending(rig->driver))
            driver_turn(rig, NEVER);
        if (receive->ends != i || receive->result != -ENOMEM || operation->result != 0)
            _exit(1);
    }
    _exit(0);
}

TEST(without_memory_a_wait_is_refused_and_a_timeout_still_works)
{
    if (!process_uses_jemalloc())
        skip(); /* a sanitizer's allocator ends the program instead of failing */
    set_up();
    assert_int_equal(child_wait(child_fork(operate_without_memory, record_new(rig))), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_connection_is_registered_once),
        GUARDED(a_short_read_is_not_followed_by_another),
        GUARDED(a_registration_that_fails_is_a_completion_and_may_be_tried_again),
        GUARDED(without_memory_a_wait_is_refused_and_a_timeout_still_works),
    };
    return RUN_SUITE(tests);
}
