/* A connection's timeouts. No test asserts that one comes soon, only that none comes early. */
#include "tests/support/suite.h"

#include <sys/socket.h>

#define SPAN_NS LULL_MS(40)
#define LONG_NS LULL_SECONDS(3600)

static struct {
    atomic_uint count[3];
    _Atomic uint64_t marked_ns; /* no timeout is due within a span of this */
} seen;

static void mark(void)
{
    seen.marked_ns = now_ns();
}

static void on_timeout(lull_conn *conn, lull_timeout which)
{
    probe_of(conn);
    CHECK(now_ns() - seen.marked_ns >= SPAN_NS);
    seen.count[which]++;
}

static probe *accept_with(lull_handler handler)
{
    memset(&seen, 0, sizeof seen);
    mark();
    if (!handler.on_data)
        handler.on_data = probe_on_data;
    return probe_accept(fixture_new(), handler);
}

static void expect_timed_out(probe *p)
{
    assert_int_equal(probe_outcome(p)->error, -ETIMEDOUT);
    assert_true(now_ns() - seen.marked_ns >= SPAN_NS);
}

static void let_spans_pass(probe *p)
{
    sleep_ns(2 * SPAN_NS);
    probe_settle(p);
}

static void idle_out(lull_conn *conn)
{
    mark();
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_IDLE, SPAN_NS), 0);
}

static void read_out(lull_conn *conn)
{
    mark();
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_READ, SPAN_NS), 0);
}

static void write_out(lull_conn *conn)
{
    mark();
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_WRITE, SPAN_NS), 0);
}

TEST(silence_ends_a_connection_with_a_reset)
{
    const lull_handler handlers[] = {{.idle_timeout_ns = SPAN_NS}, {.read_timeout_ns = SPAN_NS}};

    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        probe *p = probe_new(fixture_new());
        const lull_handler handler = probe_handler(handlers[i]);
        mark();
        const int fd = client_connect(fixture_serve(p->f, &handler, p));
        assert_int_equal(client_read_to_end(fd, 0).error, -ECONNRESET);
        expect_timed_out(p);
        assert_true(fixture_stop(p->f)->clean);
    }
}

TEST(on_timeout_is_told_again_and_again_and_the_connection_lives)
{
    probe *p = accept_with((lull_handler){.idle_timeout_ns = SPAN_NS,
                                          .read_timeout_ns = SPAN_NS,
                                          .write_timeout_ns = SPAN_NS,
                                          .on_timeout = on_timeout});

    WAIT_UNTIL(seen.count[LULL_TIMEOUT_IDLE] >= 3 && seen.count[LULL_TIMEOUT_READ] >= 3);
    assert_true(now_ns() - seen.marked_ns >= 3 * SPAN_NS);
    assert_int_equal(seen.count[LULL_TIMEOUT_WRITE], 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 0);
}

TEST(input_puts_off_the_idle_and_read_timeouts)
{
    probe *p = accept_with((lull_handler){
        .idle_timeout_ns = SPAN_NS, .read_timeout_ns = SPAN_NS, .on_timeout = on_timeout});

    for (uint64_t i = 0; i < 30; i++) {
        const uint64_t before_ns = now_ns();
        assert_int_equal(client_send_pattern(p->fd, i, 1), 0);
        WAIT_UNTIL(p->received > i);
        seen.marked_ns = before_ns;
        sleep_ns(SPAN_NS / 10);
    }
    WAIT_UNTIL(seen.count[LULL_TIMEOUT_IDLE] && seen.count[LULL_TIMEOUT_READ]);
}

static void check_only_idle(lull_conn *conn, lull_timeout which)
{
    if (which == LULL_TIMEOUT_IDLE)
        on_timeout(conn, which);
    else
        seen.count[which]++;
}

TEST(output_puts_off_the_idle_timeout_but_not_the_read_timeout)
{
    probe *p = accept_with((lull_handler){
        .idle_timeout_ns = SPAN_NS, .read_timeout_ns = SPAN_NS, .on_timeout = check_only_idle});

    for (uint64_t i = 0; seen.count[LULL_TIMEOUT_READ] < 3; i++) {
        const uint64_t before_ns = now_ns();
        assert_int_equal(probe_send(p, 1), 0);
        assert_true(client_receives_pattern(p->fd, i, 1));
        seen.marked_ns = before_ns;
        sleep_ns(SPAN_NS / 10);
    }
    WAIT_UNTIL(seen.count[LULL_TIMEOUT_IDLE]);
}

static void mark_timeout(lull_conn *conn, lull_timeout which)
{
    probe_of(conn);
    mark();
    seen.count[which]++;
}

