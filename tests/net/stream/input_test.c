/* Input: leftovers, the input limit and pausing. */
#include "tests/support/suite.h"

#include "net/stream/input.h"

enum { MESSAGE = 100, LIMIT = 1000 };

static size_t take_message(lull_conn *conn, const void *data, size_t len, size_t size)
{
    return len < size ? 0 : probe_on_data(conn, data, size);
}

static size_t take_one(lull_conn *conn, const void *data, size_t len)
{
    return take_message(conn, data, len, MESSAGE);
}

/* Sends the pattern up to end, and waits until the runtime has read it. */
static void feed_up_to(probe *p, uint64_t end)
{
    uint64_t offset = fixture_stats(p->f).bytes_received;
    assert_int_equal(client_send_pattern(p->fd, offset, end - offset), 0);
    WAIT_UNTIL(fixture_stats(p->f).bytes_received == end);
}

TEST(on_data_is_called_again_while_it_consumes)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = take_one});
    assert_int_equal(client_send_pattern(p->fd, 0, 5050), 0);
    WAIT_UNTIL(p->received == 5000);
}

TEST(a_message_split_at_any_position_is_joined)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = take_one});
    for (uint64_t split = 1; split < MESSAGE; split++) {
        uint64_t start = (split - 1) * MESSAGE;
        feed_up_to(p, start + split);
        feed_up_to(p, start + MESSAGE);
        WAIT_UNTIL(p->received == start + MESSAGE);
    }
}

/* Sizes from one byte to many receive buffers, which follow from the message's position. */
static size_t size_at(uint64_t offset)
{
    prng random = prng_new(offset);
    return 1 + prng_below(&random, (size_t)1 << prng_below(&random, 19));
}

static size_t take_varied(lull_conn *conn, const void *data, size_t len)
{
    return take_message(conn, data, len, size_at(probe_of(conn)->received));
}

TEST(messages_of_any_size_survive_any_chunking)
{
    uint64_t total = 0;
    while (total < MIB(32))
        total += size_at(total);
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = take_varied});
    for (uint64_t offset = 0; offset < total;) {
        size_t len = size_at(~offset) < total - offset ? size_at(~offset) : total - offset;
        assert_int_equal(client_send_pattern(p->fd, offset, len), 0);
        offset += len;
    }
    client_half_close(p->fd);
    assert_int_equal(probe_outcome(p)->discarded, 0);
    assert_int_equal(p->received, total);
}

enum { LONG_MESSAGE = 3 << 20 };

static size_t take_long(lull_conn *conn, const void *data, size_t len)
{

    return take_message(conn, data, len, LONG_MESSAGE);
}

/* Two and a half long messages, from a sender that fills its small buffers. */
static probe *stop_within_a_long_message(void)
{
    fixture *f = fixture_new();
    f->config.recv_buffer_size = KIB(1);
    probe *p = probe_accept(f, (lull_handler){.on_data = take_long});

    feed_up_to(p, 5 * LONG_MESSAGE / 2);

    return p;
}

TEST(a_long_message_is_read_through_a_pause_and_up_to_eof)
{
    probe *p = stop_within_a_long_message();
    probe_do(p, lull_pause);
    assert_int_equal(client_send_pattern(p->fd, 5 * LONG_MESSAGE / 2, 10), 0);
    probe_settle(p);
    probe_do(p, lull_resume);
    assert_int_equal(client_send_pattern(p->fd, 5 * LONG_MESSAGE / 2 + 10, LONG_MESSAGE), 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 0);
    assert_int_equal(p->received, 3 * LONG_MESSAGE);
    assert_int_equal(p->outcome.discarded, LONG_MESSAGE / 2 + 10);
}

TEST(a_reset_within_a_long_message_is_reported)
{
    probe *p = stop_within_a_long_message();
    client_reset(p->fd);
    assert_int_equal(probe_outcome(p)->error, -ECONNRESET);
    assert_int_equal(p->outcome.discarded, LONG_MESSAGE / 2);
}

TEST(a_close_within_a_long_message_reads_on_to_the_peers_eof)
{
    probe *p = stop_within_a_long_message();
    assert_int_equal(probe_send(p, 1), 0);
    probe_do(p, lull_close);
    assert_int_equal(client_send_pattern(p->fd, 0, 10), 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 1);
    assert_int_equal(p->received, 2 * LONG_MESSAGE);
}

TEST(a_leftover_at_eof_is_counted_as_discarded)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = take_one});
    assert_int_equal(client_send_pattern(p->fd, 0, MESSAGE + 30), 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 0);
    assert_int_equal(p->outcome.discarded, 30);
    assert_int_equal(fixture_stop(p->f)->input_discarded, 30);
}

TEST(with_no_on_data_input_is_discarded)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.input_limit = LIMIT});
    assert_int_equal(client_send_pattern(p->fd, 0, MIB(1)), 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 0);
    assert_int_equal(p->outcome.discarded, MIB(1));
}

