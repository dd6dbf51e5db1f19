/* Half-closes, the closing sequence, and the outcome. */
#include "tests/support/suite.h"

enum {
    REPLY = 8 << 20,
    /* Too much for the peer's kernel alone, but the two kernels together take it. */
    IN_THE_KERNEL = 120 << 10
};

static probe *accept_plain(fixture *f)
{
    return probe_accept(f, (lull_handler){.on_data = probe_on_data});
}

static fixture *lingering_for(uint64_t linger_ns)
{
    fixture *f = fixture_new();
    f->config.linger_ns = linger_ns;
    return f;
}

static fixture *lingering_long(void)
{
    return lingering_for(LULL_SECONDS(WAIT_LIMIT_S + 5));
}

static void ask_and_half_close(lull_handler handler)
{
    probe *p = probe_accept(fixture_new(), handler);
    assert_int_equal(client_send_text(p->fd, "?"), 0);
    client_half_close(p->fd);
    assert_whole_stream(client_read_to_end(p->fd, 0), REPLY);
    probe_expect_orderly_end(p, REPLY);
    assert_true(fixture_stop(p->f)->clean);
}

static size_t reply_at_once(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    CHECK_EQUAL(probe_send_next(conn, REPLY), 0);
    return len;
}

TEST(a_client_that_half_closes_gets_a_reply_queued_at_once)
{
    ask_and_half_close((lull_handler){.on_data = reply_at_once});
}

static void stream_reply(lull_conn *conn)
{
    while (probe_of(conn)->sent < REPLY && lull_writable(conn))
        CHECK_EQUAL(probe_send_next(conn, KIB(16)), 0);
}

static size_t start_streaming(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    stream_reply(conn);
    return len;
}

TEST(a_client_that_half_closes_gets_a_streamed_reply)
{
    ask_and_half_close((lull_handler){.on_data = start_streaming, .on_writable = stream_reply});
}

TEST(with_on_eof_the_connection_stays_open_until_it_is_closed)
{
    void (*const endings[])(lull_conn * conn) = {lull_close, lull_close_write};
    fixture *f = lingering_long();
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        probe *p =
            probe_accept(f, (lull_handler){.on_data = probe_on_data, .on_eof = probe_on_eof});
        assert_int_equal(client_send_pattern(p->fd, 0, MIB(1)), 0);
        client_half_close(p->fd);
        WAIT_UNTIL(p->eofs);
        assert_int_equal(p->received, MIB(1));
        probe_settle(p);
        assert_int_equal(probe_send(p, 100), 0);
        probe_do(p, endings[i]);
        assert_whole_stream(client_read_to_end(p->fd, 0), 100);
        probe_expect_orderly_end(p, 100);
    }
}

TEST(close_write_ends_output_while_input_goes_on)
{
    probe *p = accept_plain(lingering_for(LULL_MS(1)));
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    probe_do(p, lull_close_write);
    assert_int_equal(probe_send(p, 1), -EPIPE);
    assert_whole_stream(client_read_to_end(p->fd, 0), PROBE_STUCK_BYTES);
    assert_false(probe_writable(p));
    probe_settle(p);

    assert_int_equal(client_send_pattern(p->fd, 0, MIB(1)), 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, PROBE_STUCK_BYTES);
    assert_int_equal(p->received, MIB(1));
}

static void send_reply_and_close(lull_conn *conn)
{
    probe_on_open(conn);
    CHECK_EQUAL(probe_send_next(conn, REPLY), 0);
    lull_close(conn);
    lull_close(conn);
    CHECK(!lull_writable(conn));
    CHECK_EQUAL(lull_send(conn, "x", 1), -EPIPE);
}

TEST(a_slow_reader_that_keeps_talking_gets_everything_then_eof)
{
    fixture *f = lingering_long();
    probe *p = probe_new(f);
    lull_handler handler = probe_handler((lull_handler){.on_open = send_reply_and_close});
    int fd = client_connect_small(fixture_serve(f, &handler, p));
    assert_whole_stream(client_read_slowly_talking(fd), REPLY);
    client_half_close(fd);
    probe_expect_orderly_end(p, REPLY);
    assert_true(p->outcome.discarded > 0);
}

static probe *close_with_bytes_in_the_kernel(fixture *f)
{
    probe *p = accept_plain(f);
    assert_int_equal(probe_send(p, IN_THE_KERNEL), 0);
    WAIT_UNTIL(probe_queued(p) == 0);
    probe_do(p, lull_close);
    return p;
}

TEST(a_close_waits_for_acknowledgement_however_short_the_linger)
{
    probe *p = close_with_bytes_in_the_kernel(lingering_for(LULL_MS(1)));
    probe_settle(p);
    assert_int_equal(client_send_text(p->fd, "still here"), 0);
    probe_settle(p);
    assert_int_equal(p->closes, 0);
    assert_whole_stream(client_read_to_end(p->fd, 0), IN_THE_KERNEL);
    probe_expect_orderly_end(p, IN_THE_KERNEL);
}

