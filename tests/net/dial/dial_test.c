/* Dialled connections. */
#include "net/address/address.h"
#include "runtime/driver/kernel.h"
#include "tests/support/suite.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

typedef struct {
    probe *p;
    const char *address;
    void (*then)(lull_conn *conn);
} dial_order;

static void dial(void *arg)
{
    const dial_order *order = arg;
    lull_handler handler = probe_handler((lull_handler){.on_data = probe_on_data});
    lull_conn *conn = NULL;
    if (!CHECK_EQUAL(lull_connect(lull_current_worker(), order->address, &handler, order->p, &conn),
                     0))
        return;
    if (order->then)
        order->then(conn);
    CHECK(order->p->opens == 0 && order->p->closes == 0);
}

/* Dials from a worker, and calls then() before the dial can have completed. */
static probe *dial_then(const char *address, void (*then)(lull_conn *conn))
{
    fixture *f = fixture_new();
    fixture_start(f);
    dial_order *order = guard_alloc(sizeof *order);
    *order = (dial_order){probe_new(f), address, then};
    fixture_call(f, 1, dial, order);
    return order->p;
}

static void send_twice(lull_conn *conn)
{
    CHECK_EQUAL(probe_send_next(conn, 40), 0);
    CHECK_EQUAL(probe_send_next(conn, 60), 0);
    CHECK_EQUAL(lull_conn_queued(conn), 100);
    CHECK_EQUAL(lull_conn_delivered(conn), 0);
}

static void exchange_with(const peer *far, const char *address)
{
    probe *p = dial_then(address, send_twice);
    int fd = peer_accept(far);
    assert_true(client_receives_pattern(fd, 0, 100));
    assert_int_equal(client_send_pattern(fd, 0, MIB(1)), 0);
    client_half_close(fd);
    assert_true(client_receives_eof(fd));
    probe_expect_orderly_end(p, 100);
    assert_int_equal(p->received, MIB(1));
    assert_ptr_equal(p->worker, fixture_worker(p->f, 1));
    fixture_stop(p->f);
}

TEST(dials_ipv4_and_queues_early_sends)
{
    const peer *far = peer_listen();
    exchange_with(far, far->address);
}

TEST(dials_ipv6)
{
    const peer *far = peer_listen_ipv6();
    exchange_with(far, far->address);
}

TEST(an_address_with_no_host_means_this_one)
{
    const peer *far = peer_listen();
    exchange_with(far, strchr(far->address, ':'));
}

TEST(a_dial_may_precede_the_start)
{
    fixture *f = fixture_new();
    const peer *far = peer_listen();
    lull_conn *conn = NULL;
    assert_int_equal(lull_connect(fixture_worker(f, 0), far->address, &echo_handler, NULL, &conn),
                     0);
    assert_int_equal(lull_send(conn, "hello", 5), 0);
    fixture_start(f);
    int fd = peer_accept(far);
    assert_true(client_receives(fd, "hello"));
    assert_true(echo_answers(fd));
}

TEST(a_refused_dial_gets_on_close_only_and_reports_its_bytes)
{
    probe *p = dial_then(peer_refusing()->address, send_twice);
    assert_int_equal(probe_outcome(p)->error, -ECONNREFUSED);
    assert_int_equal(p->outcome.accepted, 100);
    assert_int_equal(p->outcome.delivered, 0);
    assert_int_equal(p->opens, 0);
    assert_int_equal(fixture_stop(p->f)->bytes_abandoned, 100);
}

static struct address dialled;

/* The kernel does this by chance, when the port is in its ephemeral range. */
static int socket_on_the_dialled_port(int family, int type)
{
    const int fd = linux_kernel.socket(family, type);
    CHECK_EQUAL(linux_kernel.set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1), 0);
    CHECK_EQUAL(linux_kernel.bind(fd, (const struct sockaddr *)&dialled.storage, dialled.len), 0);
    return fd;
}

TEST(a_dial_that_meets_itself_is_refused)
{
    fixture *f = fixture_new();
    const peer *nobody = peer_refusing();
    assert_int_equal(linux_kernel.set_option(nobody->fd, SOL_SOCKET, SO_REUSEADDR, 1), 0);
    assert_int_equal(address_parse(&dialled, nobody->address, ADDRESS_DIAL), 0);
    fixture_own_kernel(f)->socket = socket_on_the_dialled_port;
    fixture_start(f);

    dial_order *order = guard_alloc(sizeof *order);
    *order = (dial_order){probe_new(f), nobody->address, send_twice};
    fixture_call(f, 1, dial, order);
    WAIT_UNTIL(order->p->opens || order->p->closes);
    assert_int_equal(order->p->opens, 0);
    assert_int_equal(probe_outcome(order->p)->error, -ECONNREFUSED);
    fixture_free_runtime(f);
}

