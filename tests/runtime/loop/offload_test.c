/* Blocking jobs, on their own and for a connection. */
#include "tests/support/suite.h"

typedef struct {
    lull_worker *worker;
    atomic_uint running, finished, done;
    atomic_bool may_finish;
} batch;

static batch *batch_for(lull_worker *worker)
{
    batch *jobs = guard_alloc(sizeof *jobs);
    jobs->worker = worker;
    return jobs;
}

static void block(void *arg)
{
    batch *jobs = arg;
    CHECK(lull_current_worker() == NULL);
    jobs->running++;
    CHECK(EVENTUALLY(jobs->may_finish));
    jobs->finished++;
}

static void count_done(void *arg, int status)
{
    batch *jobs = arg;
    CHECK(status == 0 && lull_current_worker() == jobs->worker);
    CHECK(jobs->done++ < jobs->finished);
}

static void offload_ten(void *arg)
{
    for (int i = 0; i < 10; i++)
        CHECK_EQUAL(lull_offload(lull_current_worker(), block, count_done, arg), 0);
}

TEST(jobs_run_side_by_side_up_to_the_thread_limit_while_the_worker_serves)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    f->config.blocking_threads = 4;
    int fd = client_connect(fixture_serve(f, &echo_handler, NULL));
    batch *jobs = batch_for(fixture_worker(f, 0));
    fixture_call(f, 0, offload_ten, jobs);
    WAIT_UNTIL(jobs->running >= 4);
    assert_true(echo_answers(fd));
    sleep_ns(LULL_MS(20));
    assert_int_equal(jobs->running, 4);

    jobs->may_finish = true;
    WAIT_UNTIL(jobs->done == 10);
    fixture_stop(f);
    assert_int_equal(fixture_stats(f).jobs_run, 10);
}

TEST(a_job_may_precede_the_start_and_needs_no_done)
{
    fixture *f = fixture_new();
    batch *jobs = batch_for(fixture_worker(f, 1));
    jobs->may_finish = true;
    assert_int_equal(lull_offload(jobs->worker, block, NULL, jobs), 0);
    fixture_start(f);
    WAIT_UNTIL(jobs->finished);
    assert_true(fixture_stop(f)->clean);
}

/* A request is one byte, and its reply is that byte. */
static struct {
    char bytes[200];
    size_t taken;
    atomic_uint running;
} requests;

static void think(void *byte)
{
    CHECK_EQUAL(requests.running++, 0);
    sleep_ns(LULL_US(*(const unsigned char *)byte));
    requests.running--;
}

static void reply(lull_conn *conn, void *byte, int status)
{
    if (CHECK(conn && status == 0) && probe_of(conn))
        CHECK_EQUAL(lull_send(conn, byte, 1), 0);
}

static void offload_request(lull_conn *conn, char request)
{
    char *byte = &requests.bytes[requests.taken++];
    *byte = request;
    CHECK_EQUAL(lull_offload_conn(conn, think, reply, byte), 0);
}

static size_t offload_the_first(lull_conn *conn, const void *data, size_t len)
{
    (void)len;
    offload_request(conn, *(const char *)data);
    return 1;
}

static size_t offload_them_all(lull_conn *conn, const void *data, size_t len)
{
    for (size_t i = 0; i < len; i++)
        offload_request(conn, ((const char *)data)[i]);
    return len;
}

static void expect_replies_in_order(lull_handler handler)
{
    requests.taken = 0;
    probe *p = probe_accept(fixture_new(), handler);
    assert_int_equal(client_send_pattern(p->fd, 0, sizeof requests.bytes), 0);
    client_half_close(p->fd);
    assert_whole_stream(client_read_to_end(p->fd, 0), sizeof requests.bytes);
    assert_true(fixture_stop(p->f)->clean);
}

TEST(pipelined_requests_get_their_replies_in_order)
{
    expect_replies_in_order((lull_handler){.on_data = offload_the_first});
}

TEST(jobs_queued_in_one_callback_run_one_at_a_time)
{
    expect_replies_in_order((lull_handler){.on_data = offload_them_all});
}

static struct {
    batch *jobs;
    bool had_connection; /* published by jobs->done */
} blocked;

static void note_connection(lull_conn *conn, void *jobs, int status)
{
    blocked.had_connection = conn != NULL;
    count_done(jobs, status);
}

static void offload_blocked(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload_conn(conn, block, note_connection, blocked.jobs), 0);
}

static probe *accept_with_a_blocked_job(void)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_data = probe_on_data});
    blocked.jobs = batch_for(p->worker);
    probe_do(p, offload_blocked);
    WAIT_UNTIL(blocked.jobs->running);
    return p;
}

static void finish_the_job(void)
{
    blocked.jobs->may_finish = true;
    WAIT_UNTIL(blocked.jobs->done);
}

TEST(a_job_pauses_input_whatever_the_handler_resumes)
{
    probe *p = accept_with_a_blocked_job();
    assert_int_equal(client_send_pattern(p->fd, 0, 10), 0);
    probe_do(p, lull_resume);
    probe_settle(p);
    assert_int_equal(p->received, 0);
    finish_the_job();
    assert_true(blocked.had_connection);
    WAIT_UNTIL(p->received == 10);
}

TEST(the_end_of_a_job_does_not_undo_the_handlers_pause)
{
    probe *p = accept_with_a_blocked_job();
    probe_do(p, lull_pause);
    assert_int_equal(client_send_pattern(p->fd, 0, 10), 0);
    finish_the_job();
    probe_settle(p);
    assert_int_equal(p->received, 0);
    probe_do(p, lull_resume);
    WAIT_UNTIL(p->received == 10);
}

TEST(a_job_that_outlives_its_connection_is_told_so)
{
    probe *p = accept_with_a_blocked_job();
    probe_do(p, lull_abort);
    assert_int_equal(probe_outcome(p)->error, -ECONNABORTED);
    finish_the_job();
    assert_false(blocked.had_connection);
    assert_true(fixture_stop(p->f)->clean);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(jobs_run_side_by_side_up_to_the_thread_limit_while_the_worker_serves),
        GUARDED(a_job_may_precede_the_start_and_needs_no_done),
        GUARDED(pipelined_requests_get_their_replies_in_order),
        GUARDED(jobs_queued_in_one_callback_run_one_at_a_time),
        GUARDED(a_job_pauses_input_whatever_the_handler_resumes),
        GUARDED(the_end_of_a_job_does_not_undo_the_handlers_pause),
        GUARDED(a_job_that_outlives_its_connection_is_told_so),
    };
    return RUN_SUITE(tests);
}
