/* Child processes. One that still runs when the test ends is killed. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;          /* 0 once it has been waited for */
    int out_fd, err_fd; /* files in memory, so a child never blocks on its output */
} child;

/* A list of arguments or of NAME=value settings. */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The path of a file below BUILD_DIR or SOURCE_DIR. */
const char *build_path(const char *relative);
const char *source_path(const char *relative);

/* Runs argv[0], looked up in PATH, with env (which may be NULL) on top of this environment. */
child *child_spawn(const char *const *argv, const char *const *env);

/* As child_spawn(), but permissions bind the child even if the test runs as root. */
child *spawn_unprivileged(const char *const *argv);

/* Runs BUILD_DIR/examples/NAME 127.0.0.1:0, followed by args (which may be NULL). */
child *child_spawn_example(const char *name, const char *const *args, const char *const *env);

/* Runs exit(body(arg)) in a fork, so call it while the test has no other thread. The body uses
 * CHECK(), not cmocka; a failed check makes the exit status 99. */
child *child_fork(int (*body)(void *arg), void *arg);

/* For a fork, in which cmocka's handlers would carry on with the suite after a crash. */
void child_default_signals(void);

/* Waits for the line "listening on HOST:PORT" on its standard output, and returns the address. */
const char *child_address(const child *process);

/* All that it has written so far. The text lasts until the test ends. */
const char *child_stdout(const child *process);
const char *child_stderr(const child *process);

/* Waits until its standard error holds the text. */
void child_await_stderr(const child *process, const char *text);

void child_signal(const child *process, int number);

/* Each waits until a SIGSTOP has taken effect. The first sends it. */
void child_suspend(const child *process);
void child_await_suspension(const child *process);

unsigned child_fd_count(const child *process);

/* Waits for its end, and returns its exit status, or minus the signal that killed it. */
int child_wait(child *process);

/* Asserts that it ends with this status, and returns what it printed. */
const char *expect_exit(child *process, int status);

/* Asserts that SIGTERM ends it with status 0, which also shows that no sanitizer spoke up. */
void child_stop(child *process);

/* A count, such as "accepted", from the summary that its runtime logged at the end. */
uint64_t child_reported(const child *process, const char *name);

#endif
