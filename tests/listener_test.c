/* A listener in service: names, options, pausing, closing and the connection limit. */
#include "tests/support/suite.h"

#include "net/conn.h"
#include "net/net.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

static lull_listener *listen_with(fixture *f, const char *address, lull_handler handler)
{
    lull_listener *listener = NULL;
    if (lull_listen(fixture_runtime(f), address, &handler, NULL, &listener))
        fail_msg("%s", lull_error());
    return listener;
}

static const char *address_of(const lull_listener *listener)
{
    return scratch_text("%s", lull_listener_address(listener));
}

static void greet(lull_conn *conn)
{
    CHECK_EQUAL(lull_send(conn, "hello", 5), 0);
}

static const lull_handler greeter = {.on_open = greet};

/* Gives a client that must not be served the time to be. */
static void settle(void)
{
    sleep_ns(LULL_MS(30));
}

TEST(localhost_serves_both_families_on_one_port)
{
    peer_listen_ipv6();
    fixture *f = fixture_new();
    const char *address = address_of(listen_with(f, "LocalHost:0", echo_handler));
    fixture_start(f);
    assert_memory_equal(address, "127.0.0.1:", 10);
    assert_true(echo_answers(client_connect(address)));
    assert_true(echo_answers(client_connect(scratch_text("[::1]%s", strchr(address, ':')))));
}

TEST(a_name_is_bound_whole_or_not_at_all)
{
    const char *port = strrchr(peer_listen_ipv6()->address, ':');
    lull_runtime *runtime = fixture_runtime(fixture_new());
    const unsigned fds = process_fd_count();
    assert_int_equal(lull_listen(runtime, scratch_text("localhost%s", port), &greeter, NULL, NULL),
                     -EADDRINUSE);
    assert_int_equal(process_fd_count(), fds);
}

/* The resolver reads this as 127.0.0.1, so that it has no server to ask. */
#define NAME_FOR_LOOPBACK "0x7f000001:0"

static void listen_by_names(void *runtime)
{
    CHECK_EQUAL(lull_listen(runtime, "localhost:0", &greeter, NULL, NULL), 0);
    CHECK_EQUAL(lull_listen(runtime, NAME_FOR_LOOPBACK, &greeter, NULL, NULL), -EINVAL);
    CHECK(strstr(lull_error(), "would block"));
}

TEST(other_names_are_looked_up_but_never_on_a_worker)
{
    fixture *f = fixture_new();
    const char *address = address_of(listen_with(f, NAME_FOR_LOOPBACK, echo_handler));
    fixture_start(f);
    assert_true(echo_answers(client_connect(address)));
    fixture_call(f, 0, listen_by_names, f->runtime);
}

enum { NO_DELAY, KEEPALIVE, KEEP_IDLE, SEND_BUFFER, RECEIVE_BUFFER, OPTION_COUNT };

static void send_options(lull_conn *conn)
{
    static const int names[OPTION_COUNT][2] = {{IPPROTO_TCP, TCP_NODELAY},
                                               {SOL_SOCKET, SO_KEEPALIVE},
                                               {IPPROTO_TCP, TCP_KEEPIDLE},
                                               {SOL_SOCKET, SO_SNDBUF},
                                               {SOL_SOCKET, SO_RCVBUF}};
    int values[OPTION_COUNT] = {0};
    for (size_t i = 0; i < OPTION_COUNT; i++)
        getsockopt(conn->fd, names[i][0], names[i][1], &values[i], &(socklen_t){sizeof(int)});
    CHECK_EQUAL(lull_send(conn, values, sizeof values), 0);
}

static const int *options_at(const lull_listener *listener)
{
    int *values = guard_alloc(OPTION_COUNT * sizeof *values);
    assert_int_equal(
        client_read(client_connect(address_of(listener)), values, OPTION_COUNT * sizeof *values),
        0);
    return values;
}

