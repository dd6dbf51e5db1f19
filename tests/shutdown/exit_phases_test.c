/* The phases, their subscribers, and when intake stops. */
#include "tests/support/shutdown/exit_rig.h"

#include <signal.h>
#include <stdio.h>

static void note_phase(void *prefix, lull_phase phase)
{
    char word[32];
    (void)snprintf(word, sizeof word, "%s%s", (const char *)prefix, lull_phase_name(phase));
    CHECK_EQUAL(rig_phase(), phase);
    rig_note(word);
}

TEST(subscribers_hear_each_phase_oldest_first)
{
    rig_new();
    assert_int_equal(lull_subscribe(rig_runtime(), note_phase, WORD("1")), 0);
    rig_start();
    assert_int_equal(lull_subscribe(rig->runtime, note_phase, WORD("2")), 0);
    assert_string_equal(lull_phase_name(rig_phase()), "serving");
    rig_stop();
    assert_string_equal(rig->notes, "1notice 2notice 1draining 2draining 1flushing 2flushing "
                                    "1cancelling 2cancelling 1stopped 2stopped");
}

static void count_phase(void *arg, lull_phase phase)
{
    (void)arg;
    rig->count = phase;
}

TEST(a_late_subscriber_hears_only_later_phases)
{
    rig_new();
    assert_int_equal(lull_subscribe(rig_runtime(), count_phase, NULL), 0);
    rig_start();
    rig_hold_drain();
    WAIT_UNTIL(rig->count == LULL_DRAINING);
    assert_int_equal(lull_subscribe(rig->runtime, note_phase, WORD("")), 0);
    rig_end_drain();
    rig_wait();
    assert_string_equal(rig->notes, "flushing cancelling stopped");
}

static void say_goodbye_at_notice(void *arg, lull_phase phase)
{
    if (phase == LULL_NOTICE)
        rig_reply(arg);
}

TEST(a_subscriber_can_send)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    assert_int_equal(lull_subscribe(rig->runtime, say_goodbye_at_notice, WORD("bye\n")), 0);
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(fd, "bye\n"));
    assert_true(rig_wait()->clean);
}

TEST(service_goes_on_during_notice_which_only_a_late_sigint_cuts_short)
{
    rig_new()->notice_ns = NEVER;
    rig_start();
    int old = rig_client();
    assert_int_equal(lull_handle_signals(rig->runtime), 0);
    assert_int_equal(raise(SIGTERM), 0);
    lull_shutdown_within(rig->runtime, 0, 0);
    assert_true(rig_stays_in(LULL_NOTICE));

    rig_ask(old, "more\n");
    assert_true(client_receives(old, "more\n"));
    rig_client();
    assert_int_equal(lull_work_begin(rig->runtime), 0);
    lull_work_end(rig->runtime);
    assert_int_equal(rig->drained, 0);
    sleep_ns(LULL_SECONDS(1));
    assert_int_equal(rig_phase(), LULL_NOTICE);
    assert_int_equal(raise(SIGINT), 0);
    rig_wait();
}

TEST(the_timeout_counts_from_the_end_of_notice)
{
    lull_config *config = rig_new();
    config->notice_ns = LULL_MS(150);
    config->shutdown_timeout_ns = LULL_MS(100);
    rig_start();
    rig_slow_client(RIG_BIG);
    uint64_t asked_ns = now_ns();
    const lull_report *report = rig_stop();
    uint64_t took_ns = now_ns() - asked_ns;

    assert_true(took_ns >= config->notice_ns + config->shutdown_timeout_ns);
    assert_true(report->notice_ns > 0);
    assert_true(report->notice_ns + report->draining_ns + report->flushing_ns +
                    report->cancelling_ns <=
                took_ns);
}

