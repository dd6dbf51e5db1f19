/* What the deadline ends, what it still waits for, and how the report counts it. */
#include "tests/support/shutdown/exit_rig.h"

#include <sys/socket.h>

static void expect_cut(int fd)
{
    const lull_report *report = rig_wait();
    client_stream stream = client_read_to_end(fd, 0);
    assert_true(stream.intact);
    assert_int_equal(stream.error, -ECONNRESET);

    const lull_outcome *last = &rig->outcomes[rig->closed - 1];
    assert_int_equal(last->error, -ETIMEDOUT);
    assert_int_equal(last->accepted, RIG_BIG);
    assert_true(last->delivered <= stream.bytes);
    assert_false(report->clean);
    assert_int_equal(report->bytes_cut, RIG_BIG - last->delivered);
    assert_int_equal(report->connections_cut, 1);
}

TEST(of_many_kinds_of_client_only_the_one_that_never_reads_waits_for_it)
{
    rig_new();
    rig_start();
    int stuck = rig_slow_client(RIG_BIG);
    int silent = rig_silent_client();
    int halfway = rig_client();
    rig_deposit(halfway, "half");
    int healthy = rig_client();
    rig_deposit(healthy, "last\n");
    lull_shutdown(rig->runtime);

    assert_true(rig_ends_with(silent, ""));
    assert_true(rig_ends_with(halfway, ""));
    assert_true(rig_ends_with(healthy, "last\n"));
    WAIT_UNTIL(rig->closed == 3);
    assert_true(rig_stays_in(LULL_FLUSHING));
    rig_expire();
    expect_cut(stuck);
}

TEST(the_close_timeout_cuts_a_stalled_connection_before_it)
{
    rig_new()->close_timeout_ns = LULL_MS(100);
    rig_start();
    int stuck = rig_slow_client(RIG_BIG);
    lull_shutdown(rig->runtime);
    expect_cut(stuck);
}

enum { STUCK_WORKERS = 4, MOST_LATE_TICKS = 10 };

/* Ticks measure how long a worker runs on past the deadline. A stall, however long, adds one. */
static void count_late_tick(void *arg, int status)
{
    unsigned *late = arg;
    if (!status && now_ns() > rig->at_ns)
        CHECK(++*late <= MOST_LATE_TICKS);
}

static void await_the_other_cuts(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    CHECK_EQUAL(outcome->error, -ETIMEDOUT);
    rig->closed++;
    CHECK(EVENTUALLY(rig->closed == STUCK_WORKERS));
}

TEST(stuck_clients_on_four_workers_share_one_timeout)
{
    lull_config *config = rig_new();
    config->workers = STUCK_WORKERS;
    config->shutdown_timeout_ns = LULL_MS(500);
    rig->handler.on_close = await_the_other_cuts;
    rig->at_ns = UINT64_MAX;
    rig_start();
    for (unsigned i = 0; i < STUCK_WORKERS; i++) {
        rig_slow_client(MIB(1));
        assert_int_equal(lull_post_after(rig_worker(i), LULL_MS(10), LULL_TIMER_REPEAT,
                                         count_late_tick, guard_alloc(sizeof(unsigned))),
                         0);
    }
    lull_shutdown(rig->runtime);
    rig->at_ns = now_ns() + config->shutdown_timeout_ns;
    assert_int_equal(rig_wait()->connections_cut, STUCK_WORKERS);
}

TEST(a_held_connection_is_reset_and_its_holds_are_reported)
{
    rig_new();
    rig_start();
    int fd = rig_client();
    rig_ask(fd, "hold\n");
    rig_ask(fd, "hold\n");
    rig_drain();
    rig_expire();
    assert_true(rig_ends_in_reset(fd));
    const lull_report *report = rig_wait();
    assert_false(report->clean);
    assert_int_equal(report->holds_unreleased, 2);
    assert_int_equal(rig->outcomes[0].error, -ETIMEDOUT);

    assert_int_equal(lull_send_to(rig->runtime, rig->id, "late", 4), -EPIPE);
    lull_release(rig->runtime, rig->id);
}

