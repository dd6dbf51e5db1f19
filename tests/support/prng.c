#include "tests/support/prng.h"

#include <stdlib.h>

prng prng_new(uint64_t stream)
{
    const char *text = getenv("TEST_SEED");
    prng seeded = {text ? strtoull(text, NULL, 0) : 1};
    prng mixed = {prng_next(&seeded) ^ stream};
    return (prng){prng_next(&mixed)};
}

/* SplitMix64. */
uint64_t prng_next(prng *random)
{
    uint64_t value = random->state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

uint64_t prng_below(prng *random, uint64_t bound)
{
    return prng_next(random) % bound;
}
