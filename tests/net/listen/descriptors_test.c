/* More clients than a server has descriptors for. The server is another process, with a limit of
 * its own: an example, or this program. */
#include "tests/support/suite.h"

#include "tests/support/process/service.h"
#include "tests/support/shutdown/admin.h"
#include "tests/support/tls/certificate.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { LIMIT = 256, CROWD = 600, FILE_BYTES = 1 << 20 };

/* The server's side. */

static const char *served_path;
static int served_file = -1;

/* The file is too long to be read at once, or to fit the sockets' buffers. */
static size_t send_the_same_file(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    lull_send_file(conn, served_file, 0, FILE_BYTES);
    return len;
}

static size_t send_a_new_file(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    const int fd = open(served_path, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0 || ftruncate(fd, FILE_BYTES) || lull_send_file(conn, fd, 0, FILE_BYTES))
        lull_abort(conn);
    close(fd);
    return len;
}

static int serve_files(const char *address, const char *directory, bool same)
{
    const lull_handler handler = {.on_data = same ? send_the_same_file : send_a_new_file,
                                  .socket_send_buffer = CLIENT_SMALL_BUFFER};
    lull_runtime *runtime;
    lull_listener *listener;
    served_path = directory;
    served_file = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (ftruncate(served_file, FILE_BYTES) || lull_runtime_new(&runtime, NULL) ||
        lull_listen(runtime, address, &handler, NULL, &listener))
        return 2;
    printf("listening on %s\n", lull_listener_address(listener));
    fflush(stdout);
    const int status = lull_run(runtime);
    lull_runtime_free(runtime);
    return status;
}

/* The clients' side. */

typedef struct {
    int workers;
    unsigned inherited; /* descriptors that the server has open from the start */
    const char *const *settings;
} conditions;

static child *spawn_limited(const char *const *command, conditions with)
{
    const char *argv[16] = {"sh", "-c", scratch_text("ulimit -n %d && exec \"$@\"", LIMIT), "-"};
    const char *env[16] = {scratch_text("LULL_WORKERS=%d", with.workers), "LULL_LOG=info",
                           "LULL_QUIET_PERIOD=5ms", "LULL_SHUTDOWN_TIMEOUT=50s"};
    size_t count = 4;
    for (size_t i = 0; command[i]; i++)
        argv[4 + i] = command[i];
    for (const char *const *setting = with.settings; setting && *setting; setting++) {
        size_t i = 0;
        while (i < count && strncmp(env[i], *setting, strcspn(*setting, "=") + 1) != 0)
            i++;
        env[i] = *setting;
        count += i == count;
    }
    int inherited[LIMIT];
    for (unsigned i = 0; i < with.inherited; i++)
        assert_in_range(inherited[i] = dup(STDERR_FILENO), 0, LIMIT - 1);
    child *server = child_spawn(argv, env);
    for (unsigned i = 0; i < with.inherited; i++)
        close(inherited[i]);
    return server;
}

static child *spawn_echo(const char *address, conditions with)
{
    return spawn_limited(STRINGS(build_path("examples/echo"), address), with);
}

typedef struct {
    struct pollfd clients[CROWD]; /* one that has left has fd -1 */
    size_t count;
} crowd;

static void disperse(void *arg)
{
    crowd *c = arg;
    while (c->count)
        close(c->clients[--c->count].fd);
}

static crowd *gather(const char *address, size_t count, const char *request)
{
    crowd *c = guard_alloc(sizeof *c);
    process_limit_fds(3 * CROWD);
    guard_defer(disperse, c);
    for (; c->count < count; c->count++) {
        const int fd = client_try_connect(address, CLIENT_SMALL_BUFFER);
        assert_true(fd >= 0);
        c->clients[c->count] = (struct pollfd){fd, POLLIN, 0};
        assert_int_equal(*request ? client_send_text(fd, request) : 0, 0);
    }
    return c;
}

static size_t count_answered(crowd *c)
{
    return (size_t)poll(c->clients, c->count, 0);
}

/* Each client leaves once `is_served` has read its answer. */
static void see_off(crowd *c, bool (*is_served)(int fd))
{
    for (size_t left = c->count; left;) {
        assert_true(poll(c->clients, c->count, (int)WAIT_LIMIT_S * 1000) > 0);
        for (struct pollfd *client = c->clients; client < c->clients + c->count; client++) {
            if (!client->revents)
                continue;
            assert_true(is_served(client->fd));
            close(client->fd);
            client->fd = -1;
            left--;
        }
    }
    c->count = 0;
}

