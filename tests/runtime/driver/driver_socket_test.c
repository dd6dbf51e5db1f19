/* The contract of runtime/driver/driver.h for sockets: receiving, sending, accepting and
 * connecting. */
#include "tests/sim/contract/operations.h"

#include <netinet/in.h>

static void discard_input(int fd)
{
    static char sink[KIB(64)];
    while (rig->far->read(fd, sink, sizeof sink) > 0)
        ;
}

TEST(a_receive_gets_early_bytes_late_bytes_and_eof)
{
    const stream_ends ends = rig_pair(rig, AF_INET);
    rig_say(rig, ends.far, 0, 10);
    record *receive = start_reading(ends.near);
    assert_int_equal(CALL(pending), 1);
    TURN_UNTIL(rig, receive->received == 10);
    assert_sleeps();
    rig_say(rig, ends.far, 10, (size_t)3 * RIG_BUFFER_SIZE);
    TURN_UNTIL(rig, receive->received == 10 + 3 * RIG_BUFFER_SIZE);
    assert_int_equal(rig->kernel->shutdown(ends.far, SHUT_WR), 0);
    assert_int_equal(record_await(receive), 0);
    assert_int_equal(CALL(pending), 0);
}

TEST(an_end_that_came_with_the_last_bytes_is_not_missed)
{
    const stream_ends closed = rig_pair(rig, AF_INET), reset = rig_pair(rig, AF_INET);
    rig_say(rig, closed.far, 0, 10);
    assert_int_equal(rig->kernel->shutdown(closed.far, SHUT_WR), 0);
    rig_say(rig, reset.far, 0, 10);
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
    rig_say(rig, ends.far, 0, 10);
    assert_int_equal(send(ends.far, "!", 1, MSG_OOB), 1);
    rig_say(rig, ends.far, 10, 10);
    const record *receive = start_reading(ends.near);
    TURN_UNTIL(rig, receive->received == 20);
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
    rig_say(rig, ends.far, 1, 10);
    const record *receive = start_reading(ends.near);
    TURN_UNTIL(rig, receive->received == 11);
}

TEST(after_dispatch_each_byte_is_handled_or_in_its_socket)
{
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    prng random = prng_new(0);
    record *receive = start_reading(ends.near);
    for (uint64_t sent = 0; sent < MIB(1);) {
        const size_t len = 1 + prng_below(&random, (uint64_t)3 * RIG_BUFFER_SIZE);
        if (sent - receive->received < KIB(32)) {
            rig_say(rig, ends.far, sent, len);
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

static struct recv_buffer *kept[RIG_BUFFERS];
static unsigned kept_count;

static void keep_lease(record *receive, const struct completion *completion)
{
    (void)receive;
    if (completion->buffer && CHECK(kept_count < RIG_BUFFERS))
        recv_buffer_ref(kept[kept_count++] = completion->buffer);
}

TEST(leases_keep_their_bytes_and_a_shortage_loses_none)
{
    enum { LEN = (RIG_BUFFERS + 2) * RIG_BUFFER_SIZE };
    const stream_ends ends = rig_pair(rig, AF_UNIX);
    rig_say(rig, ends.far, 0, LEN);
    record *receive = START(receive, ends.near);
    receive->then = keep_lease;
    assert_int_equal(record_await(receive), -ENOBUFS);
    CALL(trim);
    uint64_t offset = 0;
    for (unsigned i = 0; i < kept_count; offset += kept[i++]->len) {
        CHECK(pattern_matches(kept[i]->data, offset, kept[i]->len));
        recv_buffer_unref(kept[i]);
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
    rig_say(rig, heavy.far, 0, KIB(128));
    rig_say(rig, light.far, 0, 1);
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
        rig_say(rig, ends.far, round, 1);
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
    rig_say(rig, rig_accept(rig, listener), 0, 10);
    TURN_UNTIL(rig, receive->received == 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(a_receive_gets_early_bytes_late_bytes_and_eof),
        RIGGED(an_end_that_came_with_the_last_bytes_is_not_missed),
        RIGGED(bytes_behind_urgent_data_are_received),
        RIGGED(bytes_behind_attached_descriptors_are_received),
        RIGGED(after_dispatch_each_byte_is_handled_or_in_its_socket),
        RIGGED(leases_keep_their_bytes_and_a_shortage_loses_none),
        RIGGED(a_full_socket_does_not_hold_up_a_light_one),
        RIGGED(a_send_gathers_its_pieces_and_copies_their_list),
        RIGGED(a_send_waits_for_room_beside_a_receive),
        RIGGED(a_waiting_send_hears_of_the_peers_end_with_no_sigpipe),
        RIGGED(a_send_to_a_peer_that_half_closed_waits_with_no_thread_and_no_spin),
        RIGGED(accepting_takes_a_crowd_and_latecomers),
        RIGGED(a_connect_succeeds_or_says_why_not),
    };
    return RUN_ON_EVERY_DRIVER(tests);
}
