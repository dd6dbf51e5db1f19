/* In a container: as PID 1, which gets no signal that it has no handler for, and under limits. */
#include "tests/support/suite.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define UNSHARE "unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"

static void skip_without_namespaces(void)
{
    if (child_wait(child_spawn(STRINGS(UNSHARE, "true"), NULL)) == 0)
        return;
    print_message("unshare is not permitted here\n");
    skip();
}

static pid_t only_child_of(pid_t parent)
{
    char line[32] = "";
    FILE *list = fopen(scratch_text("/proc/%d/task/%d/children", (int)parent, (int)parent), "re");
    if (!list)
        skip();
    const bool found = fgets(line, sizeof line, list) != NULL;
    assert_int_equal(fclose(list), 0);
    assert_true(found);
    return (pid_t)strtol(line, NULL, 10);
}

/* Returns `unshare`, which passes on the exit status, and a client that is owed `len` bytes. */
static child *stop_as_pid_1(const char *timeout, size_t len, int *fd)
{
    skip_without_namespaces();
    child *outer = child_spawn(STRINGS(UNSHARE, build_path("examples/echo"), "127.0.0.1:0"),
                               STRINGS(timeout, "LULL_SEND_HIGH=32M", "LULL_LINGER=10s"));
    *fd = client_connect_small(child_address(outer));
    assert_int_equal(client_send_pattern(*fd, 0, len), 0);
    WAIT_UNTIL(client_is_acknowledged(*fd));
    assert_int_equal(kill(only_child_of(outer->pid), SIGTERM), 0);
    child_await_stderr(outer, "stopping on SIGTERM");
    return outer;
}

TEST(pid_1_drains_on_sigterm_and_exits_with_0)
{
    int fd;
    child *outer = stop_as_pid_1("LULL_SHUTDOWN_TIMEOUT=60s", MIB(1), &fd);
    assert_true(client_receives_pattern(fd, 0, MIB(1)));
    assert_true(client_receives_eof(fd));
    client_half_close(fd);
    assert_int_equal(child_wait(outer), 0);
}

TEST(pid_1_exits_with_1_if_it_had_to_cut)
{
    int fd;
    assert_int_equal(child_wait(stop_as_pid_1("LULL_SHUTDOWN_TIMEOUT=200ms", MIB(1), &fd)), 1);
}

/* Its own mount namespace shows it these files, at the top of every hierarchy. */
static const char under_limits[] = "tops=$(findmnt -rn -t cgroup,cgroup2 -o TARGET) || exit 77\n"
                                   "for top in $tops; do\n"
                                   "    mount -t tmpfs none $top && cd $top || exit 77\n"
                                   "    echo 67108864 | tee memory.max >memory.limit_in_bytes\n"
                                   "    echo 50000 100000 >cpu.max\n"
                                   "    echo 50000 >cpu.cfs_quota_us\n"
                                   "    echo 100000 >cpu.cfs_period_us\n"
                                   "done\n"
                                   "exec \"$0\" 127.0.0.1:0";

TEST(the_defaults_follow_the_limits_of_the_cgroup)
{
    skip_without_namespaces();
    if (child_wait(child_spawn(STRINGS(UNSHARE, "sh", "-c", under_limits, "true"), NULL)) == 77)
        skip();
    child *outer =
        child_spawn(STRINGS(UNSHARE, "sh", "-c", under_limits, build_path("examples/echo")),
                    STRINGS("LULL_LOG=debug", "LULL_WORKERS=", "LULL_SPIN="));
    assert_true(echo_answers(client_connect(child_address(outer))));
    assert_holds(child_stderr(outer), " LULL_WORKERS=1 ");
    assert_holds(child_stderr(outer), " LULL_MEMORY_LIMIT=32MiB ");
    assert_holds(child_stderr(outer), " LULL_RECV_BUFFER_SIZE=32KiB ");
    assert_holds(child_stderr(outer), "workers do not spin");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(pid_1_drains_on_sigterm_and_exits_with_0),
        GUARDED(pid_1_exits_with_1_if_it_had_to_cut),
        GUARDED(the_defaults_follow_the_limits_of_the_cgroup),
    };
    return RUN_SUITE(tests);
}