static void expect_limit(probe *p)
{
    feed_up_to(p, LIMIT);
    probe_settle(p);
    assert_true(client_is_silent(p->fd));
    assert_int_equal(probe_send(p, 500), 0);
    feed_up_to(p, LIMIT + 1);
    assert_int_equal(probe_outcome(p)->error, -EMSGSIZE);
    assert_int_equal(p->outcome.discarded, LIMIT + 1);
    assert_int_equal(p->outcome.delivered, 500);
    assert_true(client_receives_pattern(p->fd, 0, 500));
}

TEST(a_leftover_past_the_runtimes_limit_ends_the_connection)
{
    fixture *f = fixture_new();
    f->config.input_limit = LIMIT;
    expect_limit(probe_accept(f, (lull_handler){.on_data = probe_take_nothing}));
}

TEST(a_handlers_input_limit_overrides_the_runtimes)
{
    lull_handler handler = {.on_data = probe_take_nothing, .input_limit = LIMIT};
    expect_limit(probe_accept(fixture_new(), handler));
}

static size_t take_one_and_pause(lull_conn *conn, const void *data, size_t len)
{
    if (len >= MESSAGE)
        lull_pause(conn);
    return take_one(conn, data, len);
}

TEST(a_pause_takes_effect_before_the_next_message_and_holds_back_eof)
{
    lull_handler handler = {.on_data = take_one_and_pause, .on_eof = probe_on_eof};
    probe *p = probe_accept(fixture_new(), handler);
    assert_int_equal(client_send_pattern(p->fd, 0, 300), 0);
    client_half_close(p->fd);
    for (uint64_t expected = MESSAGE; expected <= 300; expected += MESSAGE) {
        WAIT_UNTIL(p->received >= expected);
        probe_settle(p);
        assert_int_equal(p->received, expected);
        assert_true(p->eofs == 0 || expected == 300);
        probe_do(p, lull_resume);
    }
    WAIT_UNTIL(p->eofs);
}

static void resume_without_a_callback(lull_conn *conn)
{
    lull_resume(conn);
    CHECK_EQUAL(probe_of(conn)->received, 0);
}

TEST(pauses_do_not_nest_and_held_back_input_is_not_a_leftover)
{
    probe *p =
        probe_accept(fixture_new(), (lull_handler){.on_data = take_one, .input_limit = LIMIT});
    probe_do(p, lull_pause);
    probe_do(p, lull_pause);
    assert_int_equal(client_send_pattern(p->fd, 0, 20000), 0);
    probe_settle(p);
    probe_do(p, resume_without_a_callback);
    WAIT_UNTIL(p->received == 20000);
    assert_int_equal(p->closes, 0);
}

static struct {
    prng random;
    bool paused;
} fickle;

static void resume_later(lull_conn *conn, void *arg, int status)
{
    (void)arg;
    (void)status;
    fickle.paused = false;
    if (conn)
        lull_resume(conn);
}

static size_t take_and_waver(lull_conn *conn, const void *data, size_t len)
{
    CHECK(!fickle.paused);
    for (uint64_t flips = prng_below(&fickle.random, 4); flips; flips--) {
        fickle.paused = prng_below(&fickle.random, 2);
        (fickle.paused ? lull_pause : lull_resume)(conn);
    }
    if (fickle.paused) {
        lull_runtime *runtime = probe_of(conn)->f->runtime;
        CHECK_EQUAL(lull_post_to(runtime, lull_conn_id(conn), resume_later, NULL), 0);
    }
    return take_message(conn, data, len, 1000);
}

TEST(random_pauses_deliver_each_message_once_and_none_while_paused)
{
    enum { TOTAL = 20000 * 1000 };
    fickle.random = prng_new(0);
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = take_and_waver});
    assert_int_equal(client_send_pattern(p->fd, 0, TOTAL), 0);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, 0);
    assert_int_equal(p->received, TOTAL);
}

static size_t take_one_and_close(lull_conn *conn, const void *data, size_t len)
{
    lull_close(conn);
    return take_one(conn, data, len);
}

TEST(no_input_follows_a_close)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = take_one_and_close});
    assert_int_equal(client_send_pattern(p->fd, 0, 500), 0);
    assert_int_equal(probe_outcome(p)->discarded, 500 - MESSAGE);
    assert_int_equal(p->received, MESSAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(on_data_is_called_again_while_it_consumes),
        GUARDED(a_message_split_at_any_position_is_joined),
        GUARDED(messages_of_any_size_survive_any_chunking),
        GUARDED(a_long_message_is_read_through_a_pause_and_up_to_eof),
        GUARDED(a_reset_within_a_long_message_is_reported),
        GUARDED(a_close_within_a_long_message_reads_on_to_the_peers_eof),
        GUARDED(a_leftover_at_eof_is_counted_as_discarded),
        GUARDED(with_no_on_data_input_is_discarded),
        GUARDED(a_leftover_past_the_runtimes_limit_ends_the_connection),
        GUARDED(a_handlers_input_limit_overrides_the_runtimes),
        GUARDED(a_pause_takes_effect_before_the_next_message_and_holds_back_eof),
        GUARDED(pauses_do_not_nest_and_held_back_input_is_not_a_leftover),
        GUARDED(random_pauses_deliver_each_message_once_and_none_while_paused),
        GUARDED(no_input_follows_a_close),
    };
    return RUN_SUITE(tests);
}
