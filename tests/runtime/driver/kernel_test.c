/* The facts about stream sockets that the promise rests on, as runtime/driver/kernel.h tells them.
 */
#include "tests/sim/contract/contract.h"

#include <poll.h>

#define KERNEL(name, ...) rig->kernel->name(__VA_ARGS__)

static void half_close(int fd)
{
    assert_int_equal(KERNEL(shutdown, fd, SHUT_WR), 0);
}

/* Writes the pattern until some of it must wait for the far end to read. Returns how much. */
static int fill(stream_ends ends)
{
    char bytes[KIB(32)];
    int written = 0;
    assert_int_equal(KERNEL(set_option, ends.near, SOL_SOCKET, SO_SNDBUF, KIB(128)), 0);
    for (int result = 0; result != -EAGAIN; written += result > 0 ? result : 0) {
        pattern_fill(bytes, (uint64_t)written, sizeof bytes);
        result = rig->far->write(ends.near, bytes, sizeof bytes);
        assert_true(result > 0 || result == -EAGAIN);
    }
    return written;
}

static void expect_stream(int fd, uint64_t len, int error)
{
    const client_stream heard = rig_hear(rig, fd, 0, UINT64_MAX);
    assert_true(heard.intact);
    assert_int_equal(heard.bytes, len);
    assert_int_equal(heard.error, error);
}

static int await_error(int fd)
{
    int error;
    NAP_UNTIL(rig, (error = KERNEL(take_error, fd)) != 0);
    return error;
}

static int await_events(int fd, unsigned events)
{
    record *watch = record_new(rig);
    rig->call->watch(rig->driver, &watch->op, fd, events);
    return record_await(watch) & (POLLIN | POLLOUT | POLLERR | POLLHUP);
}

static bool has_peer(int fd)
{
    struct sockaddr_storage address;
    socklen_t len;
    return KERNEL(peer_address, fd, &address, &len) == 0;
}

static void say_and_leave_unread(int from, int to)
{
    rig_say(rig, from, 0, 10);
    NAP_UNTIL(rig, KERNEL(unread, to) == 10);
}

TEST(unacknowledged_counts_what_the_peer_lacks_and_a_fin)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    const int written = fill(ends);
    NAP_UNTIL(rig, KERNEL(unacknowledged, ends.near) + KERNEL(unread, ends.far) == written);
    half_close(ends.near);
    NAP_UNTIL(rig, KERNEL(unacknowledged, ends.near) + KERNEL(unread, ends.far) == written + 1);
    expect_stream(ends.far, (uint64_t)written, 0);
    NAP_UNTIL(rig, KERNEL(unacknowledged, ends.near) == 0);
}

TEST(unacknowledged_keeps_its_value_after_a_reset)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    fill(ends);
    const int before = KERNEL(unacknowledged, ends.near);
    rig_reset(rig, ends.far);
    assert_int_equal(await_error(ends.near), -ECONNRESET);
    assert_in_range(KERNEL(unacknowledged, ends.near), 2, before);
    assert_int_equal(KERNEL(shutdown, ends.near, SHUT_WR), -ENOTCONN);
    assert_false(has_peer(ends.near));
}

TEST(unread_does_not_count_a_fin)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    rig_say(rig, ends.far, 0, 10);
    half_close(ends.far);
    NAP_UNTIL(rig, KERNEL(unacknowledged, ends.far) == 0);
    assert_int_equal(KERNEL(unread, ends.near), 10);
}

TEST(a_closed_socket_goes_on_delivering_to_a_silent_peer)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    const int written = fill(ends);
    rig_close(rig, ends.near);
    expect_stream(ends.far, (uint64_t)written, 0);
}

TEST(input_to_a_closed_socket_resets_it_and_destroys_the_rest)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    const int written = fill(ends);
    rig_close(rig, ends.near);
    rig_say(rig, ends.far, 0, 1);
    assert_int_equal(await_error(ends.far), -ECONNRESET);
    assert_in_range(rig_hear(rig, ends.far, 0, UINT64_MAX).bytes, 1, written - 1);
}

TEST(a_close_with_input_unread_resets)
{
    for (int family = AF_UNIX; family <= AF_INET; family++) {
        const stream_ends ends = rig_pair(rig, family);
        say_and_leave_unread(ends.far, ends.near);
        rig_close(rig, ends.near);
        expect_stream(ends.far, 0, -ECONNRESET);
    }
}

