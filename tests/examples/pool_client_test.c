/* The pool example. */
#include "tests/support/process/example.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

enum { POOL_SIZE = 4, WINDOW = 64 };

static child *spawn_pool(const char *address, const char *count, const char *line)
{
    return child_spawn(STRINGS(build_path("examples/pool"), address, count, line),
                       STRINGS("LULL_WORKERS=2", "LULL_QUIET_PERIOD=1ms", "LULL_LINGER=1ms",
                               "LULL_SHUTDOWN_TIMEOUT=1000s"));
}

static size_t count_lines(const char *text)
{
    size_t lines = 0;

    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

TEST(every_request_is_answered)
{
    child *kv = example_spawn("kv", NULL);
    child *pool = spawn_pool(child_address(kv), "1000", "INCR hits");
    const char *replies = expect_exit(pool, 0);

    assert_int_equal(count_lines(replies), 1000);
    assert_holds(replies, ":1000\n");
    assert_holds(child_stderr(pool), "1000 asked, 1000 answered");
    child_stop(kv);
}

/* Returns once the pool has filled its window, in equal shares. */
static child *start_unanswered(int fds[POOL_SIZE])
{
    const peer *server = peer_listen();
    child *pool = spawn_pool(server->address, "1000000", "?");

    for (int i = 0; i < POOL_SIZE; i++) {
        fds[i] = peer_accept(server);
        for (int request = 0; request < WINDOW / POOL_SIZE; request++)
            assert_true(client_receives(fds[i], "?\n"));
    }
    return pool;
}

TEST(sigterm_waits_for_replies_that_outlast_the_linger_and_asks_no_more)
{
    int fds[POOL_SIZE];
    child *pool = start_unanswered(fds);

    child_signal(pool, SIGTERM);
    child_await_stderr(pool, "16 holds");
    for (int i = 0; i < POOL_SIZE; i++)
        for (int reply = 0; reply < WINDOW / POOL_SIZE; reply++)
            assert_int_equal(client_send_text(fds[i], "!\n"), 0);
    for (int i = 0; i < POOL_SIZE; i++)
        assert_true(client_receives_eof(fds[i]));
    assert_int_equal(count_lines(expect_exit(pool, 0)), WINDOW);
    assert_holds(child_stderr(pool), "64 asked, 64 answered");
}

TEST(a_server_that_closes_without_answering_is_a_failure_at_once)
{
    int fds[POOL_SIZE];
    child *pool = start_unanswered(fds);

    for (int i = 0; i < POOL_SIZE; i++)
        client_half_close(fds[i]);
    assert_string_equal(expect_exit(pool, 1), "");
    assert_holds(child_stderr(pool), "the server closed a connection");
    assert_holds(child_stderr(pool), "64 asked, 0 answered");
}

TEST(it_asks_no_more_once_it_cannot_print_the_replies)
{
    child *kv = example_spawn("kv", NULL);
    child *pool = child_spawn(STRINGS("sh", "-c", "exec \"$0\" $1 100000 PING >/dev/full",
                                      build_path("examples/pool"), child_address(kv)),
                              NULL);

    expect_exit(pool, 1);
    assert_holds(child_stderr(pool), "cannot write the replies");
    assert_null(strstr(child_stderr(pool), "100000 asked"));
    child_stop(kv);
}

TEST(sigterm_ends_it_though_nobody_reads_its_output)
{
    const char *fifo = scratch_path("fifo");
    assert_int_equal(mkfifo(fifo, 0600), 0);
    struct pollfd output = {guard_fd(open(fifo, O_RDWR | O_CLOEXEC)), POLLOUT, 0};
    child *kv = example_spawn("kv", NULL);
    child *pool = child_spawn(STRINGS("sh", "-c", "exec \"$0\" $1 100000 \"$2\" >\"$3\"",
                                      build_path("examples/pool"), child_address(kv),
                                      "no-such-command", fifo),
                              STRINGS("LULL_SHUTDOWN_TIMEOUT=100ms"));

    WAIT_UNTIL(poll(&output, 1, 0) == 0);
    child_await_stderr(pool, "has been blocked");
    child_signal(pool, SIGTERM);
    assert_int_equal(child_wait(pool), -SIGALRM);
    child_stop(kv);
}

TEST(a_bad_start_names_its_cause)
{
    const char *pool = build_path("examples/pool"), *refusing = peer_refusing()->address;
    const bad_start cases[] = {
        {STRINGS(pool), 2, "usage:"},
        {STRINGS(pool, refusing, "-1", "?"), 2, "usage:"},
        {STRINGS(pool, refusing, "10k", "?"), 2, "usage:"},
        {STRINGS(pool, refusing, "1", "two\nlines"), 2, "usage:"},
        {STRINGS(pool, "127.0.0.1:99999", "1", "?"), 1, "99999"},
        {STRINGS(pool, refusing, "1000", "?"), 1, "refused"},
    };

    expect_bad_starts(cases, COUNT_OF(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(every_request_is_answered),
        GUARDED(sigterm_waits_for_replies_that_outlast_the_linger_and_asks_no_more),
        GUARDED(a_server_that_closes_without_answering_is_a_failure_at_once),
        GUARDED(it_asks_no_more_once_it_cannot_print_the_replies),
        GUARDED(sigterm_ends_it_though_nobody_reads_its_output),
        GUARDED(a_bad_start_names_its_cause),
    };

    return RUN_SUITE(tests);
}