TEST(bad_arguments_are_refused_at_once)
{
    fixture *f = fixture_new();
    probe *p = probe_new(f);
    lull_handler handler = probe_handler((lull_handler){0});
    lull_worker *worker = fixture_worker(f, 0);
    lull_id id;
    assert_int_equal(lull_connect(worker, "127.0.0.1", &handler, p, NULL), -EINVAL);
    assert_holds(lull_error(), "127.0.0.1");
    assert_int_equal(lull_connect(worker, peer_listen()->address, NULL, p, NULL), -EINVAL);
    assert_holds(lull_error(), "handler");
    assert_int_equal(lull_connect_id(worker, "[::1]:http", &handler, p, &id), -EINVAL);
    fixture_start(f);
    fixture_stop(f);
    assert_int_equal(lull_connect_id(worker, peer_listen()->address, &handler, p, &id), -ESHUTDOWN);
    assert_int_equal(p->closes, 0);
}

static void close_unconnected(lull_conn *conn)
{
    char address[LULL_ADDRESS_MAX];
    CHECK_EQUAL(lull_conn_local_address(conn, address), -ENOTCONN);
    lull_close(conn);
}

TEST(closing_a_dial_with_nothing_to_send_cancels_it)
{
    probe *p = dial_then(peer_stall(peer_listen())->address, close_unconnected);
    assert_int_equal(probe_outcome(p)->error, -ECANCELED);
    assert_int_equal(p->opens, 0);
}

static void remember(lull_conn *conn)
{
    probe *p = lull_conn_data(conn);
    p->conn = conn;
    p->worker = lull_conn_worker(conn);
}

TEST(a_dial_that_hangs_can_be_aborted)
{
    probe *p = dial_then(peer_stall(peer_listen())->address, remember);
    assert_int_equal(probe_send(p, 10), 0);
    probe_settle(p);
    probe_do(p, lull_abort);
    assert_int_equal(probe_outcome(p)->error, -ECONNABORTED);
    assert_int_equal(p->opens, 0);
    assert_int_equal(fixture_stop(p->f)->bytes_abandoned, 10);
}

static void send_and_close(lull_conn *conn)
{
    CHECK_EQUAL(probe_send_next(conn, MIB(1)), 0);
    lull_close(conn);
}

TEST(closing_a_dial_delivers_what_it_accepted)
{
    const peer *far = peer_listen();
    probe *p = dial_then(far->address, send_and_close);
    assert_whole_stream(client_read_to_end(peer_accept(far), 0), MIB(1));
    probe_expect_orderly_end(p, MIB(1));
}

TEST(an_id_takes_sends_and_holds_before_its_dial_completes)
{
    fixture *f = fixture_new();
    fixture_start(f);
    const peer *far = peer_listen();
    probe *p = probe_new(f);
    lull_handler handler = probe_handler((lull_handler){0});
    lull_id id = 0;
    assert_int_equal(lull_connect_id(fixture_worker(f, 1), far->address, &handler, p, &id), 0);
    assert_int_equal(lull_send_to(f->runtime, id, "one", 3), 0);
    assert_int_equal(lull_hold_id(f->runtime, id), 0);

    int fd = peer_accept(far);
    client_half_close(fd);
    assert_true(client_receives(fd, "one"));
    WAIT_UNTIL(p->opens);
    probe_settle(p);
    assert_int_equal(lull_send_to(f->runtime, id, "two", 3), 0);
    lull_release(f->runtime, id);
    assert_true(client_receives(fd, "two") && client_receives_eof(fd));
    probe_expect_orderly_end(p, 6);
}

static void end_if_open(lull_conn *conn, void *arg, int status)
{
    CHECK_EQUAL(status, 0);
    if (conn && arg)
        lull_abort(conn);
    else if (conn)
        lull_close(conn);
}

static void count_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)outcome;
    ++*(atomic_uint *)lull_conn_data(conn);
}

TEST(a_dial_ended_as_it_completes_leaks_no_descriptor)
{
    enum { DIALS = 500 };
    static atomic_uint closes;
    fixture *f = fixture_new();
    fixture_serve(f, &echo_handler, NULL);
    unsigned fds = process_fd_count();
    const lull_handler handler = {.on_close = count_close};
    prng random = prng_new(0);
    for (unsigned i = 0; i < DIALS; i++) {
        lull_id id = 0;
        assert_int_equal(lull_connect_id(fixture_worker(f, 0), f->address, &handler, &closes, &id),
                         0);
        if (prng_below(&random, 2))
            sleep_ns(LULL_US(prng_below(&random, 50)));
        assert_int_equal(lull_post_to(f->runtime, id, end_if_open, i % 2 ? f : NULL), 0);
    }
    WAIT_UNTIL(closes == DIALS);
    WAIT_UNTIL(process_fd_count() == fds);
    fixture_stop(f);
    assert_int_equal(closes, DIALS);
}

