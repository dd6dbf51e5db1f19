/* runtime/alloc.h for the simulation: it fails at random, and checks every free. */
#ifndef TESTS_SIM_MEMORY_H
#define TESTS_SIM_MEMORY_H

#include <stddef.h>

size_t memory_blocks_in_use(void);

#endif
