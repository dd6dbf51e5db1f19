/* The lull-stop script. Each target is a child that is reaped only afterwards, so it ends as a
 * zombie. */
#include "tests/support/process/kv.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { STOPPED, KILLED, USAGE, NOT_RUNNING, NOT_PERMITTED };

#define SCRIPT source_path("shutdown/service/lull-stop")

/* Runs until the signals end it. The name would mislead a careless reader of /proc. */
static int idle(void *ignore_sigterm)
{
    if (ignore_sigterm)
        signal(SIGTERM, SIG_IGN);
    prctl(PR_SET_NAME, "a) Z 1\n(b");
    dprintf(STDERR_FILENO, "ready\n");
    sleep(GUARD_LIMIT_S);
    return 1;
}

static child *start(int (*body)(void *arg), void *arg)
{
    child *target = child_fork(body, arg);

    child_await_stderr(target, "ready");
    return target;
}

static child *start_stubborn(void)
{
    static bool yes = true;

    return start(idle, &yes);
}

static const char *pid_of(const child *target)
{
    return scratch_text("%d", (int)target->pid);
}

static void expect_status(child *script, int status, const char *message)
{
    expect_exit(script, status);
    assert_holds(child_stderr(script), message);
}

/* timeout may be NULL. */
static void stop(const char *target, const char *timeout, int status, const char *message)
{
    expect_status(child_spawn(STRINGS(SCRIPT, target, timeout), NULL), status, message);
}

/* A fatal signal that was sent earlier would decide the status. */
static void expect_unharmed(child *target)
{
    child_signal(target, SIGUSR1);
    assert_int_equal(child_wait(target), -SIGUSR1);
}

TEST(it_returns_once_the_service_has_saved)
{
    const char *path = scratch_path("snapshot");
    child *kv = kv_spawn(path);

    kv_ask(kv_connect(kv), "INCR n\n", ":1\r\n");
    stop(pid_of(kv), NULL, STOPPED, "");
    assert_holds(child_stderr(kv), "stopped clean");
    child *next = kv_spawn(path);
    kv_ask(kv_connect(next), "INCR n\n", ":2\r\n");
    child_stop(next);
    assert_int_equal(child_wait(kv), 0);
}

TEST(it_kills_no_sooner_than_the_timeout)
{
    static const struct {
        const char *text;
        unsigned ms;
    } timeouts[] = {{"0", 0},       {"1", 1000},      {"200ms", 200},  {".2", 200},
                    {"0.25s", 250}, {" 0.2 S ", 200}, {"0.005m", 300}, {"0190 ms", 190}};

    for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
        child *target = start_stubborn();
        const uint64_t began_ns = now_ns();

        stop(pid_of(target), timeouts[i].text, KILLED, "was killed");
        assert_true(now_ns() - began_ns >= LULL_MS(timeouts[i].ms));
        assert_int_equal(child_wait(target), -SIGKILL);
    }
}

TEST(a_suspended_process_gets_its_chance)
{
    child *kv = kv_spawn(NULL);

    child_address(kv);
    child_suspend(kv);
    stop(pid_of(kv), NULL, STOPPED, "");
    assert_int_equal(child_wait(kv), 0);
}

TEST(a_zombie_is_not_running)
{
    child *target = start(idle, NULL);
    siginfo_t info;

    child_signal(target, SIGKILL);
    assert_int_equal(waitid(P_PID, (id_t)target->pid, &info, WEXITED | WNOWAIT), 0);
    stop(pid_of(target), NULL, NOT_RUNNING, "not running");
    stop("4194304", NULL, NOT_RUNNING, "not running"); /* one above the highest that Linux gives */
    stop(scratch_path("missing.pid"), NULL, NOT_RUNNING, "no pid file");
}

static void *idle_after_the_first_thread(void *arg)
{
    /* The link goes with the first thread. ThreadSanitizer cannot join that one. */
    CHECK(EVENTUALLY(access("/proc/self/exe", F_OK) < 0));
    _exit(idle(arg));
}

static int outlive_the_first_thread(void *arg)
{
    pthread_t second;

    pthread_create(&second, NULL, idle_after_the_first_thread, arg);
    pthread_exit(NULL);
}

TEST(a_process_whose_first_thread_has_ended_is_running)
{
    child *target = start(outlive_the_first_thread, NULL);

    stop(pid_of(target), NULL, STOPPED, "");
    assert_int_equal(child_wait(target), -SIGTERM);
}

static const char *write_pidfile(const char *before, const child *target, const char *after)
{
    const char *path = scratch_path("my service.pid");
    const char *text = scratch_text("%s%s%s", before, pid_of(target), after);

    scratch_write(path, text, strlen(text));
    return path;
}

TEST(pid_files_are_read_as_they_get_written)
{
    static const char *const forms[][2] = {{"", ""},     {"", "\n"},
                                           {"", "\r\n"}, {"\n \t", " \n\n"},
                                           {"00", "\n"}, {"\xEF\xBB\xBF", "\r\n"}};

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        child *target = start(idle, NULL);

        stop(write_pidfile(forms[i][0], target, forms[i][1]), "10s", STOPPED, "");
        assert_int_equal(child_wait(target), -SIGTERM);
    }
}

