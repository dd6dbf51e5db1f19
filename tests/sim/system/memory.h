/* runtime/memory/alloc.h for the simulation: it fails at random, and checks every free. */
#ifndef TESTS_SIM_MEMORY_H
#define TESTS_SIM_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

size_t memory_blocks_in_use(void);

/* From now on, the buffers that are allocated must stay under `bound` between turns, and may pass
 * it by `within_turn` during one. SIZE_MAX lifts that. */
void memory_limit_to(size_t bound, size_t within_turn);
void memory_check(size_t slack);

/* Between a call with true and one with false, allocations are the runtime's fixed structures. */
void memory_fixed(bool fixed);

#endif
