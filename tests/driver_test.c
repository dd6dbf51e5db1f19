/* The contract of runtime/driver.h, which every driver must keep. */
#include "tests/sim/contract.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#define CALL(name, ...) rig->call->name(rig->driver, ##__VA_ARGS__)

#define START(name, ...)                                                                           \
    __extension__({                                                                                \
        record *started = record_new(rig);                                                         \
        CALL(name, &started->op, __VA_ARGS__);                                                     \
        started;                                                                                   \
    })

/* A few turns may end early for reasons of the driver's own; one that spins takes thousands. */
#define assert_sleeps() assert_in_range(driver_idle(rig), 0, 10)

static void say(int fd, uint64_t offset, size_t len)
{
    rig_say(rig, fd, offset, len);
}

static record *start_send(int fd, size_t len, int flags)
{
    struct iovec piece = {guard_alloc(len), len};
    return START(send, fd, &piece, 1, flags);
}

/* Fills the socket, and returns a send that waits for room. */
static record *start_stuck_send(int fd)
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

static void discard_input(int fd)
{
    static char sink[KIB(64)];
    while (rig->far->read(fd, sink, sizeof sink) > 0)
        ;
}

static void receive_on(record *receive, const struct completion *completion)
{
    if (!completion->more && (completion->result > 0 || completion->result == -ENOBUFS))
        CALL(receive, &receive->op, receive->fd);
}

/* A receive that is started again whenever the contract lets it end early. */
static record *start_reading(int fd)
{
    record *receive = START(receive, fd);
    receive->then = receive_on;
    receive->fd = fd;
    return receive;
}

static void stop_reading(record *receive)
{
    receive->then = NULL;
    CALL(cancel, &receive->op);
    record_await(receive);
}

TEST(a_receive_gets_early_bytes_late_bytes_and_eof)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    say(ends.far, 0, 10);
    record *receive = start_reading(ends.near);
    assert_int_equal(CALL(pending), 1);
    TURN_UNTIL(rig, receive->received == 10);
    assert_sleeps();
    say(ends.far, 10, (size_t)3 * RIG_BUFFER_SIZE);
    TURN_UNTIL(rig, receive->received == 10 + 3 * RIG_BUFFER_SIZE);
    assert_int_equal(rig->kernel->shutdown(ends.far, SHUT_WR), 0);
    assert_int_equal(record_await(receive), 0);
    assert_int_equal(CALL(pending), 0);
}

TEST(an_end_that_came_with_the_last_bytes_is_not_missed)
{
    const stream_ends closed = rig_pair(rig, AF_INET), reset = rig_pair(rig, AF_INET);
    say(closed.far, 0, 10);
    assert_int_equal(rig->kernel->shutdown(closed.far, SHUT_WR), 0);
    say(reset.far, 0, 10);
    rig_reset(rig, reset.far);
    record *first = START(receive, closed.near);
    assert_int_equal(record_await(first), 0);
    assert_int_equal(first->received, 10);
    assert_int_equal(record_await(START(receive, reset.near)), -ECONNRESET);
}

TEST(bytes_behind_urgent_data_are_received)
{
    rig_needs_real_descriptors(rig);
    const stream_ends ends = rig_pair(rig, AF_INET);
    say(ends.far, 0, 10);
    assert_int_equal(send(ends.far, "!", 1, MSG_OOB), 1);
    say(ends.far, 10, 10);
    record *receive = record_new(rig);
    while (receive->received < 20) {
        CALL(receive_once, &receive->op, ends.near, 100);
        assert_true(record_await(receive) > 0);
    }
}

TEST(bytes_behind_attached_descriptors_are_received)
{
    rig_needs_real_descriptors(rig);
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    char byte;
    pattern_fill(&byte, 0, 1);
    union {
        char space[CMSG_SPACE(sizeof(int))];
        struct cmsghdr header;
    } control = {{0}};
    control.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &rig->wake_fd, sizeof(int));
    const struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof control};
    assert_int_equal(sendmsg(ends.far, &message, 0), 1);
    say(ends.far, 1, 10);
    record *receive = START(receive_once, ends.near, 100);
    assert_int_equal(record_await(receive), 1);
    CALL(receive_once, &receive->op, ends.near, 100);
    assert_int_equal(record_await(receive), 10);
}

TEST(a_single_receive_keeps_its_limit_and_the_next_gets_the_rest)
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    say(ends.far, 0, 25);
    record *receive = record_new(rig);
    for (int left = 25; left > 0; left -= 10) {
        CALL(receive_once, &receive->op, ends.near, 10);
        assert_int_equal(record_await(receive), left < 10 ? left : 10);
    }
    assert_int_equal(receive->completions, 3);
}