TEST(clients_and_listeners_are_refused_while_draining)
{
    rig_new();
    rig_start();
    rig_hold_drain();
    WAIT_UNTIL(client_is_refused(rig->address));
    assert_int_equal(lull_listen(rig->runtime, "127.0.0.1:0", &rig->handler, NULL, NULL),
                     -ESHUTDOWN);
    assert_int_equal(rig_phase(), LULL_DRAINING);
    rig_end_drain();
    assert_true(rig_wait()->clean);
}

enum { QUEUED = 40 };

static void fill_the_queue(int fds[QUEUED], const char *address)
{
    for (size_t i = 0; i < QUEUED; i++) {
        fds[i] = client_connect(address);
        rig_deposit(fds[i], "queued\n");
    }
}

static void expect_all_served(const int fds[QUEUED])
{
    for (size_t i = 0; i < QUEUED; i++)
        assert_true(rig_ends_with(fds[i], "queued\n"));
    assert_int_equal(rig_wait()->connections, QUEUED);
    assert_int_equal(rig->drained, QUEUED);
}

/* The worker learns of this listener and of the drain together, so no accept is ever armed. */
TEST(a_closing_listener_serves_the_clients_in_its_queue)
{
    int fds[QUEUED];
    rig_new()->workers = 1;
    rig_start();
    rig_block_worker(0);
    fill_the_queue(fds, fixture_listen(rig->f, &rig->handler, NULL));
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_DRAINING));
    rig->unblocked = true;
    expect_all_served(fds);
}

TEST(clients_that_waited_are_served_though_shutdown_was_asked_before_the_start)
{
    int fds[QUEUED];
    rig_new()->workers = 3;
    rig_runtime();
    fill_the_queue(fds, rig->address);
    lull_shutdown(rig->runtime);
    rig_start();
    expect_all_served(fds);
}

TEST(new_work_is_refused_from_cancelling_on)
{
    rig_new();
    rig_start();
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_block_final, NULL), 0);
    lull_shutdown(rig->runtime);
    WAIT_UNTIL(rig->blocked == 1);
    assert_int_equal(rig_phase(), LULL_CANCELLING);

    lull_worker *worker = rig_worker(0);
    lull_id id = 0;
    assert_int_equal(lull_post(worker, rig_note, WORD("task")), -ESHUTDOWN);
    assert_int_equal(lull_post_after(worker, 0, 0, rig_note_done, WORD("timer")), -ESHUTDOWN);
    assert_int_equal(lull_add_hook(worker, rig_note, WORD("hook")), -ESHUTDOWN);
    assert_int_equal(lull_subscribe(rig->runtime, note_phase, WORD("")), -ESHUTDOWN);
    assert_int_equal(lull_connect_id(worker, rig->address, &rig->handler, NULL, &id), -ESHUTDOWN);
    rig->unblocked = true;
    rig_wait();
    assert_string_equal(rig->notes, "");
}

TEST(once_stopped_the_port_is_free_and_the_descriptors_are_gone)
{
    rig_new();
    unsigned fds_before = process_fd_count();
    rig_start();
    unsigned fds_serving = process_fd_count();
    rig_client();
    rig_stop();
    assert_in_range(process_fd_count(), fds_before + 1, fds_serving - 1);
    assert_int_equal(
        lull_listen(fixture_runtime(fixture_new()), rig->address, &rig->handler, NULL, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(subscribers_hear_each_phase_oldest_first),
        GUARDED(a_late_subscriber_hears_only_later_phases),
        GUARDED(a_subscriber_can_send),
        GUARDED(service_goes_on_during_notice_which_only_a_late_sigint_cuts_short),
        GUARDED(the_timeout_counts_from_the_end_of_notice),
        GUARDED(clients_and_listeners_are_refused_while_draining),
        GUARDED(a_closing_listener_serves_the_clients_in_its_queue),
        GUARDED(clients_that_waited_are_served_though_shutdown_was_asked_before_the_start),
        GUARDED(new_work_is_refused_from_cancelling_on),
        GUARDED(once_stopped_the_port_is_free_and_the_descriptors_are_gone),
    };
    return RUN_SUITE(tests);
}
