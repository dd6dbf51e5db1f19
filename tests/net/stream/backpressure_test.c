/* The two marks and the send limit. */
#include "tests/support/suite.h"

enum { LOW = 1000, HIGH = 4000, LIMIT = 10000 };

static void cross_the_high_mark(lull_conn *conn)
{
    CHECK_EQUAL(probe_send_next(conn, HIGH), 0);
    CHECK(lull_writable(conn));
    CHECK_EQUAL(probe_send_next(conn, 1), 0);
    CHECK(!lull_writable(conn));
}

TEST(the_runtimes_marks_apply)
{
    fixture *f = fixture_new();
    f->config.send_low = LOW;
    f->config.send_high = HIGH;
    probe *p = probe_accept(f, (lull_handler){0});
    probe_do(p, cross_the_high_mark);
    WAIT_UNTIL(p->writables == 1);
}

TEST(a_handlers_marks_override_the_runtimes)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.send_low = LOW, .send_high = HIGH});
    probe_do(p, cross_the_high_mark);
    WAIT_UNTIL(p->writables == 1);
}

static void check_below_low_mark(lull_conn *conn)
{
    CHECK(lull_conn_queued(conn) <= LOW);
    probe_on_writable(conn);
}

TEST(on_writable_fires_once_at_the_low_mark_and_only_after_the_high_one)
{
    lull_handler handler = {
        .on_writable = check_below_low_mark, .send_low = LOW, .send_high = MIB(1)};
    probe *p = probe_accept(fixture_new(), handler);
    assert_int_equal(probe_send(p, MIB(1)), 0);
    assert_true(client_receives_pattern(p->fd, 0, MIB(1)));
    probe_settle(p);
    assert_int_equal(p->writables, 0);

    assert_int_equal(probe_send(p, MIB(2)), 0);
    assert_true(client_receives_pattern(p->fd, MIB(1), KIB(1300)));
    WAIT_UNTIL(probe_queued(p) < MIB(1));
    assert_false(probe_writable(p));

    assert_true(client_receives_pattern(p->fd, MIB(1) + KIB(1300), MIB(2) - KIB(1300)));
    WAIT_UNTIL(p->writables);
    probe_settle(p);
    assert_int_equal(p->writables, 1);
}

static size_t answer_each_byte_at_length(lull_conn *conn, const void *data, size_t len)
{
    (void)len;
    CHECK(lull_writable(conn));
    CHECK_EQUAL(probe_send_next(conn, PROBE_STUCK_BYTES), 0);
    return probe_on_data(conn, data, 1);
}

TEST(input_stops_at_the_next_message_above_the_high_mark)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = answer_each_byte_at_length});
    assert_int_equal(client_send_pattern(p->fd, 0, 5), 0);
    client_half_close(p->fd);
    WAIT_UNTIL(p->received);
    probe_settle(p);
    assert_int_equal(p->received, 1);

    assert_whole_stream(client_read_to_end(p->fd, 0), 5 * PROBE_STUCK_BYTES);
    probe_expect_orderly_end(p, 5 * (uint64_t)PROBE_STUCK_BYTES);
}

static void expect_reading_above_the_mark(probe *p)
{
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    assert_int_equal(client_send_pattern(p->fd, 0, MIB(1)), 0);
    WAIT_UNTIL(p->received == MIB(1));
    assert_false(probe_writable(p));
}

TEST(manual_backpressure_keeps_reading)
{
    lull_handler handler = {.on_data = probe_on_data, .manual_backpressure = true};
    expect_reading_above_the_mark(probe_accept(fixture_new(), handler));
}

TEST(a_dialled_connection_keeps_reading)
{
    expect_reading_above_the_mark(
        probe_dial(fixture_new(), (lull_handler){.on_data = probe_on_data}));
}

enum { FLOOD_BYTES = 64 << 20 };

static void flood(void *arg)
{
    const probe *p = arg;
    CHECK_EQUAL(client_send_pattern(p->fd, 0, FLOOD_BYTES), 0);
    client_half_close(p->fd);
}

TEST(a_client_that_floods_an_echo_without_reading_is_held_back_and_loses_nothing)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = echo_on_data});
    thread_start(flood, p);
    WAIT_UNTIL(!probe_writable(p) && probe_queued(p) < fixture_stats(p->f).bytes_accepted);
    sleep_ns(LULL_MS(100));
    assert_in_range(fixture_stats(p->f).bytes_received, 1, FLOOD_BYTES / 4);
    assert_whole_stream(client_read_to_end(p->fd, 0), FLOOD_BYTES);
    probe_expect_orderly_end(p, FLOOD_BYTES);
}

static void send_up_to_the_limit(lull_conn *conn)
{
    CHECK_EQUAL(probe_send_next(conn, PROBE_STUCK_BYTES), 0);
    CHECK_EQUAL(probe_send_next(conn, PROBE_STUCK_BYTES - lull_conn_queued(conn) + LIMIT - 1), 0);
    CHECK_EQUAL(probe_send_next(conn, 1), 0);
}

