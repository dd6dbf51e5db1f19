/* Seeded random numbers, so that a failing run's choices can be made again. */
#ifndef TESTS_SUPPORT_PRNG_H
#define TESTS_SUPPORT_PRNG_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} prng;

/* [any] One of many independent streams from the seed in TEST_SEED, which is 1 if unset. */
prng prng_new(uint64_t stream);

/* [any] */
uint64_t prng_next(prng *random);

/* [any] From 0 to bound - 1. */
uint64_t prng_below(prng *random, uint64_t bound);

#endif
