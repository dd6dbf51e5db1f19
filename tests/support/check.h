/* Checks for callbacks and other threads, where cmocka's assertions must not be used. A failure is
 * printed at once, and fails the test when it ends. Each check returns whether it held. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <stdbool.h>
#include <stdint.h>

/* [any] */
#define CHECK(condition) check_true((condition), #condition, __FILE__, __LINE__)

/* [any] For integers. */
#define CHECK_EQUAL(actual, expected)                                                              \
    check_equal((intmax_t)(actual), (intmax_t)(expected), #actual, __FILE__, __LINE__)

bool check_true(bool holds, const char *text, const char *file, int line);
bool check_equal(intmax_t actual, intmax_t expected, const char *text, const char *file, int line);

/* How many checks have failed since the last call. */
unsigned check_take_failures(void);

#endif
