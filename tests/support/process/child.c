#include "tests/support/process/child.h"

#include "tests/support/check.h"
#include "tests/support/guard.h"
#include "tests/support/process/process.h"
#include "tests/support/scratch.h"
#include "tests/support/wait.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ARGS = 32, CHECK_FAILED = 99, EXEC_FAILED = 127 };

static const char *path_below(const char *variable, const char *relative)
{
    const char *directory = getenv(variable);
    if (!directory)
        fail_msg("%s is not set; run the tests with make test", variable);
    return scratch_text("%s/%s", directory ? directory : "", relative);
}

const char *build_path(const char *relative)
{
    return path_below("BUILD_DIR", relative);
}

const char *source_path(const char *relative)
{
    return path_below("SOURCE_DIR", relative);
}

static void kill_if_running(void *arg)
{
    const child *process = arg;
    if (process->pid > 0) {
        kill(process->pid, SIGKILL);
        waitpid(process->pid, NULL, 0);
    }
}

/* Returns in both processes; the child sees a pid of 0. */
static child *fork_captured(void)
{
    child *process = guard_alloc(sizeof *process);
    process->out_fd = guard_fd(memfd_create("stdout", MFD_CLOEXEC));
    process->err_fd = guard_fd(memfd_create("stderr", MFD_CLOEXEC));
    guard_defer(kill_if_running, process);
    (void)fflush(NULL);
    process->pid = fork();
    assert_true(process->pid >= 0);
    if (process->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(process->out_fd, STDOUT_FILENO);
        dup2(process->err_fd, STDERR_FILENO);
    }
    return process;
}

/* A copy of the list that exec may take, which wants strings that are not const. */
static char **writable_copy(const char *const *strings)
{
    char **copy = guard_alloc(MOST_ARGS * sizeof *copy);
    for (size_t i = 0; strings && strings[i]; i++) {
        assert_true(i + 1 < MOST_ARGS);
        copy[i] = scratch_text("%s", strings[i]);
    }
    return copy;
}

child *child_spawn(const char *const *argv, const char *const *env)
{
    char **arguments = writable_copy(argv);
    char **settings = writable_copy(env);
    child *process = fork_captured();
    if (process->pid == 0) {
        for (; *settings; settings++)
            putenv(*settings);
        execvp(arguments[0], arguments);
        perror(arguments[0]);
        _exit(EXEC_FAILED);
    }
    return process;
}

child *child_spawn_example(const char *name, const char *const *args, const char *const *env)
{
    const char *argv[MOST_ARGS] = {build_path(scratch_text("examples/%s", name)), "127.0.0.1:0"};
    for (size_t i = 0; args && args[i]; i++) {
        assert_true(i + 3 < MOST_ARGS);
        argv[i + 2] = args[i];
    }
    return child_spawn(argv, env);
}

void child_default_signals(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        (void)signal(fatal[i], SIG_DFL);
}

child *child_fork(int (*body)(void *arg), void *arg)
{
    child *process = fork_captured();
    if (process->pid == 0) {
        child_default_signals();
        int status = body(arg);
        exit(check_take_failures() ? CHECK_FAILED : status);
    }
    return process;
}

static size_t file_size(int fd)
{
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    return (size_t)status.st_size;
}

static char *contents(int fd)
{
    size_t size = file_size(fd);
    char *text = guard_alloc(size + 1);
    assert_int_equal(pread(fd, text, size, 0), size);
    return text;
}

const char *child_stdout(const child *process)
{
    return contents(process->out_fd);
}

const char *child_stderr(const child *process)
{
    return contents(process->err_fd);
}

/* Waits for the text, on a line that is complete, and returns the rest of that line. */
static const char *await_text(const child *process, int fd, const char *text)
{
    size_t seen = 0;
    while (EVENTUALLY(file_size(fd) > seen)) {
        seen = file_size(fd);
        char *found = strstr(contents(fd), text);
        char *end = found ? strchr(found + strlen(text), '\n') : NULL;
        if (end) {
            *end = '\0';
            return found + strlen(text);
        }
    }
    fail_msg("the child never wrote \"%s\"; its standard error:\n%s", text, child_stderr(process));
    return "";
}

const char *child_address(const child *process)
{
    return await_text(process, process->out_fd, "listening on ");
}

void child_await_stderr(const child *process, const char *text)
{
    await_text(process, process->err_fd, text);
}

void child_signal(const child *process, int number)
{
    assert_true(process->pid > 0);
    assert_int_equal(kill(process->pid, number), 0);
}

int child_wait(child *process)
{
    int status = 0;
    assert_true(process->pid > 0);
    if (!EVENTUALLY(waitpid(process->pid, &status, WNOHANG) == process->pid))
        fail_msg("the child did not end; its standard error:\n%s", child_stderr(process));
    process->pid = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) == CHECK_FAILED)
        print_error("%s", child_stderr(process));
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

child *spawn_unprivileged(const char *const *argv)
{
    const char *command[16] = {"setpriv", "--bounding-set=-all", "--inh-caps=-all"};

    if (geteuid() != 0)
        return child_spawn(argv, NULL);
    for (size_t i = 3; *argv; i++) {
        assert_true(i + 1 < COUNT_OF(command));
        command[i] = *argv++;
    }
    return child_spawn(command, NULL);
}

const char *expect_exit(child *process, int status)
{
    const int actual = child_wait(process);

    if (actual != status)
        fail_msg("status %d: %s%s", actual, child_stdout(process), child_stderr(process));
    return child_stdout(process);
}

void child_stop(child *process)
{
    child_signal(process, SIGTERM);
    expect_exit(process, 0);
}

void child_await_suspension(const child *process)
{
    siginfo_t info;
    assert_int_equal(waitid(P_PID, (id_t)process->pid, &info, WSTOPPED | WEXITED | WNOWAIT), 0);
    assert_int_equal(info.si_code, CLD_STOPPED);
}

void child_suspend(const child *process)
{
    child_signal(process, SIGSTOP);
    child_await_suspension(process);
}

uint64_t child_reported(const child *process, const char *name)
{
    const char *log = child_stderr(process), *key = scratch_text(" %s=", name);
    const char *summary = strstr(log, "stopped ");
    const char *field = summary ? strstr(summary, key) : NULL;
    if (!field)
        fail_msg("no summary has %s: %s", name, log);
    return field ? strtoull(field + strlen(key), NULL, 10) : 0;
}

unsigned child_fd_count(const child *process)
{
    return process_count_entries(scratch_text("/proc/%d/fd", process->pid));
}
