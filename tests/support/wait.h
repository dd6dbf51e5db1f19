/* Waiting for a condition, with a limit that only a fault reaches. */
#ifndef TESTS_SUPPORT_WAIT_H
#define TESTS_SUPPORT_WAIT_H

#include <stdbool.h>
#include <stdint.h>

/* Also the limit of each blocking call in the client and child helpers. */
#define WAIT_LIMIT_S (20L * wait_slowness())

/* [any] The factor in TEST_SLOWNESS, or 1. It stretches the time limits for an emulated CPU. */
int wait_slowness(void);

/* [any] Polls the expression; true once it holds, false at the limit. */
#define EVENTUALLY(condition)                                                                      \
    __extension__({                                                                                \
        uint64_t wait_began_ns = now_ns();                                                         \
        bool wait_held;                                                                            \
        do                                                                                         \
            wait_held = (condition);                                                               \
        while (!wait_held && wait_again(wait_began_ns));                                           \
        wait_held;                                                                                 \
    })

/* Fails the test unless the expression comes to hold. */
#define WAIT_UNTIL(condition) assert_true(EVENTUALLY(condition))

/* [any] Naps, and says whether the limit is still ahead. */
bool wait_again(uint64_t began_ns);

/* [any] The monotonic clock. */
uint64_t now_ns(void);

/* [any] For pacing a peer, and for giving a wrong thing time to happen. */
void sleep_ns(uint64_t duration_ns);

#endif