TEST(after_dispatch_each_byte_is_handled_or_in_its_socket)
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    prng random = prng_new(0);
    record *receive = start_reading(ends.near);
    for (uint64_t sent = 0; sent < MIB(1);) {
        const size_t len = 1 + prng_below(&random, (uint64_t)3 * RIG_BUFFER_SIZE);
        if (sent - receive->received < KIB(32)) {
            say(ends.far, sent, len);
            sent += len;
        }
        driver_turn(rig, rig->kernel->now());
        assert_int_equal(receive->received + (uint64_t)rig->kernel->unread(ends.near), sent);
        if (prng_below(&random, 8) == 0) {
            stop_reading(receive);
            CALL(trim);
            receive->then = receive_on;
            CALL(receive, &receive->op, ends.near);
        }
    }
    receive->then = NULL;
}

static struct lease *kept[RIG_BUFFERS];
static unsigned kept_count;

static void keep_lease(record *receive, const struct completion *completion)
{
    (void)receive;
    if (completion->lease && CHECK(kept_count < RIG_BUFFERS))
        lease_join(kept[kept_count++] = completion->lease);
}

TEST(leases_keep_their_bytes_and_a_shortage_loses_none)
{
    enum { LEN = (RIG_BUFFERS + 2) * RIG_BUFFER_SIZE };
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    say(ends.far, 0, LEN);
    record *receive = START(receive, ends.near);
    receive->then = keep_lease;
    assert_int_equal(record_await(receive), -ENOBUFS);
    CALL(trim);
    uint64_t offset = 0;
    for (unsigned i = 0; i < kept_count; offset += kept[i++]->len) {
        CHECK(pattern_matches(kept[i]->data, offset, kept[i]->len));
        lease_leave(kept[i]);
    }
    kept_count = 0;
    receive->then = receive_on;
    receive->fd = ends.near;
    CALL(receive, &receive->op, ends.near);
    TURN_UNTIL(rig, receive->received == LEN);
}

TEST(a_full_socket_does_not_hold_up_a_light_one)
{
    const stream_ends heavy = rig_pair(rig, AF_UNIX), light = rig_pair(rig, AF_UNIX);
    say(heavy.far, 0, KIB(128));
    say(light.far, 0, 1);
    const record *flood = start_reading(heavy.near), *trickle = start_reading(light.near);
    driver_turn(rig, NEVER);
    assert_in_range(flood->received, 0, RIG_BUFFERS * RIG_BUFFER_SIZE);
    TURN_UNTIL(rig, trickle->received == 1 && flood->received == KIB(128));
}

TEST(a_send_gathers_its_pieces_and_copies_their_list)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    char *bytes = guard_alloc(DRIVER_MAX_PIECES);
    struct iovec *pieces = guard_alloc(DRIVER_MAX_PIECES * sizeof *pieces);
    pattern_fill(bytes, 0, DRIVER_MAX_PIECES);
    for (size_t i = 0; i < DRIVER_MAX_PIECES; i++)
        pieces[i] = (struct iovec){bytes + i, 1};
    record *gathered = START(send, ends.near, pieces, DRIVER_MAX_PIECES, MSG_DONTWAIT);
    memset(pieces, 0, DRIVER_MAX_PIECES * sizeof *pieces);
    assert_int_equal(record_await(gathered), DRIVER_MAX_PIECES);
    assert_whole_stream(rig_hear(rig, ends.far, 0, DRIVER_MAX_PIECES), DRIVER_MAX_PIECES);
}

TEST(a_send_waits_for_room_beside_a_receive)
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    const record *receive = start_reading(ends.near);
    for (uint64_t round = 0; round < 3; round++) {
        record *stuck = start_stuck_send(ends.near);
        say(ends.far, round, 1);
        TURN_UNTIL(rig, receive->received > round);
        discard_input(ends.far);
        assert_in_range(record_await(stuck), 0, 1);
        assert_int_equal(record_await(start_send(ends.near, 1, MSG_DONTWAIT)), 1);
        discard_input(ends.far);
        assert_sleeps();
    }
}

TEST(a_waiting_send_hears_of_the_peers_end_with_no_sigpipe)
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    record *stuck = start_stuck_send(ends.near);
    rig_close(rig, ends.far);
    assert_true(record_await(stuck) <= 0);
    assert_int_equal(record_await(start_send(ends.near, 1, MSG_DONTWAIT)), -EPIPE);
}