static bool gets_echo(int fd)
{
    return client_receives(fd, "hello");
}

static bool gets_echo_and_eof(int fd)
{
    return gets_echo(fd) && client_receives_eof(fd);
}

static bool gets_file(int fd)
{
    static char file[FILE_BYTES];
    return client_read(fd, file, sizeof file) == 0;
}

static void await_the_limit(const child *server)
{
    child_await_stderr(server, "new clients wait");
}

static const char *tcp_or_unix(bool local)
{
    return local ? scratch_text("unix:%s", scratch_path("s")) : "127.0.0.1:0";
}

TEST(a_server_that_never_dials_takes_all_of_its_connections)
{
    for (int workers = 1; workers <= 4; workers += 3) {
        child *server = spawn_echo("127.0.0.1:0", (conditions){.workers = workers});
        crowd *c = gather(child_address(server), CROWD, "hello");
        WAIT_UNTIL(count_answered(c) == (size_t)(LIMIT - 64 - 4 * workers));
        see_off(c, gets_echo);
        child_stop(server);
    }
}

TEST(so_does_one_whose_clients_stall_in_their_handshakes)
{
    const certificate *own = certificate_local();
    child *server = spawn_limited(STRINGS(build_path("examples/tls_echo"), "127.0.0.1:0", "--cert",
                                          own->cert_file, "--key", own->key_file),
                                  (conditions){.workers = 1});
    gather(child_address(server), CROWD, "");
    child_await_stderr(server, "which is LULL_MAX_CONNECTIONS");
}

TEST(shutdown_serves_the_queue_as_descriptors_come_free)
{
    for (int local = 0; local <= 1; local++) {
        for (int workers = 1; workers <= 4; workers += 3) {
            child *server = spawn_echo(tcp_or_unix(local), (conditions){.workers = workers});
            crowd *c = gather(child_address(server), CROWD, "hello");
            await_the_limit(server);
            child_signal(server, SIGTERM);
            see_off(c, gets_echo_and_eof);
            assert_int_equal(child_wait(server), 0);
            assert_int_equal(child_reported(server, "connections"), CROWD);
            assert_int_equal(child_reported(server, "clients_unserved"), 0);
        }
    }
}

/* The deadline comes before any connection can make way. */
#define NO_TIME STRINGS("LULL_SHUTDOWN_TIMEOUT=0")

TEST(those_still_queued_at_the_deadline_are_counted)
{
    for (int local = 0; local <= 1; local++) {
        for (int workers = 1; workers <= 4; workers += 3) {
            child *server = spawn_echo(tcp_or_unix(local), (conditions){workers, 0, NO_TIME});
            crowd *c = gather(child_address(server), CROWD, "hello");
            await_the_limit(server);
            child_signal(server, SIGTERM);
            assert_int_equal(child_wait(server), 1);
            const uint64_t unserved = child_reported(server, "clients_unserved");
            assert_in_range(unserved, CROWD - LIMIT, CROWD);
            assert_int_equal(child_reported(server, "connections") + unserved, CROWD);
            disperse(c);
        }
    }
}

static void connect_late(void *address)
{
    const int fd = client_try_connect(address, 0);
    CHECK_EQUAL(fd, -ECONNREFUSED);
    close(fd);
}

TEST(a_client_that_comes_during_the_drain_is_refused_and_not_waited_for)
{
    child *server = spawn_echo("127.0.0.1:0", (conditions){1, 0, STRINGS("LULL_LINGER=1h")});
    char *address = scratch_text("%s", child_address(server));
    crowd *c = gather(address, CROWD, "hello");
    await_the_limit(server);
    child_signal(server, SIGTERM);
    child_await_stderr(server, "descriptors for the clients queued at");
    test_thread *late = thread_start(connect_late, address);
    sleep_ns(LULL_MS(30));
    see_off(c, gets_echo_and_eof);
    assert_int_equal(child_wait(server), 0);
    assert_int_equal(child_reported(server, "connections"), CROWD);
    thread_join(late);
}

TEST(a_new_process_waits_for_the_address_while_the_old_one_serves_its_queue)
{
    const char *door = scratch_text("LULL_HANDOVER=%s", scratch_path("door"));
    const conditions with = {1, 0, STRINGS(door, "LULL_LINGER=1h")};
    const char *address = scratch_text("127.0.0.1%s", service_reserve_port("127.0.0.1:0"));
    child *old = spawn_echo(address, with);
    crowd *c = gather(child_address(old), CROWD, "hello");
    await_the_limit(old);
    child_signal(old, SIGTERM);
    child_await_stderr(old, "descriptors for the clients queued at");
    child *next = spawn_echo(address, with);
    sleep_ns(LULL_MS(400)); /* longer than a bind is retried */
    see_off(c, gets_echo_and_eof);
    assert_int_equal(child_wait(old), 0);
    assert_true(echo_answers(client_connect(child_address(next))));
}