static void send_past_the_limit(lull_conn *conn)
{
    send_up_to_the_limit(conn);
    CHECK_EQUAL(probe_send_next(conn, 1), -ENOBUFS);
    CHECK(probe_send_next(conn, 1) < 0);
}

static probe *accept_limited(void)
{
    return probe_accept(fixture_new(),
                        (lull_handler){.send_low = LOW, .send_high = HIGH, .send_limit = LIMIT});
}

TEST(the_largest_send_does_not_count_towards_the_limit)
{
    probe *p = accept_limited();
    for (int round = 0; round < 2; round++) {
        uint64_t offset = p->sent;
        probe_do(p, send_up_to_the_limit);
        assert_true(client_receives_pattern(p->fd, offset, p->sent - offset));
        WAIT_UNTIL(probe_queued(p) == 0);
    }
    client_half_close(p->fd);
    probe_expect_orderly_end(p, p->sent);
}

TEST(past_the_limit_the_stream_ends_in_a_reset_with_no_hole)
{
    probe *p = accept_limited();
    probe_do(p, send_past_the_limit);
    assert_true(client_receives_pattern(p->fd, 0, MIB(1)));
    assert_true(probe_send(p, 1) < 0);

    client_stream rest = client_read_to_end(p->fd, MIB(1));
    assert_true(rest.intact);
    assert_int_equal(MIB(1) + rest.bytes, p->sent);
    assert_int_equal(rest.error, -ECONNRESET);
    assert_int_equal(probe_outcome(p)->error, -ENOBUFS);
    assert_int_equal(p->outcome.accepted, p->sent);
    assert_int_equal(p->outcome.delivered, p->sent);
    assert_int_equal(p->writables, 0);
    assert_int_equal(fixture_stop(p->f)->sends_refused, 3);
}

static void send_small_past_the_limit(lull_conn *conn)
{
    for (int i = 0; i <= LIMIT / 100; i++)
        CHECK_EQUAL(probe_send_next(conn, 100), 0);
    CHECK_EQUAL(probe_send_next(conn, 100), -ENOBUFS);
}

TEST(the_largest_send_is_forgotten_once_the_queue_has_emptied)
{
    probe *p = accept_limited();
    assert_int_equal(probe_send(p, MIB(1)), 0);
    assert_true(client_receives_pattern(p->fd, 0, MIB(1)));
    WAIT_UNTIL(probe_queued(p) == 0);
    probe_do(p, send_small_past_the_limit);
    assert_int_equal(probe_outcome(p)->error, -ENOBUFS);
}

TEST(a_thread_that_sends_single_bytes_to_a_non_reader_is_refused_in_bounded_memory)
{
    fixture *f = fixture_new();
    f->config.send_limit = MIB(1);
    probe *p = probe_accept(f, (lull_handler){0});
    lull_id id = probe_id(p);
    size_t resident = process_resident_bytes();

    uint64_t accepted = 0;
    int result = 0;
    while (result == 0 && accepted < MIB(2)) {
        char byte;
        pattern_fill(&byte, accepted, 1);
        result = lull_send_to(f->runtime, id, &byte, 1);
        accepted += result == 0;
    }
    assert_int_equal(result, -ENOBUFS);
    assert_in_range(accepted, MIB(1), MIB(2));
    assert_true(lull_send_to(f->runtime, id, "x", 1) < 0);
    if (process_uses_jemalloc())
        assert_in_range(process_resident_bytes(), 0, resident + MIB(16));

    client_stream stream = client_read_to_end(p->fd, 0);
    assert_true(stream.intact);
    assert_int_equal(stream.bytes, accepted);
    probe_expect_failure(p, -ENOBUFS, "a limit of 1048576");
    assert_int_equal(p->outcome.accepted, accepted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_runtimes_marks_apply),
        GUARDED(a_handlers_marks_override_the_runtimes),
        GUARDED(on_writable_fires_once_at_the_low_mark_and_only_after_the_high_one),
        GUARDED(input_stops_at_the_next_message_above_the_high_mark),
        GUARDED(manual_backpressure_keeps_reading),
        GUARDED(a_dialled_connection_keeps_reading),
        GUARDED(a_client_that_floods_an_echo_without_reading_is_held_back_and_loses_nothing),
        GUARDED(the_largest_send_does_not_count_towards_the_limit),
        GUARDED(past_the_limit_the_stream_ends_in_a_reset_with_no_hole),
        GUARDED(the_largest_send_is_forgotten_once_the_queue_has_emptied),
        GUARDED(a_thread_that_sends_single_bytes_to_a_non_reader_is_refused_in_bounded_memory),
    };
    return RUN_SUITE(tests);
}