TEST(a_send_to_a_peer_that_half_closed_waits_with_no_thread_and_no_spin)
{
    rig_needs_real_descriptors(rig);
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    const unsigned threads = process_thread_count();
    client_half_close(ends.far);
    record *stuck = start_stuck_send(ends.near);
    assert_in_range(process_thread_count(), 0, threads);
    CALL(cancel, &stuck->op);
    assert_true(record_await(stuck) <= 0);

    stuck = start_stuck_send(ends.near);
    discard_input(ends.far);
    assert_in_range(record_await(stuck), 0, 1);
    assert_int_equal(stuck->completions, 1);
    assert_int_equal(CALL(pending), 0);
    assert_sleeps();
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

static record *start_accepting(int listener)
{
    record *accept = START(accept, listener);
    accept->then = check_accepted;
    accept->fd = listener;
    return accept;
}

TEST(accepting_takes_a_crowd_and_latecomers)
{
    const int listener = rig_listen(rig, AF_INET);
    for (int i = 0; i < 100; i++)
        rig_connect(rig, listener);
    const record *accept = start_accepting(listener);
    TURN_UNTIL(rig, accept->received == 100);
    assert_sleeps();
    rig_connect(rig, listener);
    TURN_UNTIL(rig, accept->received == 101);
}

static int connect_to(int far)
{
    struct sockaddr_storage address;
    socklen_t len;
    assert_int_equal(rig->kernel->local_address(far, &address, &len), 0);
    const int fd = rig_socket(rig, AF_INET);
    record *connect = START(connect, fd, (struct sockaddr *)&address, len);
    memset(&address, 0, sizeof address);
    const int result = record_await(connect);
    return result ? result : fd;
}

TEST(a_connect_succeeds_or_says_why_not)
{
    assert_int_equal(connect_to(rig_bind(rig, AF_INET)), -ECONNREFUSED);
    const int listener = rig_listen(rig, AF_INET);
    const record *receive = start_reading(connect_to(listener));
    say(rig_accept(rig, listener), 0, 10);
    TURN_UNTIL(rig, receive->received == 10);
}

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
    say(ends.far, 0, 1);
    assert_int_equal(record_await(watch), POLLIN);
    const record *receive = start_reading(ends.near);
    assert_int_equal(record_await(START(watch, ends.near, POLLOUT)), POLLOUT);
    say(ends.far, 1, 1);
    TURN_UNTIL(rig, receive->received == 2);
}

static bool sleeps_through_a_byte(int fd, uint64_t offset)
{
    driver_idle(rig);
    say(fd, offset, 1);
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
    say(old.far, 0, 1);
    assert_int_equal(record_await(START(receive_once, old.near, 10)), 1);
    CALL(forget, old.near);
    renumber(new.near, old.near);
    const record *receive = start_reading(old.near);
    uint64_t noise = 0;
    WAIT_UNTIL(sleeps_through_a_byte(old.far, noise++));
    say(new.far, 0, 5);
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
    say(old.far, 0, 1);
    assert_sleeps();
    assert_int_equal(second->completions, 0);
    say(new.far, 0, 1);
    assert_int_equal(record_await(second), POLLIN);
}

enum { EVERY_KIND = 6, HOW_MANY_AT_ONCE = 1000 };

static void start_every_kind(record *all[EVERY_KIND])
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    all[0] = start_stuck_send(ends.near);
    all[1] = START(receive, ends.near);
    all[2] = START(receive_once, rig_pair(rig, AF_INET).near, 1);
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
        say(ends[i].far, 0, KIB(8));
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

TEST(each_write_to_the_wake_descriptor_ends_one_sleep)
{
    rig_needs_real_descriptors(rig);
    for (int i = 0; i < 3; i++) {
        atomic_bool *woken = guard_alloc(sizeof *woken);
        test_thread *waker = thread_start(wake, woken);
        TURN_UNTIL(rig, *woken);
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
    assert_false(CALL(stirring) && CALL(poll));
    say(ends.far, 0, 1);
    NAP_UNTIL(rig, CALL(stirring) && CALL(poll));
    assert_true(driver_turn(rig, NEVER) > 0);
    assert_int_equal(receive->received, 1);

    const record *timeout = START(timeout, LULL_US(100));
    NAP_UNTIL(rig, CALL(poll));
    TURN_UNTIL(rig, timeout->ends);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(a_receive_gets_early_bytes_late_bytes_and_eof),
        RIGGED(an_end_that_came_with_the_last_bytes_is_not_missed),
        RIGGED(bytes_behind_urgent_data_are_received),
        RIGGED(bytes_behind_attached_descriptors_are_received),
        RIGGED(a_single_receive_keeps_its_limit_and_the_next_gets_the_rest),
        RIGGED(after_dispatch_each_byte_is_handled_or_in_its_socket),
        RIGGED(leases_keep_their_bytes_and_a_shortage_loses_none),
        RIGGED(a_full_socket_does_not_hold_up_a_light_one),
        RIGGED(a_send_gathers_its_pieces_and_copies_their_list),
        RIGGED(a_send_waits_for_room_beside_a_receive),
        RIGGED(a_waiting_send_hears_of_the_peers_end_with_no_sigpipe),
        RIGGED(a_send_to_a_peer_that_half_closed_waits_with_no_thread_and_no_spin),
        RIGGED(accepting_takes_a_crowd_and_latecomers),
        RIGGED(a_connect_succeeds_or_says_why_not),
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
