/* Dialled connections stay usable until the work that needs them is done. */
#include "tests/support/shutdown/exit_rig.h"

static const peer *backend;
static _Atomic lull_id dialled;

static void dial(void *arg)
{
    (void)arg;
    const lull_handler handler = {.on_open = rig->handler.on_open,
                                  .on_data = rig_count_input,
                                  .on_drain = rig->handler.on_drain};
    lull_id id = 0;
    CHECK_EQUAL(lull_connect_id(rig_worker(1), backend->address, &handler, NULL, &id), 0);
    dialled = id;
}

static void tell_backend(void *text)
{
    CHECK_EQUAL(lull_send_to(rig->runtime, dialled, text, strlen(text)), 0);
}

static void start(void)
{
    backend = peer_listen();
    rig_start();
}

static int start_and_dial(void)
{
    start();
    dial(NULL);
    WAIT_UNTIL(rig->opened == 1);
    return peer_accept(backend);
}

TEST(an_idle_one_gets_on_drain_and_is_closed)
{
    rig_new()->linger_ns = NEVER;
    int upstream = start_and_dial();
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(upstream, ""));
    assert_true(rig_wait()->clean);
    assert_int_equal(rig->drained, 1);
}

TEST(one_dialled_while_draining_works_and_its_input_is_not_cut)
{
    rig_new();
    start();
    rig_hold_drain();
    dial(NULL);
    int upstream = peer_accept(backend);
    for (unsigned round = 1; round <= 3; round++) {
        tell_backend(WORD("?"));
        assert_true(client_receives(upstream, "?"));
        assert_int_equal(client_send_text(upstream, "!"), 0);
        WAIT_UNTIL(rig->count == round);
    }
    rig_end_drain();
    assert_true(rig_ends_with(upstream, ""));
    assert_int_equal(rig_wait()->input_discarded, 0);
    assert_int_equal(rig->drained, 1);
}

TEST(a_request_counts_as_work_until_it_is_answered)
{
    rig_new()->linger_ns = NEVER;
    int upstream = start_and_dial();
    tell_backend(WORD("?"));
    assert_true(client_receives(upstream, "?"));
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_DRAINING));
    assert_int_equal(client_send_text(upstream, "!"), 0);
    assert_true(rig_ends_with(upstream, ""));
    assert_true(rig_wait()->clean);
    assert_int_equal(rig->count, 1);
}

TEST(an_unanswered_request_counts_for_the_linger_only)
{
    const lull_config *config = rig_new();
    int upstream = start_and_dial();
    uint64_t asked_ns = now_ns();
    tell_backend(WORD("?"));
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(upstream, "?"));
    assert_true(now_ns() - asked_ns >= config->linger_ns);
    assert_true(rig_wait()->clean);
}

/* Returns once the exit has half-closed a connection that has one of its two replies. */
static int stop_between_replies(void)
{
    rig_new()->linger_ns = NEVER;
    int upstream = start_and_dial();
    tell_backend(WORD("??"));
    assert_true(client_receives(upstream, "??"));
    assert_int_equal(client_send_text(upstream, "!"), 0);
    lull_shutdown(rig->runtime);
    assert_true(client_receives_eof(upstream));
    return upstream;
}

static uint64_t discarded_of_last_reply(int upstream)
{
    assert_int_equal(client_send_text(upstream, "!"), 0);
    client_half_close(upstream);
    return rig_wait()->input_discarded;
}

TEST(replies_that_come_while_it_closes_are_delivered)
{
    assert_int_equal(discarded_of_last_reply(stop_between_replies()), 0);
    assert_int_equal(rig->count, 2);
}

static void expect_ends_input(void (*call)(lull_conn *conn))
{
    int upstream = stop_between_replies();
    rig_do(dialled, call);
    assert_int_equal(client_send_pattern(upstream, 0, RIG_BIG), 0);
    assert_int_equal(discarded_of_last_reply(upstream), RIG_BIG + 1);
    assert_int_equal(rig->count, 1);
}

