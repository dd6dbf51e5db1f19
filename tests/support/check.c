#include "tests/support/check.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_PRINTED = 10 };

static atomic_uint failures; /* read after the threads that add to it are joined */

static bool count_failure(void)
{
    return atomic_fetch_add(&failures, 1) < MOST_PRINTED;
}

bool check_true(bool holds, const char *text, const char *file, int line)
{
    if (!holds && count_failure())
        dprintf(STDERR_FILENO, "%s:%d: check failed: %s\n", file, line, text);
    return holds;
}

bool check_equal(intmax_t actual, intmax_t expected, const char *text, const char *file, int line)
{
    if (actual != expected && count_failure())
        dprintf(STDERR_FILENO, "%s:%d: %s is %jd, not %jd\n", file, line, text, actual, expected);
    return actual == expected;
}

unsigned check_take_failures(void)
{
    return atomic_exchange(&failures, 0);
}
