/* The three drain modes. */
#include "tests/support/shutdown/exit_rig.h"

static int start_in_mode(lull_drain_mode mode)
{
    rig->handler.drain = mode;
    rig_start();
    return rig_client();
}

static void say_goodbye(lull_conn *conn)
{
    CHECK_EQUAL(lull_send(conn, "bye\n", 4), 0);
    rig->drained++;
}

TEST(every_connection_gets_on_drain_once_and_can_say_goodbye)
{
    int fds[6];
    rig_new();
    rig->handler.on_drain = say_goodbye;
    rig_start();
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = i % 2 ? rig_client() : rig_silent_client();
    lull_shutdown(rig->runtime);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        assert_true(rig_ends_with(fds[i], "bye\n"));
    assert_true(rig_wait()->clean);
    assert_int_equal(rig->drained, COUNT_OF(fds));
}

TEST(auto_stays_writable_until_the_hooks_have_run_though_the_peer_half_closes)
{
    rig_new();
    int fd = start_in_mode(LULL_DRAIN_AUTO);
    assert_int_equal(lull_add_hook(rig_worker(0), rig_reply, WORD("batch\n")), 0);
    rig_hold_drain();
    client_half_close(fd);
    assert_true(rig_stays_in(LULL_DRAINING));
    rig_reply(WORD("push\n"));
    assert_true(client_receives(fd, "push\n"));
    rig_end_drain();
    assert_true(rig_ends_with(fd, "batch\n"));
    assert_true(rig_wait()->clean);
}

TEST(eager_closes_while_other_work_goes_on)
{
    rig_new();
    int fd = start_in_mode(LULL_DRAIN_EAGER);
    rig_hold_drain();
    assert_true(rig_ends_with(fd, ""));
    WAIT_UNTIL(rig->closed == 1);
    assert_int_equal(rig->outcomes[0].error, 0);
    assert_int_equal(rig_phase(), LULL_DRAINING);
    rig_end_drain();
    rig_wait();
}

TEST(eager_waits_for_its_hold_and_its_input_is_cut)
{
    rig_new();
    int fd = start_in_mode(LULL_DRAIN_EAGER);
    rig_ask(fd, "hold\n");
    rig_hold_drain();
    rig_deposit(fd, "late\n");
    assert_true(rig_stays_in(LULL_DRAINING));
    rig_reply(WORD("reply\n"));
    lull_release(rig->runtime, rig->id);
    assert_true(rig_ends_with(fd, "reply\n"));
    rig_end_drain();
    assert_int_equal(rig_wait()->input_discarded, 5);
}

static void stream_more(lull_conn *conn)
{
    while (lull_writable(conn) && rig->count < RIG_BIG) {
        CHECK_EQUAL(pattern_send(conn, rig->count, KIB(64)), 0);
        rig->count += KIB(64);
    }
}

static void finish_a_stream(lull_drain_mode mode)
{
    rig_new();
    rig->act = stream_more;
    rig->handler.on_writable = stream_more;
    rig->handler.drain = mode;
    rig_start();
    int fd = client_connect_small(rig->address);
    rig_ask(fd, "act\n");
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_FLUSHING));
    assert_true(rig->count < RIG_BIG);
    assert_whole_stream(client_read_to_end(fd, 0), RIG_BIG);
    assert_true(rig_wait()->clean);
}

TEST(auto_finishes_a_reply_streamed_from_on_writable)
{
    finish_a_stream(LULL_DRAIN_AUTO);
}

TEST(eager_finishes_a_reply_streamed_from_on_writable)
{
    finish_a_stream(LULL_DRAIN_EAGER);
}

static void expect_service_until_closed(int fd)
{
    rig_drain();
    assert_true(rig_stays_in(LULL_DRAINING));
    rig_ask(fd, "more\n");
    assert_true(client_receives(fd, "more\n"));
    assert_true(rig_stays_in(LULL_DRAINING));
    rig_ask(fd, "close\n");
    assert_true(rig_ends_with(fd, ""));
    assert_int_equal(rig_wait()->input_discarded, 0);
}

TEST(manual_is_served_and_counts_as_work_until_the_handler_closes_it)
{
    rig_new();
    expect_service_until_closed(start_in_mode(LULL_DRAIN_MANUAL));
}

static void become_manual(lull_conn *conn)
{
    lull_conn_set_drain(conn, LULL_DRAIN_MANUAL);
    rig->drained++;
}

TEST(on_drain_can_choose_manual)
{
    rig_new();
    rig->handler.on_drain = become_manual;
    expect_service_until_closed(start_in_mode(LULL_DRAIN_EAGER));
}

static void become_auto(lull_conn *conn)
{
    CHECK_EQUAL(lull_conn_set_drain(conn, LULL_DRAIN_AUTO), 0);
    CHECK_EQUAL(lull_conn_set_drain(conn, LULL_DRAIN_MANUAL + 1), -EINVAL);
}

TEST(leaving_manual_lets_shutdown_close_the_connection)
{
    rig_new();
    rig->act = become_auto;
    int fd = start_in_mode(LULL_DRAIN_MANUAL);
    rig_drain();
    rig_ask(fd, "act\n");
    assert_true(rig_ends_with(fd, ""));
    assert_true(rig_wait()->clean);
}

TEST(input_once_discarded_stays_cut_in_manual)
{
    rig_new();
    int fd = start_in_mode(LULL_DRAIN_AUTO);
    uint64_t received = fixture_stats(rig->f).bytes_received;
    rig_hold_drain();
    rig_deposit(fd, "lost\n");
    WAIT_UNTIL(fixture_stats(rig->f).bytes_received > received);
    rig_do(rig->id, become_manual);

    rig_deposit(fd, "after a hole\n");
    assert_true(rig_stays_in(LULL_DRAINING));
    assert_int_equal(rig->lines, 1);
    rig_end_drain();
    rig_expire();
    rig_wait();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(every_connection_gets_on_drain_once_and_can_say_goodbye),
        GUARDED(auto_stays_writable_until_the_hooks_have_run_though_the_peer_half_closes),
        GUARDED(eager_closes_while_other_work_goes_on),
        GUARDED(eager_waits_for_its_hold_and_its_input_is_cut),
        GUARDED(auto_finishes_a_reply_streamed_from_on_writable),
        GUARDED(eager_finishes_a_reply_streamed_from_on_writable),
        GUARDED(manual_is_served_and_counts_as_work_until_the_handler_closes_it),
        GUARDED(on_drain_can_choose_manual),
        GUARDED(leaving_manual_lets_shutdown_close_the_connection),
        GUARDED(input_once_discarded_stays_cut_in_manual),
    };
    return RUN_SUITE(tests);
}
