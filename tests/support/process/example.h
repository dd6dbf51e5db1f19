/* The example programs as child processes. */
#ifndef TESTS_SUPPORT_EXAMPLE_H
#define TESTS_SUPPORT_EXAMPLE_H

#include "tests/support/process/kv.h"

/* On two workers, with a short quiet period and linger. */
child *example_spawn(const char *name, const char *const *args);

typedef struct {
    const char *const *argv;
    int status;
    const char *reason; /* part of its standard error */
} bad_start;

void expect_bad_starts(const bad_start *cases, size_t count);

/* The most that it has had resident. */
size_t child_peak_bytes(const child *process);

/* Asserts that the file is len bytes of the pattern. */
void expect_pattern_file(const char *path, size_t len);

#endif