/* The socket takes the whole reply at once, and its end leaves late in a span. */
TEST(the_idle_timeout_counts_from_when_a_slow_reply_has_left)
{
    const uint64_t span_ns = LULL_MS(100), kernel_tick_ns = LULL_MS(10);
    probe *p = accept_with((lull_handler){
        .idle_timeout_ns = span_ns, .on_timeout = mark_timeout, .socket_send_buffer = KIB(200)});

    assert_int_equal(probe_send(p, KIB(160)), 0);
    WAIT_UNTIL(seen.count[LULL_TIMEOUT_IDLE]);
    sleep_ns(span_ns / 2);

    const uint64_t reading_ns = now_ns();
    assert_true(client_receives_pattern(p->fd, 0, KIB(160)));
    assert_int_equal(probe_queued(p), 0);
    const unsigned before = seen.count[LULL_TIMEOUT_IDLE];
    WAIT_UNTIL(seen.count[LULL_TIMEOUT_IDLE] > before);
    assert_true(seen.marked_ns - reading_ns >= span_ns - kernel_tick_ns);
}

TEST(a_hold_puts_off_the_idle_timeout)
{
    probe *p = accept_with((lull_handler){0});
    const lull_id id = probe_hold(p);

    probe_do(p, idle_out);
    let_spans_pass(p);
    assert_int_equal(p->closes, 0);
    lull_release(p->f->runtime, id);
    expect_timed_out(p);
}

static void pause_and_time(lull_conn *conn)
{
    lull_pause(conn);
    idle_out(conn);
    read_out(conn);
}

static void mark_and_resume(lull_conn *conn)
{
    mark();
    lull_resume(conn);
}

TEST(a_pause_is_not_the_peers_silence)
{
    probe *p = accept_with((lull_handler){.on_timeout = on_timeout});

    probe_do(p, pause_and_time);
    sleep_ns(2 * SPAN_NS + SPAN_NS / 2);
    assert_int_equal(seen.count[LULL_TIMEOUT_IDLE] + seen.count[LULL_TIMEOUT_READ], 0);
    probe_do(p, mark_and_resume);
    WAIT_UNTIL(seen.count[LULL_TIMEOUT_IDLE] && seen.count[LULL_TIMEOUT_READ]);
}

TEST(backpressure_is_not_the_peers_silence)
{
    probe *p = accept_with((lull_handler){0});

    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    probe_do(p, read_out);
    let_spans_pass(p);
    assert_int_equal(p->closes, 0);
    assert_int_equal(client_read_to_end(p->fd, 0).bytes, PROBE_STUCK_BYTES);
    expect_timed_out(p);
    assert_int_equal(p->outcome.delivered, PROBE_STUCK_BYTES);
}

static void block_past_both(lull_conn *conn)
{
    idle_out(conn);
    read_out(conn);
    sleep_ns(2 * SPAN_NS);
}

/* The peer speaks when the read timeout is due and the worker has yet to come to it. */
static void speak_when_idle(lull_conn *conn, lull_timeout which)
{
    const probe *p = probe_of(conn);

    if (which == LULL_TIMEOUT_READ)
        CHECK(p->received);
    else if (!seen.count[which])
        CHECK_EQUAL(client_send_pattern(p->fd, 0, 1), 0);
    seen.count[which]++;
}

TEST(input_that_waits_for_a_busy_worker_is_not_silence)
{
    probe *p = accept_with((lull_handler){.on_timeout = speak_when_idle});

    probe_do(p, block_past_both);
    WAIT_UNTIL(seen.count[LULL_TIMEOUT_READ]);
}

/* The smaller size fits the kernel's buffer, so that no send is pending. */
TEST(a_peer_that_does_not_read_meets_the_write_timeout)
{
    const size_t sizes[] = {KIB(128), PROBE_STUCK_BYTES};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        probe *p = accept_with((lull_handler){.write_timeout_ns = SPAN_NS});
        let_spans_pass(p);
        mark();
        assert_int_equal(probe_send(p, sizes[i]), 0);
        expect_timed_out(p);
        const client_stream stream = client_read_to_end(p->fd, 0);
        assert_int_equal(stream.error, -ECONNRESET);
        assert_in_range(stream.bytes, p->outcome.delivered, sizes[i] - 1);
        assert_int_equal(fixture_stop(p->f)->bytes_abandoned, sizes[i] - p->outcome.delivered);
    }
}

TEST(a_reader_that_makes_progress_puts_off_the_write_timeout)
{
    probe *p = accept_with((lull_handler){.on_timeout = on_timeout});

    assert_int_equal(probe_send(p, MIB(8)), 0);
    probe_do(p, write_out);
    for (size_t at = 0; at < MIB(7); at += KIB(256)) {
        const uint64_t before_ns = now_ns();
        assert_true(client_receives_pattern(p->fd, at, KIB(256)));
        probe_queued(p); /* a timeout that was decided before this read has now been told */
        seen.marked_ns = before_ns;
        sleep_ns(SPAN_NS / 10);
    }
    WAIT_UNTIL(seen.count[LULL_TIMEOUT_WRITE]);
    client_reset(p->fd);
}

