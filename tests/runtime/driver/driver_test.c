/* The contract of runtime/driver/driver.h for waiting: watches, cancels, timeouts, sleeps and
 * spins. */
#include "tests/sim/contract/operations.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/eventfd.h>

TEST(a_watch_reports_what_holds_each_time_it_is_started)
{
    rig_needs_real_descriptors(rig);
    int fds[2];
    assert_int_equal(pipe2(fds, O_CLOEXEC), 0);
    record *reader = START(watch, guard_fd(fds[0]), POLLIN);
    assert_sleeps();
    assert_int_equal(reader->completions, 0);
    assert_int_equal(record_await(START(watch, fds[1], POLLIN | POLLOUT)), POLLOUT);
    assert_int_equal(write(fds[1], "x", 1), 1);
    assert_int_equal(record_await(reader), POLLIN);
    assert_sleeps();
    assert_int_equal(record_await(START(watch, fds[0], POLLIN)), POLLIN);
    CALL(forget, fds[1]);
    close(fds[1]);
    assert_int_equal(record_await(START(watch, fds[0], POLLOUT)), POLLHUP);
}

TEST(what_cannot_be_waited_for_completes_all_the_same)
{
    rig_needs_real_descriptors(rig);
    const int file = guard_fd(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
    assert_int_equal(record_await(START(watch, file, POLLIN)), POLLIN);
    assert_true(record_await(START(receive, file)) < 0);
    assert_int_equal(record_await(START(watch, INT32_MAX, POLLIN)), -EBADF);
    assert_int_equal(record_await(START(receive, INT32_MAX)), -EBADF);
    assert_int_equal(record_await(START(accept, INT32_MAX)), -EBADF);
    assert_int_equal(record_await(start_send(INT32_MAX, 1, MSG_DONTWAIT)), -EBADF);
}

TEST(watches_and_a_receive_share_a_descriptor)
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    record *dropped = START(watch, ends.near, POLLIN), *watch = START(watch, ends.near, POLLIN);
    CALL(cancel, &dropped->op);
    CALL(forget, ends.near);
    assert_int_equal(record_await(dropped), -ECANCELED);
    rig_say(rig, ends.far, 0, 1);
    assert_int_equal(record_await(watch), POLLIN);
    const record *receive = start_reading(ends.near);
    assert_int_equal(record_await(START(watch, ends.near, POLLOUT)), POLLOUT);
    rig_say(rig, ends.far, 1, 1);
    TURN_UNTIL(rig, receive->received == 2);
}

static bool sleeps_through_a_byte(int fd, uint64_t offset)
{
    driver_idle(rig);
    rig_say(rig, fd, offset, 1);
    const uint64_t until_ns = rig->kernel->now() + LULL_MS(50);
    CALL(sleep, rig->kernel->now(), until_ns);
    return rig->kernel->now() >= until_ns;
}

/* A duplicate holds the file open just as a forked child or another process would. */
TEST(a_forgotten_socket_that_lives_on_is_not_heard_under_its_old_number)
{
    rig_needs_real_descriptors(rig);
    const stream_ends old = rig_pair(rig, AF_UNIX), new = rig_pair(rig, AF_UNIX);
    guard_fd(fcntl(old.near, F_DUPFD_CLOEXEC, 0));
    rig_say(rig, old.far, 0, 1);
    record *first = START(receive, old.near);
    TURN_UNTIL(rig, first->received == 1);
    CALL(cancel, &first->op);
    record_await(first);
    CALL(forget, old.near);
    renumber(new.near, old.near);
    const record *receive = start_reading(old.near);
    uint64_t noise = 0;
    WAIT_UNTIL(sleeps_through_a_byte(old.far, noise++));
    rig_say(rig, new.far, 0, 5);
    TURN_UNTIL(rig, receive->received == 5);
}

