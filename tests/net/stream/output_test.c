/* The output queue: order, joining and counts. */
#include "tests/support/suite.h"

enum { RECORDS = 20000, SMALL_RECORD = 10, LARGE_RECORD = 64 * 1024 };

static void send_records(lull_conn *conn)
{
    static unsigned next;
    for (; next < RECORDS && lull_writable(conn); next++)
        CHECK_EQUAL(probe_send_next(conn, next % 2 ? LARGE_RECORD : SMALL_RECORD), 0);
    if (next == RECORDS)
        lull_close(conn);
}

TEST(small_and_large_records_reach_a_stalling_reader_in_order)
{
    const uint64_t total = (uint64_t)RECORDS / 2 * (SMALL_RECORD + LARGE_RECORD);
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_writable = send_records});
    probe_do(p, send_records);

    prng random = prng_new(0);
    uint64_t offset = 0;
    while (offset < total - MIB(4)) {
        size_t len = prng_below(&random, MIB(4));
        assert_true(client_receives_pattern(p->fd, offset, len));
        offset += len;
        sleep_ns(prng_below(&random, LULL_MS(1)));
    }
    assert_whole_stream(client_read_to_end(p->fd, offset), total - offset);
    probe_expect_orderly_end(p, total);
    fixture_stop(p->f);
}

static void send_buffer(lull_conn *conn, size_t len)
{
    probe *p = probe_of(conn);
    lull_buf *buf = NULL;
    CHECK_EQUAL(lull_buf_new(&buf, NULL, len), 0);
    pattern_fill(lull_buf_data(buf), p->sent, len);
    CHECK_EQUAL(lull_send_buf(conn, buf), 0);
    lull_buf_unref(buf);
    p->sent += len;
}

static void send_in_pieces(lull_conn *conn, size_t len)
{
    static char bytes[KIB(64)];
    probe *p = probe_of(conn);
    pattern_fill(bytes, p->sent, len);
    size_t first = len / 3;
    const struct iovec pieces[] = {{bytes, first}, {NULL, 0}, {bytes + first, len - first}};
    CHECK_EQUAL(lull_sendv(conn, pieces, COUNT_OF(pieces)), 0);
    memset(bytes, 0, len);
    p->sent += len;
}

static void send_a_random_mix(lull_conn *conn)
{
    prng random = prng_new(probe_of(conn)->sent);
    for (int i = 0; i < 100; i++) {
        size_t len = prng_below(&random, (size_t)1 << prng_below(&random, 17));
        uint64_t kind = prng_below(&random, 3);
        if (kind == 0)
            send_buffer(conn, len);
        else if (kind == 1)
            send_in_pieces(conn, len);
        else
            CHECK_EQUAL(probe_send_next(conn, len), 0);
    }
}

TEST(copies_pieces_and_buffers_of_any_size_keep_their_order)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    prng random = prng_new(1);
    uint64_t offset = 0;
    for (int round = 0; round < 100; round++) {
        probe_do(p, send_a_random_mix);
        size_t len = prng_below(&random, p->sent - offset + 1);
        assert_true(client_receives_pattern(p->fd, offset, len));
        offset += len;
    }
    probe_do(p, lull_close);
    assert_whole_stream(client_read_to_end(p->fd, offset), p->sent - offset);
    probe_expect_orderly_end(p, p->sent);
}

static void send_many_buffers(lull_conn *conn)
{
    for (int i = 0; i < 3000; i++)
        send_buffer(conn, 2000);
    lull_close(conn);
}

TEST(a_turn_may_queue_more_pieces_than_one_system_call_takes)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    probe_do(p, send_many_buffers);
    assert_whole_stream(client_read_to_end(p->fd, 0), 3000 * 2000);
}

static void send_a_hundred(lull_conn *conn)
{
    for (int i = 0; i < 100; i++)
        CHECK_EQUAL(probe_send_next(conn, 10), 0);
    CHECK_EQUAL(lull_conn_queued(conn), 1000);
}