TEST(a_close_waits_for_acknowledgement_even_after_the_peers_eof)
{
    probe *p = close_with_bytes_in_the_kernel(fixture_new());
    client_half_close(p->fd);
    probe_settle(p);
    assert_int_equal(p->closes, 0);
    client_reset(p->fd);
    assert_int_not_equal(probe_outcome(p)->error, 0);
    assert_in_range(p->outcome.delivered, 0, 2 * CLIENT_SMALL_BUFFER);
}

static probe *say_and_close(fixture *f)
{
    probe *p = accept_plain(f);
    assert_int_equal(probe_send(p, 100), 0);
    probe_do(p, lull_close);
    assert_whole_stream(client_read_to_end(p->fd, 0), 100);
    return p;
}

TEST(after_recent_output_a_close_waits_for_the_peers_eof)
{
    probe *p = say_and_close(lingering_long());
    assert_int_equal(client_send_text(p->fd, "late"), 0);
    sleep_ns(LULL_MS(60)); /* longer than the peer delays its acknowledgement */
    probe_settle(p);
    assert_int_equal(p->closes, 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 100);
    assert_int_equal(p->outcome.discarded, 4);
    assert_int_equal(p->received, 0);
}

TEST(a_silent_peer_is_waited_for_only_as_long_as_the_linger)
{
    probe_expect_orderly_end(say_and_close(fixture_new()), 100);
}

TEST(a_peer_that_talks_for_ever_is_left_at_the_close_timeout_with_nothing_cut)
{
    fixture *f = lingering_long();
    f->config.close_timeout_ns = LULL_MS(400);
    probe *p = say_and_close(f);
    WAIT_UNTIL(client_send_text(p->fd, ".") != 0);
    probe_expect_orderly_end(p, 100);
}

static void close_from_timer(void *conn, int status)
{
    CHECK_EQUAL(status, 0);
    lull_close(conn);
}

static void close_soon(lull_conn *conn)
{
    CHECK_EQUAL(lull_post_after(lull_conn_worker(conn), LULL_MS(5), 0, close_from_timer, conn), 0);
}

TEST(an_idle_connection_closed_from_a_timer_ends_without_lingering)
{
    probe *p = accept_plain(lingering_long());
    probe_do(p, close_soon);
    assert_true(client_receives_eof(p->fd));
    probe_expect_orderly_end(p, 0);
    assert_int_equal(client_send_pattern(p->fd, 0, 10), 0);
    probe_settle(p);
    assert_int_equal(p->received, 0);
}

/* The peer sees a reset, and has at least what was called delivered. */
static void expect_reset(probe *p, int error)
{
    assert_int_equal(probe_outcome(p)->error, error);
    assert_int_equal(p->outcome.accepted, p->sent);
    client_stream stream = client_read_to_end(p->fd, 0);
    assert_true(stream.intact);
    assert_int_equal(stream.error, -ECONNRESET);
    assert_in_range(stream.bytes, p->outcome.delivered, p->sent - 1);

    const lull_report *report = fixture_stop(p->f);
    assert_int_equal(report->bytes_abandoned, p->sent - p->outcome.delivered);
    assert_true(report->clean);
}

static fixture *impatient(void)
{
    fixture *f = fixture_new();
    f->config.close_timeout_ns = LULL_MS(100);
    return f;
}

TEST(the_close_timeout_resets_a_peer_that_leaves_bytes_in_the_queue)
{
    probe *p = accept_plain(impatient());
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    sleep_ns(LULL_MS(250));
    assert_int_equal(p->closes, 0);
    uint64_t began_ns = now_ns();
    probe_do(p, lull_close);
    assert_true(probe_outcome(p)->delivered > 0);
    assert_true(now_ns() - began_ns >= LULL_MS(100));
    expect_reset(p, -ETIMEDOUT);
}

TEST(the_close_timeout_resets_a_peer_that_leaves_bytes_in_the_kernel)
{
    expect_reset(close_with_bytes_in_the_kernel(impatient()), -ETIMEDOUT);
}

TEST(the_close_timeout_also_ends_a_peer_that_half_closed_and_never_reads)
{
    probe *p = accept_plain(impatient());
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    client_half_close(p->fd);
    expect_reset(p, -ETIMEDOUT);
}

TEST(progress_puts_off_the_close_timeout)
{
    enum { STEPS = 32, STEP = 32 << 10, TOTAL = STEPS * STEP };
    fixture *f = fixture_new();
    f->config.close_timeout_ns = LULL_MS(600);
    probe *p = accept_plain(f);
    assert_int_equal(probe_send(p, TOTAL), 0);
    probe_do(p, lull_close);
    for (uint64_t offset = 0; offset < TOTAL; offset += STEP) {
        sleep_ns(LULL_MS(30));
        assert_true(client_receives_pattern(p->fd, offset, STEP));
    }
    probe_expect_orderly_end(p, TOTAL);
}