static lull_watch *ambush;

static void abort_from_ambush(void *arg, int ready)
{
    (void)ready;
    lull_watch_free(ambush);
    lull_abort(((probe *)arg)->conn);
}

/* A watch that is ready at once fires after the handshake, and before the dial has heard of it. */
TEST(a_dial_aborted_between_its_handshake_and_its_completion_is_reset)
{
    const peer *far = peer_listen();
    const int writable = client_connect(peer_listen()->address);
    fixture *f = fixture_new();
    probe *p = probe_new(f);
    const lull_handler handler = probe_handler((lull_handler){0});
    lull_worker *worker = fixture_worker(f, 0);
    assert_int_equal(lull_watch_new(&ambush, worker, abort_from_ambush, p), 0);
    assert_int_equal(lull_watch_start(ambush, writable, LULL_WRITABLE), 0);
    assert_int_equal(lull_connect(worker, far->address, &handler, p, &p->conn), 0);
    fixture_start(f);
    assert_int_equal(probe_outcome(p)->error, -ECONNABORTED);
    assert_int_equal(client_read_to_end(peer_accept(far), 0).error, -ECONNRESET);
}

TEST(dials_a_unix_socket_by_path_or_name)
{
    const char *path = scratch_text("unix:%s", scratch_path("socket"));
    const char *name = scratch_text("unix:@lull-dial-%d", getpid());
    assert_int_equal(probe_outcome(dial_then(path, NULL))->error, -ENOENT);
    exchange_with(peer_listen_at(path), path);
    exchange_with(peer_listen_at(name), name);
}

TEST(a_unix_dial_waits_for_room_in_the_backlog)
{
    const char *path = scratch_text("unix:%s", scratch_path("socket"));
    const peer *far = peer_listen_at(path);
    assert_int_equal(listen(far->fd, 0), 0);
    const probe *first = dial_then(path, NULL);
    WAIT_UNTIL(first->opens);
    probe *second = dial_then(path, remember), *third = dial_then(path, remember);
    probe_settle(second);
    probe_do(third, lull_abort);
    assert_int_equal(probe_outcome(third)->error, -ECONNABORTED);
    assert_int_equal(second->opens + second->closes, 0);
    peer_accept(far);
    WAIT_UNTIL(second->opens);
}

static int option_of(const probe *p, int level, int name)
{
    int value = -1;
    socklen_t len = sizeof value;
    assert_int_equal(getsockopt(probe_runtime_fd(p), level, name, &value, &len), 0);
    return value;
}

TEST(a_dial_has_its_handlers_socket_options)
{
    fixture *f = fixture_new();
    assert_int_equal(option_of(probe_dial(f, (lull_handler){0}), IPPROTO_TCP, TCP_NODELAY), 1);
    const probe *p = probe_dial(f, (lull_handler){.nagle = true, .keepalive_ns = LULL_SECONDS(9)});
    assert_int_equal(option_of(p, IPPROTO_TCP, TCP_NODELAY), 0);
    assert_int_equal(option_of(p, IPPROTO_TCP, TCP_KEEPIDLE), 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(dials_ipv4_and_queues_early_sends),
        GUARDED(dials_ipv6),
        GUARDED(an_address_with_no_host_means_this_one),
        GUARDED(a_dial_may_precede_the_start),
        GUARDED(a_refused_dial_gets_on_close_only_and_reports_its_bytes),
        GUARDED(a_dial_that_meets_itself_is_refused),
        GUARDED(bad_arguments_are_refused_at_once),
        GUARDED(closing_a_dial_with_nothing_to_send_cancels_it),
        GUARDED(a_dial_that_hangs_can_be_aborted),
        GUARDED(closing_a_dial_delivers_what_it_accepted),
        GUARDED(an_id_takes_sends_and_holds_before_its_dial_completes),
        GUARDED(a_dial_ended_as_it_completes_leaks_no_descriptor),
        GUARDED(a_dial_aborted_between_its_handshake_and_its_completion_is_reset),
        GUARDED(dials_a_unix_socket_by_path_or_name),
        GUARDED(a_unix_dial_waits_for_room_in_the_backlog),
        GUARDED(a_dial_has_its_handlers_socket_options),
    };
    return RUN_SUITE(tests);
}
