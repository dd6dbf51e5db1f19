/* A program that never goes quiet. The deadline comes only when a test says so. */
#include "tests/support/shutdown/exit_rig.h"
#include "tests/support/shutdown/last_call.h"

static void check_last_call_has_come(void *word)
{
    CHECK(last_call_has_come(rig->runtime));
    rig_note(word);
}

static void ask_for_shutdown(void)
{
    assert_int_equal(lull_add_hook(rig_worker(0), check_last_call_has_come, WORD("hook")), 0);
    rig_drain();
    last_call_bring_near(rig->runtime);
}

TEST(last_call_comes_at_three_quarters_of_the_timeout)
{
    rig_new();
    rig_start();
    rig_hold_drain();
    assert_int_equal(last_call_lead_ns(rig->runtime), NEVER / 4);
    lull_shutdown_within(rig->runtime, 0, LATER);
    assert_int_equal(last_call_lead_ns(rig->runtime), LATER / 4);
    rig_end_drain();
    assert_true(rig_wait()->clean);
}

static void repost(void *arg)
{
    int error = lull_post(lull_current_worker(), repost, arg);
    CHECK(error == 0 || error == -ESHUTDOWN);
}

static void rearm(void *arg, int status)
{
    int error = status ? 0 : lull_post_after(lull_current_worker(), 0, 0, rearm, arg);
    CHECK(error == 0 || error == -ESHUTDOWN);
}

TEST(endless_tasks_and_timers_do_not_stop_the_flush_or_the_end)
{
    rig_new()->workers = 1;
    rig_start();
    assert_int_equal(lull_post(rig_worker(0), repost, NULL), 0);
    assert_int_equal(lull_post_after(rig_worker(0), 0, 0, rearm, NULL), 0);
    int sending = rig_slow_client(MIB(1));
    int batching = rig_client();
    assert_int_equal(lull_add_hook(rig_worker(0), rig_reply, WORD("batch\n")), 0);
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("saved")), 0);
    ask_for_shutdown();

    assert_whole_stream(client_read_to_end(sending, 0), MIB(1));
    assert_true(rig_ends_with(batching, "batch\n"));
    WAIT_UNTIL(rig->closed == 2);
    rig_expire();
    assert_true(rig_wait()->clean);
    assert_string_equal(rig->notes, "hook saved");
}

TEST(after_last_call_each_connection_waits_only_for_what_is_its_own)
{
    rig_new();
    rig_start();
    int sending = rig_slow_client(MIB(1));
    int paused = rig_client();
    rig_ask(paused, "pause\n");
    rig_deposit(paused, "discarded\n");
    int manual = rig_client();
    rig_ask(manual, "manual\n");
    rig_ask(manual, "pause\n");
    rig_deposit(manual, "kept\nclose\n");
    lull_id manual_id = rig->id;
    int held = rig_client();
    rig_ask(held, "hold\n");
    lull_id held_id = rig->id;
    ask_for_shutdown();

    assert_true(rig_ends_in_reset(paused));
    rig_reply(WORD("reply\n"));
    lull_release(rig->runtime, held_id);
    rig_do(manual_id, lull_resume);
    assert_true(rig_ends_with(held, "reply\n"));
    assert_true(rig_ends_with(manual, "kept\n"));
    assert_whole_stream(client_read_to_end(sending, 0), MIB(1));
    const lull_report *report = rig_wait();
    assert_true(report->clean);
    assert_int_equal(report->input_discarded, strlen("discarded\n"));
    assert_string_equal(rig->notes, "hook");
}

static void reply_and_release(void *text, int status)
{
    rig_reply_done(text, status);
    lull_release(rig->runtime, rig->id);
}

TEST(timers_still_fire_after_last_call)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    rig_ask(fd, "hold\n");
    ask_for_shutdown();
    WAIT_UNTIL(rig->noted == 1);
    assert_int_equal(
        lull_post_after(rig_worker(0), LULL_MS(10), 0, reply_and_release, WORD("reply\n")), 0);
    assert_int_equal(lull_post_after(rig_worker(1), LULL_MS(100), 0, rig_note_done, WORD("timer")),
                     0);
    assert_true(rig_ends_with(fd, "reply\n"));
    assert_true(rig_wait()->clean);
    assert_string_equal(rig->notes, "hook timer");
}

TEST(a_stuck_client_leaves_dialled_connections_time_to_close)
{
    rig_new();
    const peer *backend = peer_listen();
    rig_start();
    assert_int_equal(lull_connect_id(rig_worker(0), backend->address, &rig->handler, NULL, NULL),
                     0);
    int upstream = peer_accept(backend);
    WAIT_UNTIL(rig->opened == 1);
    int stuck = rig_slow_client(MIB(1));
    rig_drain();
    last_call_bring_near(rig->runtime);

    assert_true(rig_ends_with(upstream, ""));
    assert_whole_stream(client_read_to_end(stuck, 0), MIB(1));
    assert_true(rig_wait()->clean);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(last_call_comes_at_three_quarters_of_the_timeout),
        GUARDED(endless_tasks_and_timers_do_not_stop_the_flush_or_the_end),
        GUARDED(after_last_call_each_connection_waits_only_for_what_is_its_own),
        GUARDED(timers_still_fire_after_last_call),
        GUARDED(a_stuck_client_leaves_dialled_connections_time_to_close),
    };
    return RUN_SUITE(tests);
}