TEST(accepted_sockets_have_the_handlers_options)
{
    const lull_handler tuned = {.on_open = send_options,
                                .nagle = true,
                                .keepalive_ns = LULL_MS(6500),
                                .socket_send_buffer = 20000,
                                .socket_recv_buffer = 30000};
    fixture *f = fixture_new();
    fixture_start(f);
    const int *usual =
        options_at(listen_with(f, "127.0.0.1:0", (lull_handler){.on_open = send_options}));
    assert_true(usual[NO_DELAY]);
    assert_true(usual[KEEPALIVE]);
    const lull_handler unprobed = {.on_open = send_options, .keepalive_ns = UINT64_MAX};
    assert_false(options_at(listen_with(f, "127.0.0.1:0", unprobed))[KEEPALIVE]);
    /* The kernel doubles a buffer's size. */
    const int tcp[] = {0, 1, 7, 40000, 60000}, local[] = {0, 0, 0, 40000, 60000};
    assert_memory_equal(options_at(listen_with(f, "127.0.0.1:0", tuned)), tcp, sizeof tcp);
    assert_memory_equal(options_at(listen_with(f, scratch_path("s"), tuned)), local, sizeof local);
}

TEST(two_runtimes_share_a_port_if_both_ask_to)
{
    const lull_handler handler = {.on_open = greet, .reuse_port = true};
    fixture *one = fixture_new(), *other = fixture_new();
    const char *address = fixture_serve(one, &handler, NULL);
    listen_with(other, address, handler);
    fixture_start(other);
    for (int i = 0; i < 64; i++)
        assert_true(client_receives(client_connect(address), "hello"));
    assert_true(fixture_stop(one)->connections > 0);
    assert_true(fixture_stop(other)->connections > 0);
}

TEST(clients_wait_out_a_pause)
{
    for (unsigned workers = 1; workers <= 2; workers++) {
        fixture *f = fixture_new();
        f->config.workers = workers;
        lull_listener *listener = listen_with(f, "127.0.0.1:0", greeter);
        fixture_start(f);
        assert_true(client_receives(client_connect(address_of(listener)), "hello"));
        lull_listener_pause(listener);
        const int fd = client_connect(address_of(listener));
        settle();
        assert_true(client_is_silent(fd));
        lull_listener_resume(listener);
        assert_true(client_receives(fd, "hello"));

        lull_listener_pause(listener);
        const int last = client_connect(address_of(listener));
        fixture_stop(f);
        assert_true(client_receives(last, "hello"));
        lull_listener_resume(listener);
        lull_listener_close(listener);
    }
}

static void toggle(void *listener)
{
    while (thread_is_wanted()) {
        lull_listener_pause(listener);
        sleep_ns(LULL_US(20));
        lull_listener_resume(listener);
        sleep_ns(LULL_US(20));
    }
}

TEST(no_client_is_lost_between_pauses)
{
    fixture *f = fixture_new();
    lull_listener *listener = listen_with(f, "127.0.0.1:0", greeter);
    fixture_start(f);
    test_thread *threads[] = {thread_start(toggle, listener), thread_start(toggle, listener)};
    for (int i = 0; i < 200; i++)
        assert_true(client_receives(client_connect(address_of(listener)), "hello"));
    thread_join(threads[0]);
    thread_join(threads[1]);
    assert_int_equal(fixture_stop(f)->connections, 200);
}

TEST(closing_serves_the_queue_and_leaves_connections_open)
{
    fixture *f = fixture_new();
    lull_listener *listener = listen_with(f, "127.0.0.1:0", echo_handler);
    const char *address = address_of(listener);
    fixture_start(f);
    const int early = client_connect(address);
    assert_true(echo_answers(early));
    lull_listener_pause(listener);
    settle();
    const int queued = client_connect(address);
    lull_listener_close(listener);
    assert_true(echo_answers(queued));
    WAIT_UNTIL(client_is_refused(address));
    assert_true(echo_answers(early));
    assert_true(fixture_stop(f)->clean);
}

static bool has_no_listener(const fixture *f)
{
    struct net *net = net_of(f->runtime);
    pthread_mutex_lock(&net->lock);
    const bool none = list_empty(&net->listeners);
    pthread_mutex_unlock(&net->lock);
    return none;
}

