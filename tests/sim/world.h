/* The simulated world's clock and dice. Everything that happens in a run follows from its seed. */
#ifndef TESTS_SIM_WORLD_H
#define TESTS_SIM_WORLD_H

#include "sched/base.h"
#include "tests/support/prng.h"

#include <lull/base.h>

struct world {
    prng dice;
    uint64_t now_ns;
    uint64_t next_ns; /* the soonest time that anything has asked to go on at */
    bool tracing;
    bool bulk; /* buffers and messages are large enough for the ways that avoid a copy */

    bool sandboxed; /* the kernel refuses SIOCOUTQ */

    /* The odds, each one in so many; 0 is never. */
    unsigned no_memory, no_descriptor, lag, cut_short;
    uint64_t latency_ns; /* the longest that anything spends on the wire */
};

extern struct world world;

void world_begin(uint64_t seed);

/* Zeroed memory of the simulation's own, for free(). It neither fails nor counts. */
void *world_alloc(size_t size);

/* Prints the cause, and aborts. */
__attribute__((noreturn, format(printf, 1, 2))) void world_fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) void world_trace(const char *format, ...);

#define REQUIRE(condition, ...) ((condition) ? (void)0 : world_fail(__VA_ARGS__))
#define TRACE(...) (unlikely(world.tracing) ? world_trace(__VA_ARGS__) : (void)0)

static inline uint64_t below(uint64_t bound)
{
    return prng_below(&world.dice, bound);
}

static inline bool one_in(unsigned odds)
{
    return odds && below(odds) == 0;
}

/* From 1 to `most`, with small values about as likely as large ones. */
static inline uint64_t up_to(uint64_t most)
{
    return 1 + below(max_u64(most >> below(7), 1));
}

/* True if the time has come. If not, the clock will stop there. */
static inline bool reached(uint64_t time_ns)
{
    if (time_ns > world.now_ns)
        world.next_ns = min_u64(world.next_ns, time_ns);
    return time_ns <= world.now_ns;
}

#endif