TEST(a_pid_file_older_than_its_process_is_not_trusted)
{
    child *target = start(idle, NULL);
    const char *path = write_pidfile("", target, "\n");
    const struct timespec earlier = {.tv_sec = time(NULL) - 600};

    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){earlier, earlier}, 0), 0);
    stop(path, NULL, USAGE, "older than process");
    expect_unharmed(target);
}

TEST(bad_arguments_signal_nobody)
{
    static const char *const timeouts[] = {
        "soon", "-1", "1,5", "1.2.3", ".", "s", "1e3", "1 0", "5x", "*", "99999999999999999999"};
    child *target = start(idle, NULL);
    const char *pid = pid_of(target), *empty = scratch_path("empty");

    for (size_t i = 0; i < COUNT_OF(timeouts); i++)
        stop(pid, timeouts[i], USAGE, "is not a time");
    stop("", NULL, USAGE, "neither");
    stop(scratch_text("%sx", pid), NULL, USAGE, "neither");
    stop(scratch_text("-%s", pid), NULL, USAGE, "neither");
    stop(scratch_text("%s %s", pid, pid), NULL, USAGE, "neither");
    stop(scratch_text("%lld", (1LL << 32) + target->pid), NULL, USAGE, "neither");
    stop(write_pidfile("-", target, "\n"), NULL, USAGE, "one process id");
    stop(write_pidfile("", target, scratch_text("\n%s\n", pid)), NULL, USAGE, "one process id");
    scratch_write(empty, "", 0);
    stop(empty, NULL, USAGE, "one process id");
    stop(scratch_path("."), NULL, USAGE, "not a regular file");
    stop(NULL, NULL, USAGE, "usage:");
    expect_status(child_spawn(STRINGS(SCRIPT, pid, "1", "s"), NULL), USAGE, "usage:");
    /* In a session of its own, since a signal to 0 would reach the whole process group. */
    expect_status(child_spawn(STRINGS("setsid", "-w", SCRIPT, "00"), NULL), USAGE, "neither");

    child *help = child_spawn(STRINGS(SCRIPT, pid, "--help"), NULL);
    assert_int_equal(child_wait(help), 0);
    assert_holds(child_stdout(help), "Exit status");
    expect_unharmed(target);
}

static int idle_as_nobody(void *arg)
{
    return setuid(65534) == 0 ? idle(arg) : 1;
}

TEST(missing_permission_has_its_own_status)
{
    const bool root = geteuid() == 0;
    child *target = start(root ? idle_as_nobody : idle, NULL);
    const char *path = write_pidfile("", target, "\n");

    assert_int_equal(chmod(path, 0), 0);
    expect_status(spawn_unprivileged(STRINGS(SCRIPT, path)), NOT_PERMITTED, "cannot read");
    if (root) /* nobody else can make another user's process */
        expect_status(spawn_unprivileged(STRINGS(SCRIPT, pid_of(target))), NOT_PERMITTED,
                      "may not signal");
    expect_unharmed(target);
}

/* In a pid namespace of its own, the next process id can be chosen. The script is suspended while
 * its target is replaced, so it never sees the id unused. */
static const char reuse_scenario[] =
    "mkfifo \"$1\"; exec 3<>\"$1\"\n"
    "(trap 'echo >&3' TERM; echo >&3; while :; do sleep 0.05; done) & old=$!\n"
    "read -r _ <&3\n"
    "setsid \"$0\" $old 2s & script=$!\n"
    "read -r _ <&3\n"
    "kill -STOP -$script; kill -KILL $old; wait $old; sleep 0.05\n"
    "echo $((old - 1)) >/proc/sys/kernel/ns_last_pid\n"
    "sleep 60 & new=$!\n"
    "[ $new = $old ] || exit 77\n"
    "kill -CONT -$script; wait $script; echo \"script $?\"\n"
    "kill -USR1 $new; wait $new; echo \"new $(kill -l $?)\"\n";

#define IN_PID_NAMESPACE "unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"

TEST(a_reused_id_is_left_alone)
{
    static const char probe_script[] = "echo 9 >/proc/sys/kernel/ns_last_pid";

    if (child_wait(child_spawn(STRINGS(IN_PID_NAMESPACE, "sh", "-c", probe_script), NULL)) != 0)
        skip();
    child *scenario = child_spawn(
        STRINGS(IN_PID_NAMESPACE, "sh", "-c", reuse_scenario, SCRIPT, scratch_path("fifo")), NULL);
    expect_status(scenario, 0, "");
    assert_string_equal(child_stdout(scenario), "script 0\nnew USR1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(it_returns_once_the_service_has_saved),
        GUARDED(it_kills_no_sooner_than_the_timeout),
        GUARDED(a_suspended_process_gets_its_chance),
        GUARDED(a_zombie_is_not_running),
        GUARDED(a_process_whose_first_thread_has_ended_is_running),
        GUARDED(pid_files_are_read_as_they_get_written),
        GUARDED(a_pid_file_older_than_its_process_is_not_trusted),
        GUARDED(bad_arguments_signal_nobody),
        GUARDED(missing_permission_has_its_own_status),
        GUARDED(a_reused_id_is_left_alone),
    };
    return RUN_SUITE(tests);
}