TEST(a_closed_listener_is_freed_with_its_last_connection)
{
    fixture *f = fixture_new();
    fixture_start(f);
    const unsigned fds = process_fd_count();
    for (int i = 0; i < 200; i++) {
        lull_listener *listener = listen_with(f, "localhost:0", echo_handler);
        const int fd = client_try_connect(address_of(listener), 0);
        lull_listener_close(listener);
        assert_true(echo_answers(fd));
        close(fd);
    }
    WAIT_UNTIL(has_no_listener(f) && process_fd_count() == fds);
}

TEST(an_address_can_be_listened_on_again_before_its_close_has_run)
{
    for (const char *const *wanted = STRINGS("127.0.0.1:0", scratch_path("s")); *wanted; wanted++) {
        fixture *f = fixture_new();
        lull_listener *first = listen_with(f, *wanted, echo_handler);
        const char *address = address_of(first);
        const int queued = client_connect(address);
        lull_listener_close(first);
        listen_with(f, address, greeter);
        fixture_start(f);
        assert_true(client_receives(queued, "hello"));
        assert_true(client_receives(client_connect(address), "hello"));
        fixture_stop(f);
        assert_true(client_try_connect(address, 0) < 0);
    }
}

static atomic_uint open_now, most_open;

static void count_and_greet(lull_conn *conn)
{
    const unsigned open = ++open_now;
    for (unsigned most = most_open; open > most;)
        atomic_compare_exchange_weak(&most_open, &most, open);
    greet(conn);
}

static void uncount(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    (void)outcome;
    open_now--;
}

static const lull_handler counter = {.on_open = count_and_greet, .on_close = uncount};

TEST(clients_past_the_limit_wait_their_turn)
{
    enum { LIMIT = 5, CLIENTS = 100 };
    for (unsigned workers = 1; workers <= 2; workers++) {
        fixture *f = fixture_new();
        f->config.workers = workers;
        f->config.max_connections = LIMIT;
        most_open = 0;
        fixture_serve(f, &counter, NULL);
        int fds[CLIENTS];
        for (size_t i = 0; i < CLIENTS; i++)
            fds[i] = client_connect(f->address);
        WAIT_UNTIL(most_open >= LIMIT);
        settle();
        const uint64_t turns = fixture_stats(f).turns;
        settle();
        assert_in_range(fixture_stats(f).turns - turns, 0, 100);
        for (size_t i = 0; i < CLIENTS; i++) {
            assert_true(client_receives(fds[i], "hello"));
            client_half_close(fds[i]);
        }
        fixture_stop(f);
        assert_int_equal(most_open, LIMIT);
        assert_true(fixture_stats(f).accept_pauses > 0);
        assert_int_equal(fixture_log_count(f, "which is LULL_MAX_CONNECTIONS"), 1);
    }
}

TEST(a_burst_that_the_kernel_accepts_at_once_keeps_to_the_limit)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    f->config.max_connections = 4;
    most_open = 0;
    int fds[20] = {client_connect(fixture_serve(f, &counter, NULL))};
    WAIT_UNTIL(most_open == 1);
    blockade *block = blockade_hold(f, 0);
    for (size_t i = 1; i < COUNT_OF(fds); i++)
        fds[i] = client_connect(f->address);
    block->released = true;
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        assert_true(client_receives(fds[i], "hello"));
        client_half_close(fds[i]);
    }
    fixture_stop(f);
    assert_int_equal(most_open, 4);
}

/* Returns how many still wait. */
static size_t see_off_whoever_is_served(int *fds, size_t count)
{
    size_t waiting = 0;
    for (size_t i = 0; i < count; i++) {
        if (fds[i] >= 0 && !client_is_silent(fds[i])) {
            assert_true(client_receives(fds[i], "hello"));
            client_half_close(fds[i]);
            fds[i] = -1;
        }
        waiting += fds[i] >= 0;
    }
    return waiting;
}

