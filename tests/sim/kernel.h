/* runtime/kernel.h on the model of TCP. Descriptor numbers are reused at once, as Linux does. */
#ifndef TESTS_SIM_KERNEL_H
#define TESTS_SIM_KERNEL_H

#include "runtime/kernel.h"
#include "tests/sim/tcp.h"

extern const struct kernel sim_kernel;

/* The run fails if the descriptor is not open. */
struct end *kernel_end(int fd);

unsigned kernel_descriptors_open(void);

uint16_t kernel_port_of(const struct sockaddr *address);

#endif