TEST(a_close_ends_those_replies)
{
    expect_ends_input(lull_close);
}

TEST(a_pause_ends_them_too_and_holds_nothing_up)
{
    expect_ends_input(lull_pause);
}

TEST(unasked_input_does_not_count)
{
    rig_new()->quiet_period_ns = LULL_MS(50);
    int upstream = start_and_dial();
    rig_drain();
    WAIT_UNTIL(client_send_text(upstream, "news") != 0 || rig_phase() > LULL_DRAINING);
    assert_true(rig_wait()->clean);
}

static void dial_and_tell(void *text)
{
    dial(NULL);
    tell_backend(text);
}

TEST(a_hook_can_dial_and_wait_for_the_answer)
{
    rig_new()->linger_ns = NEVER;
    start();
    assert_int_equal(lull_add_hook(rig_worker(0), dial_and_tell, WORD("batch")), 0);
    lull_shutdown(rig->runtime);
    int upstream = peer_accept(backend);
    assert_true(client_receives(upstream, "batch"));
    assert_true(rig_stays_in(LULL_FLUSHING));
    assert_int_equal(client_send_text(upstream, "!"), 0);
    assert_true(rig_ends_with(upstream, ""));
    assert_true(rig_wait()->clean);
    assert_int_equal(rig->count, 1);
}

static void report_departure(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    (void)outcome;
    tell_backend(WORD("left"));
}

TEST(dialled_ones_close_after_the_accepted_ones)
{
    rig_new();
    rig->handler.on_close = report_departure;
    int upstream = start_and_dial();
    int slow = rig_slow_client(RIG_BIG);
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_FLUSHING));
    assert_true(client_is_silent(upstream));
    assert_whole_stream(client_read_to_end(slow, 0), RIG_BIG);
    assert_true(rig_ends_with(upstream, "left"));
    assert_true(rig_wait()->clean);
}

TEST(one_that_the_deadline_finds_open_is_reset)
{
    rig_new();
    int upstream = start_and_dial();
    rig_hold_drain();
    rig_expire();
    assert_true(rig_ends_in_reset(upstream));
    assert_int_equal(rig_wait()->connections_cut, 1);
}

static void send_big(lull_conn *conn)
{
    CHECK_EQUAL(pattern_send(conn, 0, RIG_BIG), 0);
}

TEST(output_to_a_slow_backend_is_delivered_and_no_dial_follows)
{
    rig_new();
    int upstream = start_and_dial();
    rig_do(dialled, send_big);
    rig_drain();
    WAIT_UNTIL(lull_send_to(rig->runtime, dialled, "", 0) == -EPIPE);
    lull_id id = 0;
    assert_int_equal(lull_connect_id(rig_worker(1), backend->address, &rig->handler, NULL, &id),
                     -ESHUTDOWN);
    assert_whole_stream(client_read_to_end(upstream, 0), RIG_BIG);
    assert_int_equal(rig_wait()->bytes_delivered, RIG_BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(an_idle_one_gets_on_drain_and_is_closed),
        GUARDED(one_dialled_while_draining_works_and_its_input_is_not_cut),
        GUARDED(a_request_counts_as_work_until_it_is_answered),
        GUARDED(an_unanswered_request_counts_for_the_linger_only),
        GUARDED(replies_that_come_while_it_closes_are_delivered),
        GUARDED(a_close_ends_those_replies),
        GUARDED(a_pause_ends_them_too_and_holds_nothing_up),
        GUARDED(unasked_input_does_not_count),
        GUARDED(a_hook_can_dial_and_wait_for_the_answer),
        GUARDED(dialled_ones_close_after_the_accepted_ones),
        GUARDED(one_that_the_deadline_finds_open_is_reset),
        GUARDED(output_to_a_slow_backend_is_delivered_and_no_dial_follows),
    };
    return RUN_SUITE(tests);
}
