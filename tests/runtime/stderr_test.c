/* The log, when standard error has stalled, been closed or been redirected. */
#include "runtime/loop/group.h"
#include "tests/support/suite.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <termios.h>

enum { TEXT_MAX = 4 << 20, CLIENTS = 8 };

#define FLOOD_END "the end of a flood line"

/* What serves as standard error, and its far end, which does not block. */
typedef struct {
    int near, far;
} channel;

static channel channel_of(int near, int far)
{
    assert_int_equal(fcntl(far, F_SETFL, O_NONBLOCK), 0);
    return (channel){guard_fd(near), guard_fd(far)};
}

static channel open_pipe(void)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    return channel_of(ends[1], ends[0]);
}

static channel open_socket(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    return channel_of(ends[0], ends[1]);
}

static channel open_terminal(void)
{
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0) {
        print_message("there are no pseudo-terminals here\n");
        skip();
    }
    assert_int_equal(unlockpt(master), 0);
    return channel_of(open(ptsname(master), O_RDWR | O_NOCTTY), master);
}

static channel (*const channels[])(void) = {open_pipe, open_socket, open_terminal};

/* A terminal is stopped, as by Ctrl-S. The others are filled. */
static channel stalled(channel made)
{
    if (tcflow(made.near, TCOOFF) == 0)
        return made;
    assert_int_equal(fcntl(made.near, F_SETFL, O_NONBLOCK), 0);
    while (write(made.near, "........", 8) > 0)
        ;
    assert_int_equal(fcntl(made.near, F_SETFL, 0), 0);
    return made;
}

/* Adds what has arrived to the text, and says whether it now holds the part. */
static bool has_read(int fd, char *text, const char *part)
{
    size_t len = strlen(text);
    for (ssize_t got; (got = read(fd, text + len, TEXT_MAX - 1 - len)) > 0;)
        len += (size_t)got;
    return strstr(text, part) != NULL;
}

/* A server in a child process */

static struct {
    unsigned workers;
    int stderr_fd;
    const char *path;
    void (*before_runtime)(void), (*before_start)(void), (*after_start)(void);
} plan;

static size_t log_and_echo(lull_conn *conn, const void *data, size_t len)
{
    log_always(&here.runtime->log, LULL_LOG_WARN, "a request came");
    return echo_on_data(conn, data, len);
}

static int serve(void *arg)
{
    (void)arg;
    const int announce = fcntl(STDOUT_FILENO, F_DUPFD, STDERR_FILENO + 1);
    lull_config config;
    lull_runtime *runtime = NULL;
    lull_listener *listener = NULL;
    CHECK_EQUAL(lull_config_init(&config), 0);
    config.workers = plan.workers;
    config.quiet_period_ns = config.linger_ns = LULL_MS(1);
    config.log_level = LULL_LOG_INFO;
    if (plan.before_runtime)
        plan.before_runtime();
    if (lull_runtime_new(&runtime, &config) ||
        lull_listen(runtime, "127.0.0.1:0", &(lull_handler){.on_data = log_and_echo}, NULL,
                    &listener))
        return 2;
    if (plan.before_start)
        plan.before_start();
    CHECK_EQUAL(lull_handle_signals(runtime), 0);
    CHECK_EQUAL(lull_start(runtime), 0);
    if (plan.after_start)
        plan.after_start();
    dprintf(announce, "listening on %s\n", lull_listener_address(listener));
    const int status = lull_run(runtime);
    lull_runtime_free(runtime);
    return status;
}

/* Each client must get its echoes and nothing else, and SIGTERM must end the server cleanly. */
static void serve_clients_and_stop(void)
{
    child *server = child_fork(serve, NULL);
    int fds[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        fds[i] = client_connect(child_address(server));
        assert_true(echo_answers(fds[i]));
    }
    child_signal(server, SIGTERM);
    for (size_t i = 0; i < CLIENTS; i++) {
        assert_true(client_receives_eof(fds[i]));
        client_half_close(fds[i]);
    }
    assert_int_equal(child_wait(server), 0);
}

static void with_one_worker_and_four(void)
{
    for (plan.workers = 1; plan.workers <= 4; plan.workers += 3)
        serve_clients_and_stop();
    memset(&plan, 0, sizeof plan);
}

static void use_planned_stderr(void)
{
    CHECK_EQUAL(dup2(plan.stderr_fd, STDERR_FILENO), STDERR_FILENO);
}

