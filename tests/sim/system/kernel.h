/* runtime/driver/kernel.h on the model of TCP. Descriptor numbers are reused at once, as Linux
 * does. */
#ifndef TESTS_SIM_KERNEL_H
#define TESTS_SIM_KERNEL_H

#include "runtime/driver/kernel.h"
#include "tests/sim/system/tcp.h"

extern const struct kernel sim_kernel;

/* The run fails if the descriptor is not open. */
struct end *kernel_end(int fd);

unsigned kernel_descriptors_open(void);

/* Gives the end a descriptor. */
int kernel_install(struct end *end);

/* All families share the ports, and a Unix socket's name is its port. The last byte of an IP
 * address says which host it is. */
enum { HOST_THAT_ANSWERS = 1, HOST_THAT_REFUSES, HOST_THAT_IS_SILENT };
enum { PORT_THAT_REFUSES = UINT16_MAX - 1, PORT_THAT_IS_SILENT };
uint16_t kernel_port_of(const struct sockaddr *address, socklen_t len);

#endif
