/* Opening a listening socket. */
#ifndef NET_BIND_H
#define NET_BIND_H

#include "runtime/kernel.h"

#include <lull/conn.h>

/* Returns the descriptor and writes the address that it got. Failure leaves a sentence. */
int bind_listener(const struct kernel *kernel, const char *address, char bound[LULL_ADDRESS_MAX]);

#endif