TEST(a_stalled_stderr_holds_up_neither_a_worker_nor_the_exit)
{
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        const int fd = plan.stderr_fd = stalled(channels[i]()).near;
        const int flags = fcntl(fd, F_GETFL);
        plan.before_runtime = use_planned_stderr;
        with_one_worker_and_four();
        assert_int_equal(fcntl(fd, F_GETFL), flags);
    }
}

TEST(a_healthy_stderr_has_every_line_when_the_process_ends)
{
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        const channel made = channels[i]();
        char *text = guard_alloc(TEXT_MAX);
        plan.stderr_fd = made.near;
        plan.before_runtime = use_planned_stderr;
        with_one_worker_and_four();
        assert_int_equal(write(made.near, "ended", 5), 5);
        WAIT_UNTIL(has_read(made.far, text, "ended"));
        assert_int_equal(occurrences(text, "lull: warn: a request came"), 2 * CLIENTS);
        assert_int_equal(occurrences(text, "lull: info: stopped clean"), 2);
        assert_string_equal(strrchr(text, '\n'), "\nended");
    }
}

static void close_standard_fds(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
}

static void print_to_standard_fds(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        CHECK_EQUAL(write(fd, "the program's own output", 24), 24);
}

TEST(closed_descriptors_put_no_line_in_a_clients_stream)
{
    plan.before_start = close_standard_fds;
    plan.after_start = print_to_standard_fds;
    with_one_worker_and_four();
    plan.after_start = close_standard_fds;
    with_one_worker_and_four();
}

/* Over all three, as daemon() does. */
static void redirect_with_dup2(void)
{
    const int file = open(plan.path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        CHECK_EQUAL(dup2(file, fd), fd);
}

static void redirect_with_freopen(void)
{
    CHECK(freopen(plan.path, "a", stderr) != NULL);
}

static void redirect_with_close_and_open(void)
{
    close(STDERR_FILENO);
    CHECK_EQUAL(open(plan.path, O_WRONLY | O_APPEND | O_CREAT, 0600), STDERR_FILENO);
}

TEST(a_redirection_gets_the_log_even_if_the_descriptors_were_closed_at_first)
{
    void (*const ways[])(void) = {redirect_with_dup2, redirect_with_freopen,
                                  redirect_with_close_and_open};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const char *path = plan.path = scratch_path("log");
        plan.before_runtime = close_standard_fds;
        plan.before_start = ways[i];
        with_one_worker_and_four();
        assert_int_equal(occurrences(scratch_read_text(path), "a request came"), 2 * CLIENTS);
        assert_int_equal(occurrences(scratch_read_text(path), "stopped clean"), 2);
    }
}

/* A log alone */

static struct log *log_new(void)
{
    static struct log log;
    log_init(&log, &(lull_config){.log_level = LULL_LOG_INFO}, now_ns);
    return &log;
}

static int log_once_to_planned_stderr(void *flags)
{
    CHECK_EQUAL(dup3(plan.stderr_fd, STDERR_FILENO, *(int *)flags), STDERR_FILENO);
    struct log *log = log_new();
    log_always(log, LULL_LOG_INFO, "astray");
    return (int)log->suppressed;
}

static void expect_line_dropped(int fd, int flags)
{
    plan.stderr_fd = fd;
    assert_int_equal(child_wait(child_fork(log_once_to_planned_stderr, &flags)), 1);
}

/* A connected TCP socket, and its peer. */
static channel open_tcp(void)
{
    const peer *listener = peer_listen();
    const int near = client_connect(listener->address);
    return (channel){near, peer_accept(listener)};
}

TEST(the_programs_own_descriptors_get_no_line_for_having_the_number)
{
    const int file = guard_fd(memfd_create("data", 0));
    expect_line_dropped(file, O_CLOEXEC);
    assert_int_equal(lseek(file, 0, SEEK_END), 0);
    expect_line_dropped(open_socket().near, O_CLOEXEC);
    expect_line_dropped(open_tcp().near, 0);
    expect_line_dropped(open_pipe().far, 0);
    expect_line_dropped(guard_fd(eventfd(0, 0)), 0);
}

static void log_in_echo_with(const char *redirections, channel tcp)
{
    assert_int_equal(fcntl(tcp.near, F_SETFD, 0), 0);
    const char *command = scratch_text("exec \"$0\" 127.0.0.1:0 2>&%d %s", tcp.near, redirections);
    child *echo = child_spawn(STRINGS("bash", "-c", command, build_path("examples/echo")),
                              STRINGS("LULL_LOG=debug", "LULL_QUIET_PERIOD=1ms"));
    child_address(echo);
    child_stop(echo);
    client_half_close(tcp.near);
}