TEST(work_that_was_never_ended_is_reported)
{
    rig_new();
    rig_start();
    rig_hold_drain();
    rig_expire();
    const lull_report *report = rig_wait();
    assert_false(report->clean);
    assert_int_equal(report->holds_unreleased, 1);
    rig_end_drain();
}

TEST(a_manual_connection_that_is_still_open_is_reset_and_reported)
{
    rig_new();
    rig->handler.drain = LULL_DRAIN_MANUAL;
    rig_start();
    int fd = rig_client();
    rig_drain();
    rig_expire();
    assert_true(rig_ends_in_reset(fd));
    const lull_report *report = rig_wait();
    assert_false(report->clean);
    assert_int_equal(report->connections_cut, 1);
    assert_int_equal(report->bytes_cut, 0);
}

TEST(a_timeout_before_it_that_loses_nothing_is_no_cut)
{
    const peer *far = peer_listen();
    assert_int_equal(listen(far->fd, 0), 0);
    client_connect(far->address); /* a full queue drops the next SYN */
    rig_new();
    rig->handler.connect_timeout_ns = LULL_MS(20);
    rig_start();
    rig_hold_drain();
    assert_int_equal(lull_connect_id(rig_worker(0), far->address, &rig->handler, NULL, NULL), 0);
    WAIT_UNTIL(rig->closed == 1);
    assert_int_equal(rig->outcomes[0].error, -ETIMEDOUT);
    rig_end_drain();
    const lull_report *report = rig_wait();
    assert_int_equal(report->connections_cut, 0);
    assert_true(report->clean);
}

TEST(a_connection_that_only_lingers_is_closed_and_nothing_is_cut)
{
    rig_new()->linger_ns = NEVER;
    rig_start();
    int fd = rig_client();
    /* This acknowledges the echo. */
    rig_ask(fd, "close\n");
    assert_true(client_receives_eof(fd));
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_FLUSHING));
    rig_expire();
    const lull_report *report = rig_wait();
    assert_true(report->clean);
    assert_int_equal(report->connections_cut, 0);
    assert_int_equal(rig->outcomes[0].error, 0);
}

static void remember_worker(lull_conn *conn)
{
    rig->count = lull_worker_index(lull_conn_worker(conn));
    lull_hold(conn);
}

TEST(a_worker_meets_it_alone_and_a_late_one_still_runs_its_tasks_and_hooks)
{
    rig_new();
    rig->act = remember_worker;
    rig_start();
    int fd = rig_client();
    rig_ask(fd, "act\n");
    unsigned late = 1 - rig->count;
    assert_int_equal(lull_add_hook(rig_worker(late), rig_note, WORD("hook")), 0);
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("final")), 0);
    rig_block_worker(late);
    assert_int_equal(lull_post(rig_worker(late), rig_note, WORD("task")), 0);
    rig_expire();

    assert_true(rig_ends_in_reset(fd));
    assert_int_equal(lull_post(rig_worker(rig->count), rig_note, WORD("refused")), -ESHUTDOWN);
    assert_int_equal(rig->noted, 0);
    rig->unblocked = true;
    rig_wait();
    assert_string_equal(rig->notes, "task hook final");
}

static void expect_refusals(void *word)
{
    CHECK_EQUAL(lull_post(lull_current_worker(), rig_note, word), -ESHUTDOWN);
    CHECK_EQUAL(lull_offload(lull_current_worker(), rig_note, NULL, word), -ESHUTDOWN);
    CHECK_EQUAL(lull_work_begin(rig->runtime), -ESHUTDOWN);
}

static void refuse_at_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    CHECK_EQUAL(outcome->error, -ETIMEDOUT);
    expect_refusals(WORD("refused"));
    rig->closed++;
}

static void block_while_flushing(void *arg, lull_phase phase)
{
    if (phase == LULL_FLUSHING)
        rig_block(arg);
}

TEST(the_callbacks_that_it_causes_can_start_nothing_though_the_phase_lags)
{
    rig_new();
    rig->handler.on_close = refuse_at_close;
    assert_int_equal(lull_subscribe(rig_runtime(), block_while_flushing, NULL), 0);
    rig_start();
    rig_slow_client(MIB(1));
    lull_shutdown(rig->runtime);
    WAIT_UNTIL(rig->blocked == 1);
    rig_expire();
    WAIT_UNTIL(rig->closed == 1);
    rig->unblocked = true;
    rig_wait();
    assert_string_equal(rig->notes, "");
}

