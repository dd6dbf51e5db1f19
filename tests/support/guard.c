#include "tests/support/guard.h"

#include "tests/support/check.h"
#include "tests/support/process/process.h"
#include "tests/support/wait.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct deferred {
    struct deferred *next;
    void (*fn)(void *arg);
    void *arg;
} deferred;

static deferred *cleanups, *allocations;
static unsigned fds_before, threads_before;
static char timeout_message[256];
static size_t timeout_message_len;

static void push(deferred **stack, void (*fn)(void *arg), void *arg)
{
    deferred *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (deferred){*stack, fn, arg};
    *stack = entry;
}

static void unwind(deferred **stack)
{
    while (*stack) {
        deferred entry = **stack;
        free(*stack);
        *stack = entry.next;
        entry.fn(entry.arg);
    }
}

void guard_defer(void (*fn)(void *arg), void *arg)
{
    push(&cleanups, fn, arg);
}

void *guard_alloc(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    push(&allocations, free, memory);
    return memory;
}

static void close_fd(void *arg)
{
    close(*(const int *)arg);
}

int guard_fd(int fd)
{
    assert_true(fd >= 0);
    int *kept = guard_alloc(sizeof *kept);
    *kept = fd;
    guard_defer(close_fd, kept);
    return fd;
}

static void unset(void *name)
{
    unsetenv(name);
}

void guard_setenv(const char *name, const char *value)
{
    const size_t size = strlen(name) + 1;
    push(&allocations, unset, memcpy(guard_alloc(size), name, size));
    assert_int_equal(setenv(name, value, 1), 0);
}

uint64_t number_in_environment(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return otherwise;
    if (text[strspn(text, "0123456789")])
        fail_msg("%s is \"%s\", but must be a whole number", name, text);
    return strtoull(text, NULL, 10);
}

static void on_timeout(int number)
{
    (void)number;
    _exit(write(STDERR_FILENO, timeout_message, timeout_message_len) < 0 ? 2 : 1);
}

static void *do_nothing(void *arg)
{
    return arg;
}

int guard_setup(void **state)
{
    /* ThreadSanitizer starts a lasting thread of its own along with the program's first. */
    static bool has_had_a_thread;
    if (!has_had_a_thread) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
            return -1;
        has_had_a_thread = true;
    }
    fds_before = process_fd_count();
    threads_before = process_thread_count();

    timeout_message_len = (size_t)snprintf(timeout_message, sizeof timeout_message,
                                           "%.200s ran past its time limit\n", (char *)*state);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timeout}, NULL);
    alarm(GUARD_LIMIT_S);
    return 0;
}

int guard_teardown(void **state)
{
    (void)state;
    unwind(&cleanups);
    unwind(&allocations);

    bool passed = check_take_failures() == 0;
    if (process_fd_count() != fds_before) {
        print_error("%u descriptors are open; there were %u\n", process_fd_count(), fds_before);
        passed = false;
    }
    /* The kernel's own io_uring threads end a little after their ring. */
    if (!EVENTUALLY(process_thread_count() <= threads_before)) {
        print_error("%u threads run; there were %u\n", process_thread_count(), threads_before);
        passed = false;
    }
    alarm(0);
    return passed ? 0 : -1;
}

void guard_apply_filter(void)
{
    const char *filter = getenv("TEST_FILTER");
    if (filter && *filter)
        cmocka_set_test_filter(filter);
}

void guard_assert_holds(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        fail_msg("%s:%d: \"%s\" is not in: %s", file, line, part, text ? text : "NULL");
}
