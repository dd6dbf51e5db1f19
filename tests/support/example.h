/* The example programs as child processes. */
#ifndef TESTS_SUPPORT_EXAMPLE_H
#define TESTS_SUPPORT_EXAMPLE_H

#include "tests/support/kv.h"

/* On two workers, with a short quiet period and linger. */
child *example_spawn(const char *name, const char *const *args);

/* Asserts that the program ends with this status, and returns what it printed. */
const char *expect_exit(child *process, int status);

typedef struct {
    const char *const *argv;
    int status;
    const char *reason; /* part of its standard error */
} bad_start;

void expect_bad_starts(const bad_start *cases, size_t count);

/* The most that it has had resident. */
size_t child_peak_bytes(const child *process);

unsigned child_fd_count(const child *process);

/* Writes a file of len bytes of the pattern. */
void scratch_write_pattern(const char *path, size_t len);

/* Asserts that the file is len bytes of the pattern. */
void expect_pattern_file(const char *path, size_t len);

/* 0 if it does not exist. */
size_t scratch_size(const char *path);

#endif
