/* LULL_ADMIN: what it answers and when, and that it stays out of the service's way. */
#include "tests/support/suite.h"

#include "shutdown/admin/admin.h"
#include "shutdown/admin/http.h"
#include "shutdown/exit.h"
#include "shutdown/request.h"
#include "tests/support/shutdown/admin.h"

static struct admin *admin_of(fixture *f)
{
    return &exit_of(fixture_runtime(f))->admin;
}

static const char *start_and_await_ready(fixture *f)
{
    const char *address = admin_address(f);
    fixture_serve(f, &echo_handler, NULL);
    WAIT_UNTIL(admin_get(address, "/ready").status == 200);
    return address;
}

static void expect_last_reply(int fd, int status)
{
    const admin_reply reply = admin_read(fd, true);
    assert_int_equal(reply.status, status);
    assert_holds(reply.head, "\r\nConnection: close\r\n");
    assert_true(client_receives_eof(fd));
}

TEST(it_is_not_ready_until_every_worker_has_run_its_first_tasks)
{
    fixture *f = admin_fixture();
    const char *address = admin_address(f);
    blockade *warming_up = blockade_post(f, 1);
    fixture_start(f);
    WAIT_UNTIL(warming_up->entered);
    const admin_reply reply = admin_get(address, "/ready");
    assert_int_equal(reply.status, 503);
    assert_string_equal(reply.body, "starting\n");

    warming_up->released = true;
    WAIT_UNTIL(admin_get(address, "/ready").status == 200);
    assert_int_equal(fixture_log_count(f, address), 1);
}

TEST(it_is_not_ready_during_the_notice_though_service_goes_on)
{
    fixture *f = admin_fixture();
    f->config.notice_ns = LULL_SECONDS(600);
    const char *address = start_and_await_ready(f);
    lull_shutdown(f->runtime);
    assert_int_equal(admin_get(address, "/ready").status, 503);
    assert_int_equal(admin_get(address, "/live").status, 200);
    assert_true(echo_answers(client_connect(f->address)));
    request_at_once(exit_of(f->runtime));
}

static void expect_draining_answers(const char *address, int kept, const char *phase)
{
    assert_int_equal(admin_ask(kept, "/ready").status, 503);
    assert_int_equal(admin_get(address, "/live").status, 200);
    assert_true(admin_sample(admin_get(address, "/metrics").body,
                             scratch_text("lull_phase{phase=\"%s\"}", phase)) == 1);
}

TEST(it_answers_until_the_last_connection_has_closed)
{
    fixture *f = admin_fixture();
    const char *address = admin_address(f);
    probe *stuck = probe_accept(f, (lull_handler){0});
    const int kept = client_connect(address);
    assert_int_equal(probe_send(stuck, PROBE_STUCK_BYTES), 0);
    assert_int_equal(lull_work_begin(f->runtime), 0);
    lull_shutdown_within(f->runtime, 0, LULL_SECONDS(600));

    WAIT_UNTIL(lull_current_phase(f->runtime) == LULL_DRAINING);
    expect_draining_answers(address, kept, "draining");
    lull_work_end(f->runtime);
    WAIT_UNTIL(lull_current_phase(f->runtime) == LULL_FLUSHING);
    sleep_ns(LULL_MS(50));
    expect_draining_answers(address, kept, "flushing");

    assert_whole_stream(client_read_to_end(stuck->fd, 0), PROBE_STUCK_BYTES);
    assert_true(fixture_wait(f)->clean);
    assert_true(client_receives_eof(kept));
    assert_int_equal(client_try_connect(address, 0), -ECONNREFUSED);
}

static void poll_until_refused(void *address)
{
    for (int fd; thread_is_wanted() && (fd = client_try_connect(address, 0)) >= 0; close(fd))
        if (client_send_text(fd, "GET /metrics HTTP/1.1\r\n\r\n") == 0)
            (void)client_receives(fd, "HTTP/1.1 200");
}

TEST(its_clients_neither_hold_up_the_exit_nor_enter_the_report)
{
    fixture *f = admin_fixture();
    f->config.quiet_period_ns = LULL_MS(100);
    f->config.linger_ns = f->config.shutdown_timeout_ns = LULL_SECONDS(600);
    char *address = scratch_text("%s", start_and_await_ready(f));
    const int unread = client_connect_small(address);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(client_send_text(unread, "GET /metrics HTTP/1.1\r\n\r\n"), 0);
    assert_int_equal(client_send_text(client_connect(address), "GET /rea"), 0);
    assert_int_equal(admin_ask(client_connect(address), "/live").status, 200);
    client_connect(address);
    test_thread *poller = thread_start(poll_until_refused, address);

    lull_shutdown(f->runtime);
    WAIT_UNTIL(lull_current_phase(f->runtime) == LULL_STOPPED);
    thread_join(poller);
    const lull_report *report = fixture_wait(f);
    assert_true(report->clean);
    assert_int_equal(report->connections + report->connections_cut, 0);
    assert_int_equal(report->bytes_accepted + report->input_discarded + report->sends_refused, 0);
    assert_int_equal(report->tasks_run, 0);
}

TEST(a_blocked_worker_fails_the_probe_and_cannot_silence_it)
{
    fixture *f = admin_fixture();
    f->config.workers = 1;
    admin_of(f)->dead_after_ns = LULL_MS(50);
    const char *address = start_and_await_ready(f);
    blockade *block = blockade_post(f, 0);
    WAIT_UNTIL(block->entered && admin_get(address, "/live").status == 503);
    assert_true(admin_sample(admin_get(address, "/metrics").body, "lull_loop_blocked_seconds") >=
                0.05);
    block->released = true;
    WAIT_UNTIL(admin_get(address, "/live").status == 200);
}

