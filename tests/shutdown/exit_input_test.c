/* The input cut: what is still delivered once DRAINING has begun, and what is discarded. */
#include "net/conn/conn.h"
#undef NEVER /* the rig has its own */
#include "tests/support/shutdown/exit_rig.h"

#include <stdio.h>

enum { BACKLOG_LINES = 2000, BACKLOG_LINE_LEN = 10 };

/* Far more than the receive buffers of start_with_few_buffers() hold. */
static const char *backlog(void)
{
    char *text = guard_alloc((size_t)BACKLOG_LINES * BACKLOG_LINE_LEN + 1);
    for (size_t i = 0; i < BACKLOG_LINES; i++)
        (void)snprintf(text + i * BACKLOG_LINE_LEN, BACKLOG_LINE_LEN + 1, "line %04zu\n", i);
    return text;
}

static void start_with_few_buffers(void)
{
    rig->f->config.recv_buffers = 4;
    rig->f->config.recv_buffer_size = KIB(1);
    rig_start();
}

static void count_eof(lull_conn *conn)
{
    (void)conn;
    rig->eofs++;
}

static void send_half_a_message(int fd)
{
    assert_int_equal(client_send_text(fd, "half"), 0);
    WAIT_UNTIL(rig->partials > 0);
}

static void expect_end(int error, uint64_t discarded)
{
    assert_int_equal(rig_wait()->input_discarded, discarded);
    assert_true(rig->f->report.clean);
    assert_int_equal(rig->outcomes[0].error, error);
    assert_int_equal(rig->outcomes[0].discarded, discarded);
}

TEST(input_that_waits_in_the_kernel_is_delivered)
{
    rig_new();
    start_with_few_buffers();
    int fd = rig_client();
    rig_block_worker(0);
    rig_block_worker(1);
    rig_deposit(fd, backlog());
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_DRAINING));
    rig->unblocked = true;
    assert_true(rig_ends_with(fd, backlog()));
    expect_end(0, 0);
}

TEST(a_paused_connection_gets_exactly_what_had_arrived)
{
    rig_new();
    start_with_few_buffers();
    int fd = rig_client();
    rig_ask(fd, "pause\n");
    rig_deposit(fd, backlog());
    rig_drain();
    rig_deposit(fd, "late\n");
    assert_true(rig_stays_in(LULL_DRAINING));
    rig_do(rig->id, lull_resume);
    assert_true(rig_ends_with(fd, backlog()));
    expect_end(0, 5);
}

TEST(later_input_is_discarded_and_counted_and_its_end_is_not_announced)
{
    rig_new();
    rig->handler.on_eof = count_eof;
    rig_start();
    int fd = rig_client();
    rig_hold_drain();
    rig_deposit(fd, "late\n");
    client_half_close(fd);
    assert_true(rig_stays_in(LULL_DRAINING));
    rig_end_drain();
    assert_true(client_receives_eof(fd));
    expect_end(0, 5);
    assert_int_equal(rig->lines, 1);
    assert_int_equal(rig->eofs, 0);
}

TEST(the_end_of_a_stream_that_lost_nothing_is_announced)
{
    rig_new();
    rig->handler.on_eof = count_eof;
    start_with_few_buffers();
    int fd = rig_client();
    rig_ask(fd, "pause\n");
    rig_deposit(fd, backlog());
    client_half_close(fd);
    rig_hold_drain();
    rig_do(rig->id, lull_resume);
    WAIT_UNTIL(rig->eofs == 1);
    rig_end_drain();
    assert_true(rig_ends_with(fd, backlog()));
    expect_end(0, 0);
}

TEST(a_message_that_had_begun_is_completed_and_is_the_last)
{
    rig_new()->linger_ns = NEVER;
    rig_start();
    int fd = rig_client();
    send_half_a_message(fd);
    rig_drain();
    assert_true(rig_stays_in(LULL_DRAINING));
    rig_deposit(fd, " and half\nlate\n");
    assert_true(rig_ends_with(fd, "half and half\n"));
    expect_end(0, 5);
}

TEST(a_message_that_had_begun_in_the_kernel_is_completed)
{
    rig_new()->linger_ns = NEVER;
    rig_start();
    int fd = rig_client();
    rig_ask(fd, "pause\n");
    rig_deposit(fd, "whole\nhalf");
    rig_drain();
    rig_deposit(fd, " and half\nlate\n");
    rig_do(rig->id, lull_resume);
    assert_true(rig_ends_with(fd, "whole\nhalf and half\n"));
    expect_end(0, 5);
}

TEST(a_message_may_take_longer_than_the_linger_while_it_keeps_coming)
{
    const char rest[] = " in small steps\n";
    const uint64_t linger_ns = LULL_MS(600);
    rig_new()->linger_ns = linger_ns;
    rig_start();
    int fd = rig_client();
    send_half_a_message(fd);
    rig_drain();
    for (const char *next = rest; *next; next++) {
        sleep_ns(linger_ns / 12);
        assert_int_equal(client_send(fd, next, 1), 0);
    }
    assert_true(rig_ends_with(fd, "half in small steps\n"));
    expect_end(0, 0);
}

TEST(a_message_that_stalls_is_given_up_after_the_linger)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    send_half_a_message(fd);
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(fd, ""));
    expect_end(0, 4);
}

