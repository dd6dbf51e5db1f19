/* Work that a connection starts keeps it open as a hold would, so that EOF never takes the place of
 * a reply. */
#include "tests/support/exit_rig.h"
#include "tests/support/last_call.h"

#define REPLY WORD("reply\n")

static void for_each_size(void (*check)(void (*act)(lull_conn *)), void (*act)(lull_conn *))
{
    for (unsigned workers = 1; workers <= 4; workers += 3) {
        lull_config *config = rig_new();
        config->workers = workers;
        config->linger_ns = LULL_MS(200);
        check(act);
        rig_expire();
        rig_wait();
    }
}

static lull_worker *last_worker(void)
{
    return rig_worker(rig->f->config.workers - 1);
}

static void block_and_reply(void *text)
{
    rig_block(NULL);
    rig_reply(text);
}

static void reply_from_a_job(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload(lull_conn_worker(conn), block_and_reply, NULL, REPLY), 0);
}

static void reply_after_a_job(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload(lull_conn_worker(conn), rig_block, rig_reply_done, REPLY), 0);
}

static void start_job(void *text, int status)
{
    CHECK_EQUAL(status, 0);
    CHECK_EQUAL(lull_offload(lull_current_worker(), block_and_reply, NULL, text), 0);
}

static void start_timer(void *text)
{
    CHECK_EQUAL(lull_post_after(rig_worker(0), LULL_MS(20), 0, start_job, text), 0);
}

static void reply_after_a_post_a_timer_and_a_job(lull_conn *conn)
{
    (void)conn;
    CHECK_EQUAL(lull_post(last_worker(), start_timer, REPLY), 0);
}

static void block_for_good(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload(lull_conn_worker(conn), rig_block, NULL, NULL), 0);
}

static int ask_and_half_close(void (*act)(lull_conn *))
{
    rig->act = act;
    rig_start();
    const int fd = client_connect(rig->address);
    rig_ask(fd, "act\n");
    client_half_close(fd);
    return fd;
}

static void expect_reply_after_half_close(void (*act)(lull_conn *))
{
    const int fd = ask_and_half_close(act);

    WAIT_UNTIL(rig->blocked && client_is_acknowledged(fd));
    sleep_ns(LULL_MS(20));
    rig->unblocked = true;
    assert_true(rig_ends_with(fd, "reply\n"));
}

TEST(a_job_outlasts_the_half_close)
{
    for_each_size(expect_reply_after_half_close, reply_from_a_job);
    for_each_size(expect_reply_after_half_close, reply_after_a_job);
}

TEST(so_does_all_that_it_starts_on_any_worker)
{
    for_each_size(expect_reply_after_half_close, reply_after_a_post_a_timer_and_a_job);
}

TEST(even_if_on_eof_closes)
{
    rig_new();
    rig->handler.on_eof = lull_close;
    expect_reply_after_half_close(reply_from_a_job);
}

TEST(the_wait_ends_in_a_reset_at_the_close_timeout)
{
    rig_new()->close_timeout_ns = LULL_MS(50);
    assert_true(rig_ends_in_reset(ask_and_half_close(block_for_good)));
    WAIT_UNTIL(rig->closed);
    assert_int_equal(rig->outcomes[0].error, -ETIMEDOUT);
}

static void expect_reply_after_last_call(void (*act)(lull_conn *))
{
    rig->act = act;
    rig_start();
    const int idle = rig_client(), fd = rig_client();
    rig_ask(fd, "act\n");
    lull_shutdown(rig->runtime);
    last_call_bring_near(rig->runtime);
    assert_true(rig_ends_with(idle, ""));
    assert_true(client_is_silent(fd));
    rig->unblocked = true;
    assert_true(rig_ends_with(fd, "reply\n"));
    assert_true(rig_wait()->clean);
}

TEST(a_job_outlasts_last_call)
{
    for_each_size(expect_reply_after_last_call, reply_from_a_job);
}

TEST(one_that_outlasts_the_deadline_gets_its_client_a_reset)
{
    rig_new();
    rig->act = block_for_good;
    rig_start();
    const int fd = rig_client();
    rig_ask(fd, "act\n");
    WAIT_UNTIL(rig->blocked);
    lull_shutdown_within(rig->runtime, 0, LULL_MS(100));
    assert_true(rig_ends_in_reset(fd));
    rig->unblocked = true;
    assert_int_equal(rig_wait()->connections_cut, 1);
}

static void beat(void *arg, int status);

static void beat_again(lull_conn *conn, void *arg, int status)
{
    (void)status;
    if (conn)
        lull_post_after(lull_conn_worker(conn), LULL_MS(1), 0, beat, arg);
}

static void beat(void *arg, int status)
{
    if (status == 0)
        lull_post_to(rig->runtime, rig->id, beat_again, arg);
}

static void ignore(void *arg, int status)
{
    (void)arg;
    (void)status;
}

static void start_heartbeats_and_an_expiry(lull_conn *conn)
{
    lull_worker *worker = lull_conn_worker(conn);

    beat_again(conn, NULL, 0);
    CHECK_EQUAL(lull_post_after(worker, LULL_MS(1), LULL_TIMER_REPEAT, ignore, NULL), 0);
    CHECK_EQUAL(lull_post_after(worker, GUARD_NEVER_NS, 0, ignore, NULL), 0);
}

static void expect_prompt_eof(void (*act)(lull_conn *))
{
    assert_true(client_receives_eof(ask_and_half_close(act)));
}

TEST(heartbeats_and_an_expiry_pin_nothing)
{
    for_each_size(expect_prompt_eof, start_heartbeats_and_an_expiry);
}

static void block_and_close(lull_conn *conn)
{
    block_for_good(conn);
    lull_close(conn);
}

TEST(nor_does_a_job_once_the_program_has_closed)
{
    rig_new();
    expect_prompt_eof(block_and_close);
}

static void end_job_in_on_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    (void)outcome;
    rig->unblocked = true;
    CHECK(EVENTUALLY(rig->noted));
    sleep_ns(LULL_MS(20));
    rig->closed++;
}

static void block_and_note(void *word)
{
    rig_block(NULL);
    rig_note(word);
}

static void block_another_worker(lull_conn *conn)
{
    (void)conn;
    CHECK_EQUAL(lull_post(rig_worker(1), block_and_note, WORD("done")), 0);
}

TEST(work_that_was_waited_for_may_end_just_as_its_connection_goes)
{
    rig_new();
    rig->handler.on_close = end_job_in_on_close;
    const int fd = ask_and_half_close(block_another_worker);
    WAIT_UNTIL(rig->blocked && client_is_acknowledged(fd));
    fixture_take_turns(rig->f, 0);
    rig_do(rig->id, lull_close);
    WAIT_UNTIL(rig->closed);
    assert_true(rig_stop()->clean);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_job_outlasts_the_half_close),
        GUARDED(so_does_all_that_it_starts_on_any_worker),
        GUARDED(even_if_on_eof_closes),
        GUARDED(the_wait_ends_in_a_reset_at_the_close_timeout),
        GUARDED(a_job_outlasts_last_call),
        GUARDED(one_that_outlasts_the_deadline_gets_its_client_a_reset),
        GUARDED(heartbeats_and_an_expiry_pin_nothing),
        GUARDED(nor_does_a_job_once_the_program_has_closed),
        GUARDED(work_that_was_waited_for_may_end_just_as_its_connection_goes),
    };

    return RUN_SUITE(tests);
}