/* They all wait in the queue before the proxy sees the first. */
static void crowd_the_proxy(conditions with, bool stop_at_once)
{
    const char *admin = scratch_text("unix:%s", scratch_path("admin"));
    with.settings = STRINGS(scratch_text("LULL_ADMIN=%s", admin));
    child *upstream = child_spawn_example("echo", NULL, STRINGS("LULL_QUIET_PERIOD=0"));
    child *proxy = spawn_limited(
        STRINGS(build_path("examples/proxy"), "127.0.0.1:0", child_address(upstream)), with);
    const char *address = child_address(proxy);
    WAIT_UNTIL(admin_get(admin, "/ready").status == 200);
    child_suspend(proxy);
    crowd *c = gather(address, CROWD, "hello");
    child_signal(proxy, SIGCONT);
    await_the_limit(proxy);

    /* Every client that it has accepted has its tunnel, and they fill most of the table. */
    WAIT_UNTIL(count_answered(c) >= (LIMIT - with.inherited) / 3 &&
               admin_sample(admin_get(admin, "/metrics").body, "lull_connections") ==
                   2 * (double)count_answered(c));
    if (stop_at_once)
        child_signal(proxy, SIGTERM);
    see_off(c, gets_echo);
    child_stop(proxy);
    child_stop(upstream);
}

TEST(a_proxy_keeps_descriptors_for_its_dials_and_its_admin_endpoint)
{
    for (int workers = 1; workers <= 4; workers += 3)
        crowd_the_proxy((conditions){.workers = workers}, false);
}

TEST(a_proxy_allows_for_the_descriptors_that_are_not_its_connections)
{
    for (int workers = 1; workers <= 4; workers += 3)
        crowd_the_proxy((conditions){.workers = workers, .inherited = 100}, false);
}

TEST(a_proxy_that_is_stopping_serves_its_queue)
{
    for (int workers = 1; workers <= 4; workers += 3)
        crowd_the_proxy((conditions){.workers = workers}, true);
}

static child *spawn_file_server(const char *which, int workers)
{
    return spawn_limited(STRINGS(service_program(), which, "127.0.0.1:0", scratch_path(".")),
                         (conditions){.workers = workers});
}

TEST(clients_wait_while_files_have_the_descriptors)
{
    for (int workers = 1; workers <= 4; workers += 3) {
        child *server = spawn_file_server("new", workers);
        const char *address = child_address(server);
        child_suspend(server);
        crowd *c = gather(address, LIMIT, "?");
        child_signal(server, SIGCONT);
        await_the_limit(server);
        see_off(c, gets_file);
        child_stop(server);
    }
}

TEST(a_full_house_may_ask_for_one_file_at_once)
{
    for (int workers = 1; workers <= 4; workers += 3) {
        child *server = spawn_file_server("same", workers);
        crowd *c = gather(child_address(server), LIMIT, "");
        await_the_limit(server);
        for (size_t i = 0; i < c->count; i++)
            assert_int_equal(client_send_text(c->clients[i].fd, "?"), 0);
        WAIT_UNTIL(count_answered(c) >= LIMIT * 2 / 3);
        see_off(c, gets_file);
        child_stop(server);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_server_that_never_dials_takes_all_of_its_connections),
        GUARDED(so_does_one_whose_clients_stall_in_their_handshakes),
        GUARDED(shutdown_serves_the_queue_as_descriptors_come_free),
        GUARDED(those_still_queued_at_the_deadline_are_counted),
        GUARDED(a_client_that_comes_during_the_drain_is_refused_and_not_waited_for),
        GUARDED(a_new_process_waits_for_the_address_while_the_old_one_serves_its_queue),
        GUARDED(a_proxy_keeps_descriptors_for_its_dials_and_its_admin_endpoint),
        GUARDED(a_proxy_allows_for_the_descriptors_that_are_not_its_connections),
        GUARDED(a_proxy_that_is_stopping_serves_its_queue),
        GUARDED(clients_wait_while_files_have_the_descriptors),
        GUARDED(a_full_house_may_ask_for_one_file_at_once),
    };
    return argc == 4 ? serve_files(argv[2], argv[3], strcmp(argv[1], "same") == 0)
                     : RUN_SUITE(tests);
}