static void start_two_jobs(void *arg)
{
    (void)arg;
    CHECK_EQUAL(lull_offload(lull_current_worker(), rig_block, rig_note_done, WORD("running")), 0);
    CHECK_EQUAL(lull_offload(lull_current_worker(), rig_block, rig_note_done, WORD("waiting")), 0);
}

TEST(a_waiting_job_is_cancelled_and_a_running_one_is_waited_for)
{
    rig_new()->blocking_threads = 1;
    rig_start();
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_note_final, WORD("final")), 0);
    fixture_call(rig->f, 0, start_two_jobs, NULL);
    WAIT_UNTIL(rig->blocked == 1);
    rig_expire();
    WAIT_UNTIL(rig->noted == 1);
    assert_true(rig_stays_in(LULL_CANCELLING));
    rig->unblocked = true;

    const lull_report *report = rig_wait();
    assert_false(report->clean);
    assert_int_equal(report->jobs_cancelled, 1);
    assert_int_equal(rig->blocked, 1);
    assert_string_equal(rig->notes, "!waiting running final");
}

static void block_until_told(void *arg)
{
    (void)arg;
    rig->count = 1;
    CHECK(EVENTUALLY(rig->count == 2));
}

TEST(a_waiting_job_does_not_start_late_because_its_worker_is_busy)
{
    rig_new()->blocking_threads = 1;
    rig_start();
    fixture_call(rig->f, 0, start_two_jobs, NULL);
    assert_int_equal(lull_post(rig_worker(0), block_until_told, NULL), 0);
    WAIT_UNTIL(rig->blocked == 1 && rig->count == 1);
    rig_expire();
    rig->unblocked = true;
    assert_true(rig_stays_in(LULL_CANCELLING));
    rig->count = 2;
    assert_int_equal(rig_wait()->jobs_cancelled, 1);
    assert_int_equal(rig->blocked, 1);
}

static void note_job(lull_conn *conn, void *word, int status)
{
    (void)conn;
    rig_note_done(word, status);
}

static void queue_two_jobs(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload_conn(conn, rig_block, note_job, WORD("running")), 0);
    CHECK_EQUAL(lull_offload_conn(conn, rig_block, note_job, WORD("waiting")), 0);
}

TEST(so_it_is_with_the_jobs_of_a_connection)
{
    rig_new();
    rig->act = queue_two_jobs;
    rig_start();
    int fd = rig_client();
    rig_ask(fd, "act\n");
    WAIT_UNTIL(rig->blocked == 1);
    rig_expire();
    assert_true(rig_ends_in_reset(fd));
    rig->unblocked = true;

    assert_int_equal(rig_wait()->jobs_cancelled, 1);
    assert_int_equal(rig->blocked, 1);
    assert_int_equal(rig->noted, 2);
    assert_holds(rig->notes, "!waiting");
    assert_null(strstr(rig->notes, "!running"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(of_many_kinds_of_client_only_the_one_that_never_reads_waits_for_it),
        GUARDED(the_close_timeout_cuts_a_stalled_connection_before_it),
        GUARDED(stuck_clients_on_four_workers_share_one_timeout),
        GUARDED(a_held_connection_is_reset_and_its_holds_are_reported),
        GUARDED(work_that_was_never_ended_is_reported),
        GUARDED(a_manual_connection_that_is_still_open_is_reset_and_reported),
        GUARDED(a_timeout_before_it_that_loses_nothing_is_no_cut),
        GUARDED(a_connection_that_only_lingers_is_closed_and_nothing_is_cut),
        GUARDED(a_worker_meets_it_alone_and_a_late_one_still_runs_its_tasks_and_hooks),
        GUARDED(the_callbacks_that_it_causes_can_start_nothing_though_the_phase_lags),
        GUARDED(a_waiting_job_is_cancelled_and_a_running_one_is_waited_for),
        GUARDED(a_waiting_job_does_not_start_late_because_its_worker_is_busy),
        GUARDED(so_it_is_with_the_jobs_of_a_connection),
    };
    return RUN_SUITE(tests);
}
