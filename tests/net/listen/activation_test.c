/* Socket activation. The test is the service manager. */
#include "tests/support/suite.h"

#include "tests/support/net/datagram.h"
#include "tests/support/process/service.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { FIRST_FD = 3, MOST_SOCKETS = 4, ASIDE_FD = 200 };

typedef struct {
    int fds[MOST_SOCKETS];
    int count;
    int pid_error;
    const char *handover;
    const char *const *args;
} unit;

/* Blocking and with no options, as systemd makes them. Returns the bound address. */
static const char *add_socket(unit *u, const char *address, int type)
{
    const int fd = peer_bind(address, type);
    assert_true(type == SOCK_DGRAM || listen(fd, SOMAXCONN) == 0);
    u->fds[u->count++] = fd;
    return client_address(fd);
}

static int become_service(void *arg)
{
    const unit *u = arg;
    char *argv[MOST_SOCKETS + 2] = {scratch_text("%s", service_program())};
    for (size_t i = 0; u->args[i]; i++)
        argv[i + 1] = scratch_text("%s", u->args[i]);
    for (int i = 0; i < u->count; i++)
        dup3(u->fds[i], ASIDE_FD + i, O_CLOEXEC);
    for (int i = 0; i < u->count; i++)
        dup2(ASIDE_FD + i, FIRST_FD + i);
    setenv("LISTEN_PID", scratch_text("%d", getpid() + u->pid_error), 1);
    setenv("LISTEN_FDS", scratch_text("%d", u->count), 1);
    setenv("LULL_QUIET_PERIOD", "5ms", 1);
    setenv("LULL_HANDOVER", u->handover ? u->handover : "off", 1);
    return execv(argv[0], argv);
}

static child *activate(unit *u, const char *const *args)
{
    u->args = args;
    return child_fork(become_service, u);
}

static const char *listen_on(const char *address)
{
    return scratch_text("listen=%s", address);
}

static void expect_answer(int fd, const child *process)
{
    service_answer answer;
    assert_int_equal(recv(fd, &answer, sizeof answer, MSG_WAITALL), sizeof answer);
    assert_int_equal(answer.pid, process->pid);
}

static int ask(int fd)
{
    assert_int_equal(client_send_text(fd, "?"), 0);
    return fd;
}

TEST(the_managers_sockets_keep_their_queues_between_instances)
{
    unit u = {0};
    const char *path = add_socket(&u, scratch_path("s"), SOCK_STREAM);
    const char *tcp = add_socket(&u, "127.0.0.1:0", SOCK_STREAM);
    const char *udp = add_socket(&u, "127.0.0.1:0", SOCK_DGRAM);
    for (int instance = 0; instance < 2; instance++) {
        const int early[] = {ask(client_connect(tcp)), ask(client_connect(path)),
                             ask(datagram_connect(udp))};
        child *server = activate(
            &u, STRINGS("child", scratch_text("udp=%s", udp), listen_on(tcp), listen_on(path)));
        for (size_t i = 0; i < COUNT_OF(early); i++)
            expect_answer(early[i], server);
        client_half_close(early[0]);
        service_answer answer;
        assert_int_equal(service_ask(tcp, &answer), 0);
        assert_true(answer.no_delay);
        child_stop(server);
        assert_holds(child_stdout(server), "inherited 0\n");
        assert_null(strstr(child_stderr(server), "service manager"));
    }
}

TEST(an_address_matches_however_it_is_written)
{
    unit u = {0};
    const char *file = scratch_path("s"), *link = scratch_path("link");
    assert_int_equal(symlink(file, link), 0);
    const char *path = add_socket(&u, file, SOCK_STREAM);
    const char *tcp = add_socket(&u, "127.0.0.1:0", SOCK_STREAM);
    const char *wide = strchr(add_socket(&u, "0.0.0.0:0", SOCK_STREAM), ':');
    child *server = activate(&u, STRINGS(listen_on(link), listen_on(wide),
                                         scratch_text("listen=localhost%s", strchr(tcp, ':'))));
    expect_answer(ask(client_connect(path)), server);
    service_expect(tcp, server);
    expect_answer(ask(client_connect(scratch_text("127.0.0.1%s", wide))), server);
}

TEST(a_socket_that_nothing_asks_for_is_named)
{
    unit u = {0};
    const char *unused = add_socket(&u, "127.0.0.1:0", SOCK_STREAM);
    const child *server = activate(&u, STRINGS("listen=127.0.0.1:0"));
    child_await_stderr(server, scratch_text("passed a socket for %s", unused));
    assert_string_not_equal(child_address(server), unused);
}

TEST(sockets_meant_for_another_process_are_not_used)
{
    unit u = {.pid_error = 1};
    const char *tcp = add_socket(&u, "127.0.0.1:0", SOCK_STREAM);
    child *server = activate(&u, STRINGS(listen_on(tcp)));
    assert_int_equal(child_wait(server), 1);
    assert_holds(child_stderr(server), "in use");
}

TEST(a_socket_stays_the_managers_through_a_handover)
{
    unit u = {.handover = scratch_path("door")};
    const char *path = add_socket(&u, scratch_path("s"), SOCK_STREAM);
    const char *tcp = add_socket(&u, "127.0.0.1:0", SOCK_STREAM);
    const char *const *args = STRINGS(listen_on(tcp), listen_on(path));
    child *first = activate(&u, args);
    service_expect(path, first);
    child *second = service_spawn(args, STRINGS(scratch_text("LULL_HANDOVER=%s", u.handover)));
    assert_int_equal(child_wait(first), 0);
    child_await_stderr(second, "took over");
    child_stop(second);

    const int early[] = {ask(client_connect(tcp)), ask(client_connect(path))};
    const child *third = activate(&u, args);
    expect_answer(early[0], third);
    expect_answer(early[1], third);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_managers_sockets_keep_their_queues_between_instances),
        GUARDED(an_address_matches_however_it_is_written),
        GUARDED(a_socket_that_nothing_asks_for_is_named),
        GUARDED(sockets_meant_for_another_process_are_not_used),
        GUARDED(a_socket_stays_the_managers_through_a_handover),
    };
    return argc > 1 ? service_main(argv + 1) : RUN_SUITE(tests);
}
