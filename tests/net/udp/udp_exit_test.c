/* UDP sockets during shutdown. */
#include "net/listen/bind.h"
#include "net/udp/udp.h"
#include "tests/support/net/datagram.h"
#include "tests/support/suite.h"

#include <signal.h>

#define ANY_PORT "127.0.0.1:0"
#define PLAIN ((lull_udp_handler){0})

enum { BACKLOG = 150 };

static void resume_on_drain(lull_udp *udp)
{
    lull_udp_resume(udp);
}

/* An echo that has a backlog when shutdown begins. */
static udp_probe *with_backlog(fixture *f, void (*on_drain)(lull_udp *), int *fd)
{
    udp_probe *p = udp_probe_bind(
        f, ANY_PORT, (lull_udp_handler){.on_datagram = udp_probe_echo, .on_drain = on_drain});
    lull_udp_pause(p->udp);
    *fd = datagram_connect(p->address);
    for (unsigned i = 0; i < BACKLOG; i++)
        datagram_send(*fd, i, i % 3);
    return p;
}

TEST(what_had_arrived_is_answered_even_with_no_quiet_period)
{
    fixture *f = fixture_new();
    f->config.quiet_period_ns = 0;
    int fd;
    const udp_probe *p = with_backlog(f, resume_on_drain, &fd);
    fixture_start(f);
    assert_true(fixture_stop(f)->clean);
    assert_int_equal(p->datagrams, BACKLOG);
    for (unsigned i = 0; i < BACKLOG; i++)
        datagram_expect(fd, i, i % 3);
}

TEST(a_socket_that_stays_paused_is_waited_for_until_last_call)
{
    fixture *f = fixture_new();
    f->config.shutdown_timeout_ns = LULL_MS(200);
    int fd;
    const udp_probe *p = with_backlog(f, NULL, &fd);
    fixture_start(f);
    assert_int_equal(fixture_stop(f)->input_discarded, BACKLOG);
    assert_int_equal(p->datagrams, 0);
}

TEST(a_shared_socket_keeps_its_queue_for_the_other_process)
{
    fixture *f = fixture_new();
    int fd;
    const udp_probe *p = with_backlog(f, resume_on_drain, &fd);
    const int successor = guard_fd(dup(p->udp->fd));
    p->udp->sock->ownership = SOCKET_GIVEN;
    fixture_start(f);
    assert_int_equal(fixture_stop(f)->input_discarded, 0);
    assert_int_equal(p->datagrams, 0);
    for (unsigned i = 0; i < BACKLOG; i++)
        datagram_expect(successor, i, i % 3);
}

TEST(a_socket_that_a_successor_left_in_a_shared_port_goes_on_serving)
{
    const lull_udp_handler handler = {.on_datagram = udp_probe_echo, .reuse_port = true};
    fixture *f = fixture_new();
    const udp_probe *given = udp_probe_bind(f, ANY_PORT, handler);
    const udp_probe *left = udp_probe_bind(f, given->address, handler);
    struct lent_socket loans[2];
    assert_int_equal(listen_table_lend(f->runtime, loans, 2), 2);
    guard_fd(loans[0].fd);
    guard_fd(loans[1].fd);
    listen_table_end_lending(f->runtime, &(uint64_t){given->udp->sock->offer_index}, 1);
    assert_int_equal(lull_work_begin(f->runtime), 0);
    fixture_start(f);
    lull_shutdown(f->runtime);
    WAIT_UNTIL(left->drains == 1);
    for (unsigned i = 0; i < 64; i++)
        datagram_send(datagram_connect(left->address), i, 1);
    WAIT_UNTIL(left->datagrams > 0);
    lull_work_end(f->runtime);
    assert_true(fixture_wait(f)->clean);
    assert_int_equal(given->datagrams, 0);
}

static void reply_from_hook(void *arg)
{
    udp_probe *p = arg;
    CHECK_EQUAL(lull_udp_send(p->udp, &p->last_peer, datagram_bytes(5), 20), 0);
    CHECK_EQUAL(lull_udp_bind(lull_current_worker(), ANY_PORT, &PLAIN, NULL, NULL), -ESHUTDOWN);
}

TEST(later_input_is_counted_and_a_hook_can_still_reply)
{
    fixture *f = fixture_new();
    udp_probe *p = udp_probe_bind(f, ANY_PORT, PLAIN);
    assert_int_equal(lull_add_hook(fixture_worker(f, 0), reply_from_hook, p), 0);
    assert_int_equal(lull_work_begin(f->runtime), 0);
    fixture_start(f);
    const int fd = datagram_connect(p->address);
    datagram_send(fd, 0, 1);
    WAIT_UNTIL(p->datagrams == 1);
    lull_shutdown(f->runtime);
    WAIT_UNTIL(p->drains == 1);
    datagram_send(fd, 0, 33);
    lull_work_end(f->runtime);
    assert_int_equal(fixture_wait(f)->input_discarded, 33);
    datagram_expect(fd, 5, 20);
    assert_int_equal(p->datagrams, 1);
    assert_int_equal(p->drains, 1);
}