TEST(a_socket_that_is_no_longer_read_wakes_nobody_and_keeps_its_input)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    stop_reading(start_reading(ends.near));
    uint64_t sent = 0;
    WAIT_UNTIL(sleeps_through_a_byte(ends.far, sent++));
    assert_int_equal(rig->kernel->shutdown(ends.far, SHUT_WR), 0);
    record *receive = START(receive, ends.near);
    assert_int_equal(record_await(receive), 0);
    assert_int_equal(receive->received, sent);
}

TEST(a_watched_descriptor_may_be_closed_just_before_it_is_forgotten)
{
    rig_needs_real_descriptors(rig);
    const stream_ends old = rig_pair(rig, AF_UNIX), new = rig_pair(rig, AF_UNIX);
    guard_fd(fcntl(old.near, F_DUPFD_CLOEXEC, 0));
    record *first = START(watch, old.near, POLLIN);
    assert_sleeps();
    renumber(new.near, old.near);
    CALL(cancel, &first->op);
    CALL(forget, old.near);
    record *second = START(watch, old.near, POLLIN);
    assert_int_equal(record_await(first), -ECANCELED);
    rig_say(rig, old.far, 0, 1);
    assert_sleeps();
    assert_int_equal(second->completions, 0);
    rig_say(rig, new.far, 0, 1);
    assert_int_equal(record_await(second), POLLIN);
}

enum { EVERY_KIND = 6, HOW_MANY_AT_ONCE = 1000 };

static void start_every_kind(record *all[EVERY_KIND])
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    all[0] = start_stuck_send(ends.near);
    all[1] = START(receive, ends.near);
    all[2] = START(receive, rig_pair(rig, AF_INET).near);
    all[3] = START(watch, ends.near, POLLIN);
    all[4] = START(timeout, LULL_SECONDS(1000));
    all[5] = start_accepting(rig_listen(rig, AF_INET));
    assert_int_equal(CALL(pending), EVERY_KIND);
}

TEST(a_cancel_ends_its_own_operation_once)
{
    record *all[EVERY_KIND];
    start_every_kind(all);
    for (unsigned i = 0; i < EVERY_KIND; i++) {
        CALL(cancel, &all[i]->op);
        CALL(cancel, &all[i]->op);
        assert_int_equal(record_await(all[i]), -ECANCELED);
        CALL(cancel, &all[i]->op);
        assert_int_equal(CALL(pending), EVERY_KIND - 1 - i);
    }
    assert_sleeps();
}

TEST(cancel_all_ends_everything_that_was_started_before)
{
    record *all[EVERY_KIND + HOW_MANY_AT_ONCE];
    start_every_kind(all);
    for (unsigned i = EVERY_KIND; i < COUNT_OF(all); i++)
        all[i] = START(timeout, LULL_SECONDS(1000));
    CALL(cancel_all);
    const record *later = START(timeout, LULL_MS(1));
    TURN_UNTIL(rig, CALL(pending) == 0);
    for (unsigned i = 0; i < COUNT_OF(all); i++) {
        assert_int_equal(all[i]->completions, 1);
        assert_int_equal(all[i]->result, -ECANCELED);
    }
    assert_int_equal(later->result, 0);
}

static void cancel_everything(record *operation, const struct completion *completion)
{
    (void)operation;
    (void)completion;
    CALL(cancel_all);
}

TEST(a_handler_may_cancel_itself_and_others_that_are_ready)
{
    stream_ends ends[4];
    record *all[COUNT_OF(ends)];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        ends[i] = rig_pair(rig, AF_UNIX);
        rig_say(rig, ends[i].far, 0, KIB(8));
        all[i] = START(receive, ends[i].near);
        all[i]->then = cancel_everything;
    }
    TURN_UNTIL(rig, CALL(pending) == 0);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_int_equal(all[i]->ends, 1);
        assert_int_equal(all[i]->received + (uint64_t)rig->kernel->unread(ends[i].near), KIB(8));
    }
}

