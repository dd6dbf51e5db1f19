#include "tests/support/wait.h"

#include <lull/base.h>

#include <errno.h>
#include <stdlib.h>
#include <time.h>

static int slowness = 1;

/* Before main(), since tests change the environment while threads run. */
__attribute__((constructor)) static void read_slowness(void)
{
    const char *text = getenv("TEST_SLOWNESS");
    const long factor = text ? strtol(text, NULL, 10) : 1;
    slowness = factor < 1 ? 1 : factor > 100 ? 100 : (int)factor;
}

int wait_slowness(void)
{
    return slowness;
}

bool wait_again(uint64_t began_ns)
{
    sleep_ns(LULL_US(200));
    return now_ns() - began_ns < LULL_SECONDS(WAIT_LIMIT_S);
}

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return LULL_SECONDS(now.tv_sec) + (uint64_t)now.tv_nsec;
}

void sleep_ns(uint64_t duration_ns)
{
    struct timespec left = {(time_t)(duration_ns / LULL_SECONDS(1)),
                            (long)(duration_ns % LULL_SECONDS(1))};
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}
