/* Many clients that act at the same moment, driven by one thread. */
#ifndef TESTS_SUPPORT_SWARM_H
#define TESTS_SUPPORT_SWARM_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    unsigned clients;
    const void *request; /* each sends all of this */
    size_t request_len;
    size_t reply_len; /* and reads this much of the pattern as it comes; 0: it reads nothing */
} swarm_plan;

typedef struct {
    unsigned whole;  /* sent everything, and got the right reply */
    unsigned failed; /* met an error, an early EOF or a wrong byte */
} swarm_result;

/* Connects them all, then runs them until each is whole or has failed. It fails the test if none
 * makes progress for WAIT_LIMIT_S. They stay open until the test ends. */
swarm_result swarm_run(const char *address, swarm_plan plan);

/* That much of the pattern, which lasts until the test ends. */
void *swarm_pattern(size_t len);

#endif