TEST(what_has_arrived_stays_readable_after_a_reset_which_is_told_once)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    say_and_leave_unread(ends.far, ends.near);
    rig_reset(rig, ends.far);
    assert_int_equal(await_events(ends.near, 0) & ~POLLIN, POLLERR | POLLHUP);
    assert_int_equal(KERNEL(unread, ends.near), 10);
    expect_stream(ends.near, 10, -ECONNRESET);
    expect_stream(ends.near, 0, 0);
    assert_int_equal(KERNEL(take_error, ends.near), 0);
    assert_int_equal(rig->far->write(ends.near, "x", 1), -EPIPE);
}

TEST(a_write_may_take_the_resets_error_from_the_reader)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    rig_reset(rig, ends.far);
    NAP_UNTIL(rig, !has_peer(ends.near));
    assert_int_equal(rig->far->write(ends.near, "x", 1), -ECONNRESET);
    expect_stream(ends.near, 0, 0);
}

TEST(after_eof_only_take_error_tells_of_a_reset)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    rig_close(rig, ends.far);
    expect_stream(ends.near, 0, 0);
    rig_say(rig, ends.near, 0, 10);
    NAP_UNTIL(rig, !has_peer(ends.near));
    expect_stream(ends.near, 0, 0);
    assert_int_equal(KERNEL(take_error, ends.near), -EPIPE);
    assert_int_equal(KERNEL(take_error, ends.near), 0);
    assert_int_equal(KERNEL(unacknowledged, ends.near), 10);
}

TEST(a_reset_after_both_fins_is_still_an_error_while_data_is_owed)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    half_close(ends.far);
    expect_stream(ends.near, 0, 0);
    fill(ends);
    half_close(ends.near);
    rig_reset(rig, ends.far);
    assert_int_equal(await_error(ends.near), -ECONNRESET);
}

TEST(two_fins_are_a_hang_up_and_no_error)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    assert_int_equal(await_events(ends.near, POLLIN | POLLOUT), POLLOUT);
    half_close(ends.far);
    assert_int_equal(await_events(ends.near, POLLIN), POLLIN);
    half_close(ends.near);
    assert_int_equal(await_events(ends.near, POLLIN), POLLIN | POLLHUP);
    NAP_UNTIL(rig, !has_peer(ends.near));
    assert_int_equal(KERNEL(take_error, ends.near), 0);
}

TEST(a_closed_listener_resets_its_queue)
{
    for (int family = AF_UNIX; family <= AF_INET; family++) {
        const int listener = rig_listen(rig, family), client = rig_connect(rig, listener);
        assert_int_equal(await_events(listener, POLLIN), POLLIN);
        rig_close(rig, listener);
        expect_stream(client, 0, -ECONNRESET);
    }
}

TEST(a_listener_that_is_shut_down_keeps_its_queue_only_if_it_is_local)
{
    const int tcp = rig_listen(rig, AF_INET), local = rig_listen(rig, AF_UNIX);
    const int client = rig_connect(rig, tcp);
    rig_connect(rig, local);
    assert_int_equal(await_events(tcp, POLLIN), POLLIN);
    assert_int_equal(KERNEL(shutdown, tcp, SHUT_RD) | KERNEL(shutdown, local, SHUT_RD), 0);
    expect_stream(client, 0, -ECONNRESET);
    assert_true(has_peer(rig_accept(rig, local)));
}

TEST(what_a_unix_socket_has_taken_is_the_peers_however_it_ends)
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    const int written = fill(ends);
    assert_int_equal(KERNEL(unread, ends.far), written);
    rig_reset(rig, ends.near);
    assert_int_equal(rig->far->write(ends.far, "x", 1), -EPIPE);
    half_close(ends.far);
    expect_stream(ends.far, (uint64_t)written, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(unacknowledged_counts_what_the_peer_lacks_and_a_fin),
        RIGGED(unacknowledged_keeps_its_value_after_a_reset),
        RIGGED(unread_does_not_count_a_fin),
        RIGGED(a_closed_socket_goes_on_delivering_to_a_silent_peer),
        RIGGED(input_to_a_closed_socket_resets_it_and_destroys_the_rest),
        RIGGED(a_close_with_input_unread_resets),
        RIGGED(what_has_arrived_stays_readable_after_a_reset_which_is_told_once),
        RIGGED(a_write_may_take_the_resets_error_from_the_reader),
        RIGGED(after_eof_only_take_error_tells_of_a_reset),
        RIGGED(a_reset_after_both_fins_is_still_an_error_while_data_is_owed),
        RIGGED(two_fins_are_a_hang_up_and_no_error),
        RIGGED(a_closed_listener_resets_its_queue),
        RIGGED(a_listener_that_is_shut_down_keeps_its_queue_only_if_it_is_local),
        RIGGED(what_a_unix_socket_has_taken_is_the_peers_however_it_ends),
    };
    return RUN_ON_EVERY_DRIVER(tests);
}