TEST(pipelined_requests_are_answered_in_order_until_one_closes)
{
    const int fd = client_connect(start_and_await_ready(admin_fixture()));
    assert_int_equal(client_send_text(fd, "HEAD /metrics HTTP/1.1\r\n\r\n"
                                          "GET /%3Cb%3E HTTP/1.1\r\n\r\n"
                                          "GET /live?verbose HTTP/1.1\r\n\r\n"
                                          "OPTIONS /ready HTTP/1.0\r\n\r\n"
                                          "GET /live HTTP/1.1\r\n\r\n"),
                     0);
    assert_holds(admin_read(fd, false).head, "text/plain; version=0.0.4");
    assert_int_equal(admin_read(fd, true).status, 404);
    assert_string_equal(admin_read(fd, true).body, "live\n");
    expect_last_reply(fd, 200);
}

TEST(a_bad_or_huge_request_is_answered_and_closed)
{
    const char *address = start_and_await_ready(admin_fixture());
    int fd = client_connect(address);
    assert_int_equal(client_send_text(fd, "POST /live HTTP/1.1\r\nContent-Length: 1\r\n\r\nx"), 0);
    expect_last_reply(fd, 405);

    fd = client_connect(address);
    const size_t len = 4 * (size_t)HTTP_HEAD_MAX;
    assert_int_equal(client_send(fd, memset(guard_alloc(len), 'G', len), len), 0);
    expect_last_reply(fd, 431);
}

TEST(a_slow_request_runs_out_of_time_however_it_trickles)
{
    fixture *f = admin_fixture();
    admin_of(f)->request_timeout_ns = LULL_MS(500);
    const char *address = start_and_await_ready(f);
    const int silent = client_connect(address);
    const int kept = client_connect(address);
    assert_int_equal(admin_ask(kept, "/live").status, 200);
    const int slow = client_connect(address);
    assert_int_equal(admin_ask(slow, "/live").status, 200);

    WAIT_UNTIL(client_send_text(slow, "G") || (sleep_ns(LULL_MS(20)), !client_is_silent(slow)));
    expect_last_reply(slow, 408);
    assert_true(client_receives_eof(silent));
    assert_int_equal(admin_ask(kept, "/live").status, 200);
}

TEST(stale_clients_make_room_for_a_probe)
{
    fixture *f = admin_fixture();
    f->config.max_connections = 1;
    const char *address = start_and_await_ready(f);
    assert_true(echo_answers(client_connect(f->address)));
    int clients[ADMIN_MAX_CLIENTS + 1];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = client_connect(address);
        assert_int_equal(admin_ask(clients[i], "/live").status, 200);
        assert_int_equal(admin_ask(clients[0], "/live").status, 200);
    }
    assert_int_equal(client_read_to_end(clients[1], 0).error, -ECONNRESET);
    assert_int_equal(admin_ask(clients[2], "/live").status, 200);
}

static int workers_at(const char *address)
{
    return (int)admin_sample(admin_get(address, "/metrics").body, "lull_workers");
}

TEST(it_stays_ready_across_a_handover_and_sends_its_clients_on)
{
    fixture *old = admin_fixture();
    old->config.handover = scratch_path("handover");
    const char *address = start_and_await_ready(old);
    const int kept = client_connect(address);
    assert_int_equal(admin_ask(kept, "/ready").status, 200);
    assert_int_equal(lull_work_begin(old->runtime), 0);
    child_spawn(STRINGS(build_path("examples/echo"), old->address),
                STRINGS(scratch_text("LULL_HANDOVER=%s", old->config.handover),
                        scratch_text("LULL_ADMIN=%s", address), "LULL_WORKERS=3"));

    WAIT_UNTIL(CHECK_EQUAL(admin_get(address, "/ready").status, 200) &&
               lull_current_phase(old->runtime) == LULL_DRAINING);
    assert_int_equal(client_send_text(kept, "GET /ready HTTP/1.1\r\n\r\n"), 0);
    expect_last_reply(kept, 200);
    WAIT_UNTIL(workers_at(address) == 3);
    for (int i = 0; i < 20; i++)
        assert_true(workers_at(address) == 3);
    lull_work_end(old->runtime);
    assert_true(fixture_wait(old)->clean);
    assert_int_equal(admin_get(address, "/ready").status, 200);
}

TEST(an_address_that_cannot_be_had_fails_the_start_by_name)
{
    fixture *f = admin_fixture();
    lull_config config = f->config;
    lull_runtime *runtime;
    config.admin = admin_address(f);
    assert_int_equal(lull_runtime_new(&runtime, &config), -EADDRINUSE);
    assert_holds(lull_error(), "LULL_ADMIN: ");
    config.admin = "on";
    assert_int_equal(lull_runtime_new(&runtime, &config), -EINVAL);
    assert_holds(lull_error(), "LULL_ADMIN: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(it_is_not_ready_until_every_worker_has_run_its_first_tasks),
        GUARDED(it_is_not_ready_during_the_notice_though_service_goes_on),
        GUARDED(it_answers_until_the_last_connection_has_closed),
        GUARDED(its_clients_neither_hold_up_the_exit_nor_enter_the_report),
        GUARDED(a_blocked_worker_fails_the_probe_and_cannot_silence_it),
        GUARDED(pipelined_requests_are_answered_in_order_until_one_closes),
        GUARDED(a_bad_or_huge_request_is_answered_and_closed),
        GUARDED(a_slow_request_runs_out_of_time_however_it_trickles),
        GUARDED(stale_clients_make_room_for_a_probe),
        GUARDED(it_stays_ready_across_a_handover_and_sends_its_clients_on),
        GUARDED(an_address_that_cannot_be_had_fails_the_start_by_name),
    };
    return RUN_SUITE(tests);
}