TEST(a_new_connection_has_a_quiet_period_for_its_first_message_only)
{
    rig_new()->quiet_period_ns = LATER;
    rig_start();
    int fd = rig_silent_client();
    rig_drain();
    rig_deposit(fd, "first\n");
    assert_true(client_receives(fd, "first\n"));
    rig_deposit(fd, "second\n");
    lull_shutdown_within(rig->runtime, 0, NEVER);
    assert_true(rig_ends_with(fd, ""));
    expect_end(0, 7);
}

TEST(a_first_message_that_comes_too_late_is_answered_with_a_reset)
{
    const lull_config *config = rig_new();
    rig_start();
    int fd = rig_silent_client();
    rig_hold_drain();
    for (unsigned i = 0; i < config->workers; i++)
        assert_int_equal(
            lull_post_after(rig_worker(i), 2 * config->linger_ns, 0, rig_note_done, WORD("over")),
            0);
    WAIT_UNTIL(rig->noted == config->workers);
    rig_deposit(fd, "late\n");
    rig_end_drain();
    assert_true(rig_ends_in_reset(fd));
    expect_end(-ECONNABORTED, 5);
}

TEST(a_new_client_has_the_linger_for_its_first_message_and_the_hooks_wait)
{
    rig_new()->linger_ns = NEVER;
    rig_start();
    assert_int_equal(lull_add_hook(rig_worker(0), rig_note, WORD("hook")), 0);
    int fd = rig_silent_client();
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_DRAINING));
    assert_int_equal(rig->noted, 0);
    assert_int_equal(client_send_text(fd, "first\n"), 0);
    assert_true(rig_ends_with(fd, "first\n"));
    expect_end(0, 0);
}

static void make_old(lull_conn *conn)
{
    conn->heard_ms -= (uint32_t)(GUARD_NEVER_NS / LULL_MS(1)) + 2;
    rig->opened++;
}

TEST(one_that_has_been_silent_for_longer_delays_nothing)
{
    rig_new()->linger_ns = GUARD_NEVER_NS;
    rig->handler.on_open = make_old;
    rig_start();
    int fd = rig_silent_client();
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(fd, ""));
    expect_end(0, 0);
}

TEST(a_client_that_never_speaks_gets_a_plain_eof)
{
    rig_new();
    rig_start();
    int fd = rig_silent_client();
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(fd, ""));
    expect_end(0, 0);
}

TEST(neither_side_takes_a_cut_upload_for_a_whole_one)
{
    rig_new();
    rig->handler.on_data = rig_count_input;
    rig->handler.on_eof = count_eof;
    rig_start();
    int fd = rig_silent_client();
    rig_deposit(fd, "the head");
    rig_hold_drain();
    rig_deposit(fd, "the tail");
    client_half_close(fd);
    rig_end_drain();
    assert_true(rig_ends_in_reset(fd));
    expect_end(-ECONNABORTED, 8);
    assert_int_equal(rig->count, 8);
    assert_int_equal(rig->eofs, 0);
}

TEST(input_held_back_by_a_slow_reader_is_delivered_if_it_catches_up)
{
    rig_new();
    rig_start();
    int fd = rig_slow_client(RIG_BIG);
    rig_deposit(fd, "held back\n");
    rig_hold_drain();
    assert_int_equal(rig->lines, 1);
    assert_true(client_receives_pattern(fd, 0, RIG_BIG));
    assert_true(client_receives(fd, "held back\n"));
    rig_end_drain();
    expect_end(0, 0);
}

TEST(input_still_held_back_when_the_hooks_start_is_discarded)
{
    rig_new()->workers = 1;
    rig_start();
    int fd = rig_slow_client(RIG_BIG);
    rig_deposit(fd, "held back\n");
    assert_int_equal(lull_add_hook(rig_worker(0), rig_note, WORD("hook")), 0);
    lull_shutdown(rig->runtime);
    WAIT_UNTIL(rig->noted == 1);
    assert_whole_stream(client_read_to_end(fd, 0), RIG_BIG);
    expect_end(0, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(input_that_waits_in_the_kernel_is_delivered),
        GUARDED(a_paused_connection_gets_exactly_what_had_arrived),
        GUARDED(later_input_is_discarded_and_counted_and_its_end_is_not_announced),
        GUARDED(the_end_of_a_stream_that_lost_nothing_is_announced),
        GUARDED(a_message_that_had_begun_is_completed_and_is_the_last),
        GUARDED(a_message_that_had_begun_in_the_kernel_is_completed),
        GUARDED(a_message_may_take_longer_than_the_linger_while_it_keeps_coming),
        GUARDED(a_message_that_stalls_is_given_up_after_the_linger),
        GUARDED(a_new_connection_has_a_quiet_period_for_its_first_message_only),
        GUARDED(a_first_message_that_comes_too_late_is_answered_with_a_reset),
        GUARDED(a_new_client_has_the_linger_for_its_first_message_and_the_hooks_wait),
        GUARDED(one_that_has_been_silent_for_longer_delays_nothing),
        GUARDED(a_client_that_never_speaks_gets_a_plain_eof),
        GUARDED(neither_side_takes_a_cut_upload_for_a_whole_one),
        GUARDED(input_held_back_by_a_slow_reader_is_delivered_if_it_catches_up),
        GUARDED(input_still_held_back_when_the_hooks_start_is_discarded),
    };
    return RUN_SUITE(tests);
}