static void change_timeouts(lull_conn *conn)
{
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_WRITE + 1, 1), -EINVAL);
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_IDLE, 1), 0);
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_IDLE, 0), 0);
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_READ, 1), 0);
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_READ, UINT64_MAX), 0);
}

TEST(a_timeout_can_be_removed_lengthened_and_shortened)
{
    probe *p = accept_with((lull_handler){.idle_timeout_ns = LONG_NS});

    probe_do(p, change_timeouts);
    let_spans_pass(p);
    assert_int_equal(p->closes, 0);
    probe_do(p, read_out);
    expect_timed_out(p);
}

static void abort_on_timeout(lull_conn *conn, lull_timeout which)
{
    on_timeout(conn, which);
    lull_abort(conn);
}

TEST(nothing_follows_an_abort_in_on_timeout)
{
    probe *p = accept_with((lull_handler){.on_timeout = abort_on_timeout});

    probe_do(p, pause_and_time);
    probe_do(p, lull_resume);
    assert_int_equal(probe_outcome(p)->error, -ECONNABORTED);
    let_spans_pass(p);
    assert_int_equal(seen.count[LULL_TIMEOUT_IDLE] + seen.count[LULL_TIMEOUT_READ], 1);
}

TEST(a_pending_timeout_does_not_hold_up_the_exit)
{
    probe *p =
        accept_with((lull_handler){.idle_timeout_ns = LULL_SECONDS(5), .on_timeout = on_timeout});

    assert_true(fixture_stop(p->f)->clean);
    probe_expect_orderly_end(p, 0);
    assert_int_equal(seen.count[LULL_TIMEOUT_IDLE], 0);
}

TEST(a_dial_that_gets_no_answer_meets_the_connect_timeout)
{
    const peer *far = peer_stall(peer_listen());
    probe *p = probe_new(fixture_new());
    const lull_handler handler = probe_handler((lull_handler){.connect_timeout_ns = SPAN_NS});
    lull_conn *conn;

    mark();
    assert_int_equal(lull_connect(fixture_worker(p->f, 0), far->address, &handler, p, &conn), 0);
    assert_int_equal(lull_send(conn, "early", 5), 0);
    fixture_start(p->f);
    expect_timed_out(p);
    assert_int_equal(p->opens, 0);
    assert_int_equal(p->outcome.accepted - p->outcome.delivered, 5);
}

TEST(the_connect_timeout_ends_with_the_dial)
{
    probe *p = probe_dial(fixture_new(), (lull_handler){.connect_timeout_ns = LULL_MS(500)});

    sleep_ns(LULL_MS(500));
    probe_settle(p);
    assert_int_equal(p->closes, 0);
}

static void write_out_late(lull_conn *conn)
{
    CHECK_EQUAL(lull_conn_set_timeout(conn, LULL_TIMEOUT_WRITE, LONG_NS), 0);
}

TEST(a_timeout_that_was_removed_during_the_dial_stays_removed)
{
    probe *p = probe_new(fixture_new());
    const peer *far = peer_listen();
    const lull_handler handler = probe_handler((lull_handler){.idle_timeout_ns = SPAN_NS});
    lull_conn *conn;

    assert_int_equal(lull_connect(fixture_worker(p->f, 0), far->address, &handler, p, &conn), 0);
    assert_int_equal(lull_conn_set_timeout(conn, LULL_TIMEOUT_IDLE, 0), 0);
    fixture_start(p->f);
    p->fd = peer_accept(far);
    WAIT_UNTIL(p->opens);
    probe_do(p, write_out_late);
    let_spans_pass(p);
    assert_int_equal(p->closes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(silence_ends_a_connection_with_a_reset),
        GUARDED(on_timeout_is_told_again_and_again_and_the_connection_lives),
        GUARDED(input_puts_off_the_idle_and_read_timeouts),
        GUARDED(output_puts_off_the_idle_timeout_but_not_the_read_timeout),
        GUARDED(the_idle_timeout_counts_from_when_a_slow_reply_has_left),
        GUARDED(a_hold_puts_off_the_idle_timeout),
        GUARDED(a_pause_is_not_the_peers_silence),
        GUARDED(backpressure_is_not_the_peers_silence),
        GUARDED(input_that_waits_for_a_busy_worker_is_not_silence),
        GUARDED(a_peer_that_does_not_read_meets_the_write_timeout),
        GUARDED(a_reader_that_makes_progress_puts_off_the_write_timeout),
        GUARDED(a_timeout_can_be_removed_lengthened_and_shortened),
        GUARDED(nothing_follows_an_abort_in_on_timeout),
        GUARDED(a_pending_timeout_does_not_hold_up_the_exit),
        GUARDED(a_dial_that_gets_no_answer_meets_the_connect_timeout),
        GUARDED(the_connect_timeout_ends_with_the_dial),
        GUARDED(a_timeout_that_was_removed_during_the_dial_stays_removed),
    };
    return RUN_SUITE(tests);
}
