/* Child processes. One that still runs when the test ends is killed. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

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

/* Waits for its end, and returns its exit status, or minus the signal that killed it. */
int child_wait(child *process);

#endif