TEST(listeners_take_turns_at_the_limit)
{
    enum { LISTENERS = 3, EACH = 4 };
    fixture *f = fixture_new();
    f->config.max_connections = 1;
    int fds[EACH][LISTENERS];
    for (size_t i = 0; i < LISTENERS; i++) {
        fixture_listen(f, &greeter, NULL);
        for (size_t turn = 0; turn < EACH; turn++)
            fds[turn][i] = client_connect(f->address);
    }
    fixture_start(f);
    for (size_t turn = 0; turn < EACH; turn++) {
        WAIT_UNTIL(see_off_whoever_is_served(fds[turn], LISTENERS) == 0);
    }
}

TEST(shutdown_serves_those_who_wait_at_the_limit)
{
    fixture *f = fixture_new();
    f->config.max_connections = 1;
    assert_true(echo_answers(client_connect(fixture_serve(f, &echo_handler, NULL))));
    const int waiting = client_connect(f->address);
    assert_int_equal(client_send_text(waiting, "me too"), 0);
    assert_true(fixture_stop(f)->clean);
    assert_true(client_receives(waiting, "me too"));
}

enum { LATE_CLIENTS = 3 };

static struct {
    int (*get_option)(int fd, int level, int name, void *out, socklen_t len);
    int fds[LATE_CLIENTS];
    unsigned count;
} late;

/* Each time the listener asks for the length of its queue, a client has just joined it. */
static int connect_then_get_option(int fd, int level, int name, void *out, socklen_t len)
{
    int listening = 0;
    late.get_option(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, sizeof listening);
    if (listening && level == IPPROTO_TCP && name == TCP_INFO && late.count < LATE_CLIENTS) {
        struct sockaddr_in address;
        socklen_t size = sizeof address;
        CHECK_EQUAL(getsockname(fd, (struct sockaddr *)&address, &size), 0);
        CHECK_EQUAL(connect(late.fds[late.count++], (struct sockaddr *)&address, size), 0);
        CHECK_EQUAL(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1), 1);
    }
    return late.get_option(fd, level, name, out, len);
}

TEST(a_handshake_that_completes_after_the_last_accept_is_served)
{
    fixture *f = fixture_new();
    struct kernel *kernel = fixture_own_kernel(f);
    late.get_option = kernel->get_option;
    kernel->get_option = connect_then_get_option;
    for (unsigned i = 0; i < LATE_CLIENTS; i++) {
        late.fds[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        guard_fd(late.fds[i]);
        client_prepare(late.fds[i]);
        /* The highest TTL passes the filter, as the last ACK of an earlier handshake does. */
        assert_int_equal(setsockopt(late.fds[i], IPPROTO_IP, IP_TTL, &(int){255}, sizeof(int)), 0);
    }
    listen_with(f, "127.0.0.1:0", greeter);
    fixture_start(f);
    assert_true(fixture_stop(f)->clean);
    assert_int_equal(late.count, LATE_CLIENTS);
    for (unsigned i = 0; i < LATE_CLIENTS; i++)
        assert_true(client_receives(late.fds[i], "hello"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(localhost_serves_both_families_on_one_port),
        GUARDED(a_name_is_bound_whole_or_not_at_all),
        GUARDED(other_names_are_looked_up_but_never_on_a_worker),
        GUARDED(accepted_sockets_have_the_handlers_options),
        GUARDED(two_runtimes_share_a_port_if_both_ask_to),
        GUARDED(clients_wait_out_a_pause),
        GUARDED(no_client_is_lost_between_pauses),
        GUARDED(closing_serves_the_queue_and_leaves_connections_open),
        GUARDED(a_closed_listener_is_freed_with_its_last_connection),
        GUARDED(an_address_can_be_listened_on_again_before_its_close_has_run),
        GUARDED(clients_past_the_limit_wait_their_turn),
        GUARDED(a_burst_that_the_kernel_accepts_at_once_keeps_to_the_limit),
        GUARDED(listeners_take_turns_at_the_limit),
        GUARDED(shutdown_serves_those_who_wait_at_the_limit),
        GUARDED(a_handshake_that_completes_after_the_last_accept_is_served),
    };
    return RUN_SUITE(tests);
}