TEST(a_turns_sends_leave_in_one_operation)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    probe_do(p, send_a_hundred);
    assert_true(client_receives_pattern(p->fd, 0, 1000));
    fixture_stop(p->f);
    assert_int_equal(fixture_stats(p->f).sends_submitted, 1);
}

static void send_nothing(lull_conn *conn)
{
    CHECK_EQUAL(lull_send(conn, NULL, 0), 0);
    CHECK_EQUAL(lull_sendv(conn, NULL, 0), 0);
    send_buffer(conn, 0);
}

static uint64_t sends_while_settling(probe *p)
{
    const uint64_t before = fixture_stats(p->f).sends_submitted;
    probe_settle(p);
    return fixture_stats(p->f).sends_submitted - before;
}

TEST(a_peer_that_half_closes_and_does_not_read_costs_no_sends_and_no_thread)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_eof = probe_on_eof});
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    WAIT_UNTIL(sends_while_settling(p) == 0);
    const unsigned threads = process_thread_count();
    client_half_close(p->fd);
    probe_settle(p);
    WAIT_UNTIL(sends_while_settling(p) == 0);
    assert_in_range(process_thread_count(), 0, threads);
    assert_true(client_receives_pattern(p->fd, 0, PROBE_STUCK_BYTES));
}

TEST(an_empty_send_is_harmless)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = echo_on_data});
    probe_do(p, send_nothing);
    assert_true(echo_answers(p->fd));
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 4);
}

static uint64_t delivered; /* fixture_call() hands it to the test */

static void note_delivered(lull_conn *conn)
{
    delivered = lull_conn_delivered(conn);
}

static uint64_t delivered_on(probe *p)
{
    probe_do(p, note_delivered);
    return delivered;
}

TEST(delivered_counts_only_what_the_peer_holds)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    WAIT_UNTIL(delivered_on(p) > 0 && probe_queued(p) < PROBE_STUCK_BYTES);
    probe_settle(p);
    assert_in_range(delivered_on(p), 1, 2 * CLIENT_SMALL_BUFFER);

    assert_true(client_receives_pattern(p->fd, 0, PROBE_STUCK_BYTES));
    WAIT_UNTIL(delivered_on(p) == PROBE_STUCK_BYTES);
    assert_int_equal(probe_queued(p), 0);
}

TEST(the_counters_follow_the_traffic)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = probe_on_data});
    assert_int_equal(client_send_pattern(p->fd, 0, 300), 0);
    assert_int_equal(probe_send(p, 700), 0);
    WAIT_UNTIL(fixture_stats(p->f).bytes_sent == 700 && fixture_stats(p->f).bytes_received == 300);
    lull_stats stats = fixture_stats(p->f);
    assert_int_equal(stats.bytes_accepted, 700);
    assert_int_equal(stats.connections_opened, 1);
    assert_int_equal(stats.connections_closed, 0);
    assert_int_equal(stats.bytes_delivered, 0);

    client_half_close(p->fd);
    WAIT_UNTIL(fixture_stats(p->f).bytes_delivered == 700);
    assert_int_equal(fixture_stop(p->f)->bytes_delivered, 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(small_and_large_records_reach_a_stalling_reader_in_order),
        GUARDED(copies_pieces_and_buffers_of_any_size_keep_their_order),
        GUARDED(a_turn_may_queue_more_pieces_than_one_system_call_takes),
        GUARDED(a_turns_sends_leave_in_one_operation),
        GUARDED(a_peer_that_half_closes_and_does_not_read_costs_no_sends_and_no_thread),
        GUARDED(an_empty_send_is_harmless),
        GUARDED(delivered_counts_only_what_the_peer_holds),
        GUARDED(the_counters_follow_the_traffic),
    };
    return RUN_SUITE(tests);
}
