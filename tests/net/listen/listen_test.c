/* Listening: addresses, refusals, and which worker gets a connection. */
#include "tests/support/suite.h"

#include <arpa/inet.h>
#include <signal.h>

static const char *listen_on(fixture *f, const char *address)
{
    lull_listener *listener = NULL;
    assert_int_equal(lull_listen(fixture_runtime(f), address, &echo_handler, NULL, &listener), 0);
    return lull_listener_address(listener);
}

static int connect_through(const char *host, const char *bound)
{
    return client_connect(scratch_text("%s%s", host, strrchr(bound, ':')));
}

TEST(serves_ipv4)
{
    fixture *f = fixture_new();
    const char *address = fixture_serve(f, &echo_handler, NULL);
    assert_memory_equal(address, "127.0.0.1:", 10);
    assert_true(echo_answers(client_connect(address)));
    assert_int_equal(fixture_stop(f)->connections, 1);
}

TEST(serves_ipv6)
{
    peer_listen_ipv6();
    fixture *f = fixture_new();
    const char *address = listen_on(f, "[::1]:0");
    fixture_start(f);
    assert_memory_equal(address, "[::1]:", 6);
    assert_true(echo_answers(client_connect(address)));
    fixture_stop(f);
}

TEST(an_address_with_no_host_serves_both_families)
{
    peer_listen_ipv6();
    fixture *f = fixture_new();
    const char *address = listen_on(f, ":0");
    fixture_start(f);
    assert_true(echo_answers(connect_through("127.0.0.1", address)));
    assert_true(echo_answers(connect_through("[::1]", address)));
    fixture_stop(f);
}

static void check_refusal(fixture *f, const char *address, const lull_handler *handler, int error,
                          const char *mention)
{
    lull_runtime *runtime = fixture_runtime(f);
    unsigned fds = process_fd_count();
    assert_int_equal(lull_listen(runtime, address, handler, NULL, NULL), error);
    assert_holds(lull_error(), mention);
    assert_int_equal(process_fd_count(), fds);
}

TEST(a_bad_address_is_refused_by_name)
{
    static const char *const bad[] = {"127.0.0.1",    "127.0.0.1:",    "127.0.0.1:65536",
                                      "127.0.0.1:-1", "127.0.0.1:80x", "127.0.0.256:0",
                                      "[::1:0",       "::1:0",         "[::1]"};
    fixture *f = fixture_new();
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        check_refusal(f, bad[i], &echo_handler, -EINVAL, bad[i]);
    check_refusal(f, "", &echo_handler, -EINVAL, "address");
    check_refusal(f, NULL, &echo_handler, -EINVAL, "address");
    assert_true(echo_answers(client_connect(fixture_serve(f, &echo_handler, NULL))));
}

TEST(a_bad_handler_is_refused_with_its_fault)
{
    fixture *f = fixture_new();
    const char *address = "127.0.0.1:0";
    check_refusal(f, address, NULL, -EINVAL, "handler");
    check_refusal(f, address, &(lull_handler){.drain = LULL_DRAIN_MANUAL + 1}, -EINVAL, "drain");
    check_refusal(f, address, &(lull_handler){.send_low = 200, .send_high = 100}, -EINVAL, "low");
}

TEST(a_port_in_use_is_refused_by_name)
{
    fixture *f = fixture_new();
    const char *foreign = peer_listen()->address;
    check_refusal(f, foreign, &echo_handler, -EADDRINUSE, foreign);

    const char *own = fixture_serve(f, &echo_handler, NULL);
    check_refusal(fixture_new(), own, &echo_handler, -EADDRINUSE, own);
    assert_true(echo_answers(client_connect(own)));
}

TEST(a_stopped_runtime_refuses_to_listen)
{
    fixture *f = fixture_new();
    fixture_start(f);
    fixture_stop(f);
    check_refusal(f, "127.0.0.1:0", &echo_handler, -ESHUTDOWN, "stopping");
}

static void greet_with_data(lull_conn *conn)
{
    const char *greeting = lull_conn_data(conn);
    CHECK_EQUAL(lull_send(conn, greeting, strlen(greeting)), 0);
}

TEST(each_listener_keeps_its_own_copy_of_the_handler_and_its_data)
{
    static char first[] = "first", second[] = "second";
    fixture *f = fixture_new();
    lull_handler handler = {.on_open = greet_with_data};
    const char *early = fixture_serve(f, &handler, first);
    const char *late = fixture_listen(f, &handler, second);
    memset(&handler, 0xff, sizeof handler);
    assert_true(client_receives(client_connect(late), second));
    assert_true(client_receives(client_connect(early), first));
    fixture_stop(f);
}

TEST(a_client_that_came_before_the_start_is_served)
{
    fixture *f = fixture_new();
    int fd = client_connect(fixture_listen(f, &echo_handler, NULL));
    assert_int_equal(client_send_text(fd, "early"), 0);
    fixture_start(f);
    assert_true(client_receives(fd, "early"));
    fixture_stop(f);
}