static void ask(void *arg)
{
    const udp_probe *p = arg;
    CHECK_EQUAL(lull_udp_send(p->udp, NULL, datagram_bytes(1), 8), 0);
}

TEST(a_client_that_asks_from_a_hook_gets_its_reply)
{
    fixture *f = fixture_new();
    f->config.linger_ns = LULL_SECONDS(WAIT_LIMIT_S);
    const int fd = datagram_socket();
    udp_probe *p = udp_probe_connect(f, client_address(fd), PLAIN);
    assert_int_equal(lull_add_hook(fixture_worker(f, 0), ask, p), 0);
    fixture_start(f);
    lull_shutdown(f->runtime);
    datagram_expect(fd, 1, 8);
    sleep_ns(LULL_MS(30));
    struct address to;
    assert_int_equal(address_parse(&to, p->address, ADDRESS_DIAL), 0);
    assert_int_equal(sendto(fd, "ok", 2, 0, (struct sockaddr *)&to.storage, to.len), 2);
    assert_true(fixture_wait(f)->clean);
    assert_int_equal(p->datagrams, 1);
}

TEST(a_reply_that_never_comes_is_waited_for_only_so_long)
{
    fixture *f = fixture_new();
    f->config.shutdown_timeout_ns = GUARD_NEVER_NS;
    udp_probe *p = udp_probe_connect(f, client_address(datagram_socket()), PLAIN);
    assert_int_equal(lull_add_hook(fixture_worker(f, 0), ask, p), 0);
    fixture_start(f);
    assert_true(fixture_stop(f)->flushing_ns >= f->config.linger_ns);
}

static void report_and_ask(lull_udp *udp, const lull_outcome *outcome)
{
    (void)outcome;
    ask(lull_udp_data(udp));
}

TEST(a_client_outlives_the_sockets_that_serve)
{
    fixture *f = fixture_new();
    const int fd = datagram_socket();
    udp_probe *client = udp_probe_connect(f, client_address(fd), PLAIN);
    const lull_udp_handler server = {.on_close = report_and_ask};
    assert_int_equal(lull_udp_bind(fixture_worker(f, 0), ANY_PORT, &server, client, NULL), 0);
    fixture_start(f);
    fixture_stop(f);
    datagram_expect(fd, 1, 8);
}

TEST(the_deadline_cuts_what_the_kernel_would_not_take)
{
    fixture *f = fixture_new();
    f->config.shutdown_timeout_ns = LULL_MS(100);
    datagram_jam(f);
    udp_probe *p = udp_probe_connect(f, client_address(datagram_socket()), PLAIN);
    ask(p);
    fixture_start(f);
    const lull_report *report = fixture_stop(f);
    assert_false(report->clean);
    assert_int_equal(report->bytes_cut, 8);
    assert_int_equal(p->outcome.error, -ETIMEDOUT);
}

TEST(a_runtime_that_never_started_serves_nobody)
{
    fixture *f = fixture_new();
    int fd;
    const udp_probe *p = with_backlog(f, NULL, &fd);
    lull_udp_resume(p->udp);
    fixture_free_runtime(f);
    assert_int_equal(p->datagrams, 0);
    assert_int_equal(p->closes, 1);
}

TEST(the_example_echoes_until_sigterm)
{
    child *server = child_spawn_example("udp_echo", NULL, NULL);
    const int fd = datagram_connect(child_address(server));
    datagram_send(fd, 0, 5);
    datagram_expect(fd, 0, 5);
    child_stop(server);
    assert_holds(child_stderr(server), "accepted=5 delivered=5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(what_had_arrived_is_answered_even_with_no_quiet_period),
        GUARDED(a_socket_that_stays_paused_is_waited_for_until_last_call),
        GUARDED(a_shared_socket_keeps_its_queue_for_the_other_process),
        GUARDED(a_socket_that_a_successor_left_in_a_shared_port_goes_on_serving),
        GUARDED(later_input_is_counted_and_a_hook_can_still_reply),
        GUARDED(a_client_that_asks_from_a_hook_gets_its_reply),
        GUARDED(a_reply_that_never_comes_is_waited_for_only_so_long),
        GUARDED(a_client_outlives_the_sockets_that_serve),
        GUARDED(the_deadline_cuts_what_the_kernel_would_not_take),
        GUARDED(a_runtime_that_never_started_serves_nobody),
        GUARDED(the_example_echoes_until_sigterm),
    };
    return RUN_SUITE(tests);
}