TEST(timeouts_come_in_order_and_never_early)
{
    const record *last = START(timeout, LULL_SECONDS(1000));
    const uint64_t began_ns = rig->kernel->now();
    const record *late = START(timeout, LULL_MS(20)), *soon = START(timeout, LULL_MS(2));
    TURN_UNTIL(rig, soon->ends);
    assert_true(rig->kernel->now() - began_ns >= LULL_MS(2));
    TURN_UNTIL(rig, late->ends);
    assert_true(rig->kernel->now() - began_ns >= LULL_MS(20));
    assert_int_equal(soon->result | late->result, 0);
    assert_int_equal(last->completions, 0);
}

static uint64_t time_a_short_timeout_and_sleep(void)
{
    const uint64_t began_ns = rig->kernel->now();
    record_await(START(timeout, LULL_US(100)));
    for (const uint64_t until_ns = rig->kernel->now() + LULL_US(100);
         rig->kernel->now() < until_ns;)
        CALL(sleep, rig->kernel->now(), until_ns);
    return rig->kernel->now() - began_ns;
}

/* Load makes any number of tries late, but rounding makes all of them so. */
TEST(times_are_not_rounded_to_milliseconds)
{
    WAIT_UNTIL(time_a_short_timeout_and_sleep() < LULL_US(400));
}

static void wake(void *woken)
{
    sleep_ns(LULL_MS(2));
    *(atomic_bool *)woken = true;
    CHECK_EQUAL(eventfd_write(rig->wake_fd, 1), 0);
}

/* As a worker does, it looks again between its poll, which may take the write, and its sleep. */
static void sleep_until_woken(const atomic_bool *woken)
{
    const uint64_t limit_ns = now_ns() + LULL_SECONDS(WAIT_LIMIT_S);
    while (!*woken) {
        if (!CALL(poll) && !*woken)
            CALL(sleep, now_ns(), limit_ns);
        CALL(dispatch);
        assert_true(now_ns() < limit_ns);
    }
}

TEST(each_write_to_the_wake_descriptor_ends_one_sleep)
{
    rig_needs_real_descriptors(rig);
    for (int i = 0; i < 3; i++) {
        atomic_bool *woken = guard_alloc(sizeof *woken);
        test_thread *waker = thread_start(wake, woken);
        sleep_until_woken(woken);
        thread_join(waker);
        assert_sleeps();
        assert_int_equal(CALL(pending), 0);
    }
}

TEST(a_spin_sees_input_and_timeouts_without_sleeping)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    const record *receive = start_reading(ends.near);
    assert_sleeps();
    assert_false(CALL(worth_polling) && CALL(poll));
    rig_say(rig, ends.far, 0, 1);
    NAP_UNTIL(rig, CALL(worth_polling) && CALL(poll));
    assert_true(driver_turn(rig, NEVER) > 0);
    assert_int_equal(receive->received, 1);

    const record *timeout = START(timeout, LULL_US(100));
    NAP_UNTIL(rig, CALL(poll));
    TURN_UNTIL(rig, timeout->ends);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(a_watch_reports_what_holds_each_time_it_is_started),
        RIGGED(what_cannot_be_waited_for_completes_all_the_same),
        RIGGED(watches_and_a_receive_share_a_descriptor),
        RIGGED(a_forgotten_socket_that_lives_on_is_not_heard_under_its_old_number),
        RIGGED(a_socket_that_is_no_longer_read_wakes_nobody_and_keeps_its_input),
        RIGGED(a_watched_descriptor_may_be_closed_just_before_it_is_forgotten),
        RIGGED(a_cancel_ends_its_own_operation_once),
        RIGGED(cancel_all_ends_everything_that_was_started_before),
        RIGGED(a_handler_may_cancel_itself_and_others_that_are_ready),
        RIGGED(timeouts_come_in_order_and_never_early),
        RIGGED(times_are_not_rounded_to_milliseconds),
        RIGGED(each_write_to_the_wake_descriptor_ends_one_sleep),
        RIGGED(a_spin_sees_input_and_timeouts_without_sleeping),
    };
    return RUN_ON_EVERY_DRIVER(tests);
}