static void send_both_addresses(lull_conn *conn)
{
    char addresses[2][LULL_ADDRESS_MAX] = {"", ""};
    CHECK_EQUAL(lull_conn_local_address(conn, addresses[0]), 0);
    CHECK_EQUAL(lull_conn_peer_address(conn, addresses[1]), 0);
    CHECK_EQUAL(lull_send(conn, addresses, sizeof addresses), 0);
}

TEST(a_connection_knows_both_its_ends)
{
    fixture *f = fixture_new();
    int fd =
        client_connect(fixture_serve(f, &(lull_handler){.on_open = send_both_addresses}, NULL));
    char addresses[2][LULL_ADDRESS_MAX];
    assert_int_equal(client_read(fd, addresses, sizeof addresses), 0);
    assert_string_equal(addresses[0], f->address);
    assert_string_equal(addresses[1], client_address(fd));
}

static void send_worker_index(lull_conn *conn)
{
    unsigned index = lull_worker_index(lull_conn_worker(conn));
    CHECK_EQUAL(lull_send(conn, &index, sizeof index), 0);
}

static unsigned worker_of(int fd)
{
    unsigned index = 0;
    assert_int_equal(client_read(fd, &index, sizeof index), 0);
    return index;
}

TEST(a_connection_goes_to_the_worker_that_has_fewest)
{
    enum { WORKERS = 4, EACH = 8, EMPTIED = 2 };
    fixture *f = fixture_new();
    f->config.workers = WORKERS;
    fixture_serve(f, &(lull_handler){.on_open = send_worker_index}, NULL);

    int fds[WORKERS * EACH];
    unsigned workers[WORKERS * EACH], counts[WORKERS] = {0};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = client_connect(f->address);
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        workers[i] = worker_of(fds[i]);
        assert_in_range(workers[i], 0, WORKERS - 1);
        counts[workers[i]]++;
    }
    for (size_t i = 0; i < WORKERS; i++)
        assert_int_equal(counts[i], EACH);

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (workers[i] == EMPTIED)
            client_half_close(fds[i]);
    /* One short of refilling it, since the last close may still be under way. */
    WAIT_UNTIL(fixture_stats(f).connections_closed == EACH);
    for (size_t i = 0; i < EACH - 1; i++)
        assert_int_equal(worker_of(client_connect(f->address)), EMPTIED);
    fixture_stop(f);
}

TEST(the_port_can_be_bound_right_after_the_stop)
{
    fixture *f = fixture_new();
    const char *address = fixture_serve(f, &echo_handler, NULL);
    for (unsigned round = 0; round < 6; round++) {
        int fd = client_connect(address);
        assert_true(echo_answers(fd));
        fixture_stop(f);

        f = fixture_new();
        f->config.workers = 1 + round % 2;
        f->config.linger_ns = 0;
        listen_on(f, address);
        fixture_start(f);
    }
}

TEST(the_port_can_be_bound_right_after_a_kill)
{
    fixture *f = fixture_new();
    fixture_start(f);
    for (int round = 0; round < 5; round++) {
        child *server = child_spawn_example("echo", NULL, NULL);
        const char *address = child_address(server);
        assert_true(echo_answers(client_connect(address)));
        child_signal(server, SIGKILL);
        assert_int_equal(child_wait(server), -SIGKILL);
        assert_true(echo_answers(client_connect(listen_on(f, address))));
    }
}

static void connect_and_leave(void *address)
{
    for (int i = 0; i < 100 && thread_is_wanted(); i++) {
        int fd = client_try_connect(address, 0);
        if (fd < 0)
            return;
        close(fd);
    }
}

TEST(an_accept_cancelled_as_it_completes_leaks_no_descriptor)
{
    static char address[LULL_ADDRESS_MAX];
    fixture *f = fixture_new();
    f->config.quiet_period_ns = 0;
    unsigned fds = process_fd_count();
    prng random = prng_new(0);
    for (unsigned round = 0; round < 60; round++) {
        f->config.workers = 1 + round % 2;
        memcpy(address, fixture_serve(f, &echo_handler, NULL), sizeof address);
        test_thread *client = thread_start(connect_and_leave, address);
        sleep_ns(prng_below(&random, LULL_MS(1)));
        fixture_stop(f);
        thread_join(client);
        fixture_free_runtime(f);
        assert_int_equal(process_fd_count(), fds);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(serves_ipv4),
        GUARDED(serves_ipv6),
        GUARDED(an_address_with_no_host_serves_both_families),
        GUARDED(a_bad_address_is_refused_by_name),
        GUARDED(a_bad_handler_is_refused_with_its_fault),
        GUARDED(a_port_in_use_is_refused_by_name),
        GUARDED(a_stopped_runtime_refuses_to_listen),
        GUARDED(each_listener_keeps_its_own_copy_of_the_handler_and_its_data),
        GUARDED(a_client_that_came_before_the_start_is_served),
        GUARDED(a_connection_knows_both_its_ends),
        GUARDED(a_connection_goes_to_the_worker_that_has_fewest),
        GUARDED(the_port_can_be_bound_right_after_the_stop),
        GUARDED(the_port_can_be_bound_right_after_a_kill),
        GUARDED(an_accept_cancelled_as_it_completes_leaks_no_descriptor),
    };
    return RUN_SUITE(tests);
}