TEST(an_inherited_network_socket_gets_the_log_unless_it_is_a_client_from_inetd)
{
    const channel collector = open_tcp(), client = open_tcp();
    log_in_echo_with("", collector);
    assert_true(client_receives(collector.far, "lull: "));
    log_in_echo_with("0<&2", client);
    assert_true(client_receives_eof(client.far));
}

typedef struct {
    channel made;
    bool has_spare_fds;
    char *text;
} flood;

static int flood_and_count(void *arg)
{
    const flood *f = arg;
    const int saved = dup(STDERR_FILENO);
    struct log *log = log_new();
    struct rlimit limit;
    unsigned lines = 0;
    getrlimit(RLIMIT_NOFILE, &limit);
    dup2(f->made.near, STDERR_FILENO);
    if (!f->has_spare_fds)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){STDERR_FILENO + 1, limit.rlim_max});
    for (; log->suppressed < 10; lines++)
        log_always(log, LULL_LOG_INFO, "%300s", FLOOD_END);
    setrlimit(RLIMIT_NOFILE, &limit);

    /* A terminal's reader is woken, and makes room, in the background. */
    do {
        has_read(f->made.far, f->text, "");
        log_always(log, LULL_LOG_INFO, FLOOD_END);
        lines++;
    } while (log->suppressed);
    log_always(log, LULL_LOG_INFO, "last");
    dup2(saved, STDERR_FILENO);
    CHECK(EVENTUALLY(has_read(f->made.far, f->text, "\nlull: info: last")));

    unsigned long counted = 0;
    static const char count[] = "\nlull: warn: log lines suppressed: ";
    for (const char *at = f->text; (at = strstr(at, count));)
        counted += strtoul(at += strlen(count), NULL, 10);
    CHECK(counted >= 10);
    /* A terminal may take all of a line but its newline, and then that is counted too. */
    const unsigned long known = counted + occurrences(f->text, FLOOD_END);
    CHECK(known == lines || (known > lines && isatty(f->made.near)));
    return 0;
}

TEST(each_line_arrives_whole_or_is_counted_with_or_without_a_spare_descriptor)
{
    for (size_t i = 0; i < 2 * COUNT_OF(channels); i++) {
        flood f = {channels[i / 2](), i % 2, guard_alloc(TEXT_MAX)};
        assert_int_equal(child_wait(child_fork(flood_and_count, &f)), 0);
    }
}

static int log_last_line(void *arg)
{
    (void)arg;
    use_planned_stderr();
    struct log *log = log_new();
    log_always(log, LULL_LOG_INFO, "dropped");
    log_allow_waiting(log, GUARD_NEVER_NS);
    dprintf(STDOUT_FILENO, "listening on nothing\n");
    log_always(log, LULL_LOG_INFO, "summary");
    return 0;
}

TEST(the_last_lines_wait_for_a_slow_reader)
{
    const channel made = stalled(open_pipe());
    char *text = guard_alloc(TEXT_MAX);
    plan.stderr_fd = made.near;
    child *process = child_fork(log_last_line, NULL);
    child_address(process);
    sleep_ns(LULL_MS(20));
    WAIT_UNTIL(
        has_read(made.far, text, "lull: warn: log lines suppressed: 1\nlull: info: summary"));
    assert_int_equal(child_wait(process), 0);
}

static int log_past_the_file_size_limit(void *arg)
{
    (void)arg;
    struct rlimit limit;
    struct log *log = log_new();
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, limit.rlim_max});
    log_always(log, LULL_LOG_INFO, "too much");
    setrlimit(RLIMIT_FSIZE, &limit);
    return (int)log->suppressed;
}

TEST(a_file_at_its_size_limit_raises_no_sigxfsz)
{
    assert_int_equal(child_wait(child_fork(log_past_the_file_size_limit, NULL)), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_stalled_stderr_holds_up_neither_a_worker_nor_the_exit),
        GUARDED(a_healthy_stderr_has_every_line_when_the_process_ends),
        GUARDED(closed_descriptors_put_no_line_in_a_clients_stream),
        GUARDED(a_redirection_gets_the_log_even_if_the_descriptors_were_closed_at_first),
        GUARDED(the_programs_own_descriptors_get_no_line_for_having_the_number),
        GUARDED(an_inherited_network_socket_gets_the_log_unless_it_is_a_client_from_inetd),
        GUARDED(each_line_arrives_whole_or_is_counted_with_or_without_a_spare_descriptor),
        GUARDED(the_last_lines_wait_for_a_slow_reader),
        GUARDED(a_file_at_its_size_limit_raises_no_sigxfsz),
    };
    return RUN_SUITE(tests);
}