static void abort_then_try_everything(lull_conn *conn)
{
    lull_abort(conn);
    CHECK_EQUAL(lull_send(conn, "x", 1), -EPIPE);
    lull_close(conn);
    lull_close_write(conn);
    lull_resume(conn);
    lull_abort(conn);
}

TEST(an_abort_resets_at_once_and_reports_the_rest)
{
    probe *p = accept_plain(lingering_long());
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    WAIT_UNTIL(!client_is_silent(p->fd));
    probe_do(p, abort_then_try_everything);
    expect_reset(p, -ECONNABORTED);
}

TEST(a_close_that_is_still_sending_can_be_turned_into_a_reset)
{
    probe *p = accept_plain(lingering_long());
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    probe_do(p, lull_close);
    probe_settle(p);
    probe_do(p, lull_close_reset);
    const client_stream stream = client_read_to_end(p->fd, 0);
    assert_int_equal(stream.error, -ECONNRESET);
    assert_int_equal(stream.bytes, PROBE_STUCK_BYTES);
    assert_int_equal(probe_outcome(p)->error, -ECONNABORTED);
}

TEST(an_abort_overtakes_a_close)
{
    probe *p = close_with_bytes_in_the_kernel(lingering_long());
    probe_settle(p);
    probe_do(p, lull_abort);
    expect_reset(p, -ECONNABORTED);
}

static void use_it_one_last_time(lull_conn *conn, const lull_outcome *outcome)
{
    CHECK_EQUAL(lull_send(conn, "x", 1), -EPIPE);
    CHECK(!lull_writable(conn));
    CHECK_EQUAL(lull_conn_delivered(conn), outcome->delivered);
    lull_close(conn);
    lull_abort(conn);
    probe_on_close(conn, outcome);
}

TEST(a_peers_reset_is_reported_and_harms_no_neighbour)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    probe *p = probe_accept(f, (lull_handler){.on_close = use_it_one_last_time});
    int neighbour = client_connect(fixture_listen(f, &echo_handler, NULL));
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    assert_true(client_receives_pattern(p->fd, 0, KIB(500)));
    client_reset(p->fd);

    assert_int_equal(probe_outcome(p)->error, -ECONNRESET);
    assert_in_range(p->outcome.delivered, KIB(400), KIB(500) + 2 * (size_t)CLIENT_SMALL_BUFFER);
    assert_true(echo_answers(neighbour));
    assert_int_equal(fixture_stop(f)->bytes_abandoned, PROBE_STUCK_BYTES - p->outcome.delivered);
    assert_true(f->report.clean);
}

TEST(a_reset_is_not_taken_for_eof)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_eof = probe_on_eof});
    client_reset(p->fd);
    assert_int_equal(probe_outcome(p)->error, -ECONNRESET);
    assert_int_equal(p->eofs, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_client_that_half_closes_gets_a_reply_queued_at_once),
        GUARDED(a_client_that_half_closes_gets_a_streamed_reply),
        GUARDED(with_on_eof_the_connection_stays_open_until_it_is_closed),
        GUARDED(close_write_ends_output_while_input_goes_on),
        GUARDED(a_slow_reader_that_keeps_talking_gets_everything_then_eof),
        GUARDED(a_close_waits_for_acknowledgement_however_short_the_linger),
        GUARDED(a_close_waits_for_acknowledgement_even_after_the_peers_eof),
        GUARDED(after_recent_output_a_close_waits_for_the_peers_eof),
        GUARDED(a_silent_peer_is_waited_for_only_as_long_as_the_linger),
        GUARDED(a_peer_that_talks_for_ever_is_left_at_the_close_timeout_with_nothing_cut),
        GUARDED(an_idle_connection_closed_from_a_timer_ends_without_lingering),
        GUARDED(the_close_timeout_resets_a_peer_that_leaves_bytes_in_the_queue),
        GUARDED(the_close_timeout_resets_a_peer_that_leaves_bytes_in_the_kernel),
        GUARDED(the_close_timeout_also_ends_a_peer_that_half_closed_and_never_reads),
        GUARDED(progress_puts_off_the_close_timeout),
        GUARDED(an_abort_resets_at_once_and_reports_the_rest),
        GUARDED(a_close_that_is_still_sending_can_be_turned_into_a_reset),
        GUARDED(an_abort_overtakes_a_close),
        GUARDED(a_peers_reset_is_reported_and_harms_no_neighbour),
        GUARDED(a_reset_is_not_taken_for_eof),
    };
    return RUN_SUITE(tests);
}
