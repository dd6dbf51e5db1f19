/* A handler's socket options. */
#ifndef NET_ADDRESS_SOCKET_OPTIONS_H
#define NET_ADDRESS_SOCKET_OPTIONS_H

#include "runtime/driver/kernel.h"

#include <lull/conn.h>

enum { KEEPALIVE_PROBES = 3 };

/* The silence after which a peer is probed, as the kernel rounds it. 0: never. */
uint64_t options_keepalive_ns(const lull_handler *handler);

/* Sets those of nagle, keepalive, the buffer sizes and the bound on unsent bytes that the family
 * and type have. Call it before connecting or listening: the window's scale is fixed by the
 * handshake. A TCP listener passes all of them on to what it accepts; a Unix one passes on none.
 * Does not set lull_error(). */
int options_apply(const struct kernel *kernel, int fd, int family, int type,
                  const lull_handler *handler);

/* For a socket that had another handler's options. Buffers that were given a size keep one. */
void options_renew(const struct kernel *kernel, int fd, int family, int type,
                   const lull_handler *handler);

#endif
