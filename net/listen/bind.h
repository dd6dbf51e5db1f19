/* Opening the sockets on which a runtime listens; listen_socket.h has the rest of their life. Any
 * thread may call these. */
#ifndef NET_LISTEN_BIND_H
#define NET_LISTEN_BIND_H

#include "net/listen/bind_addresses.h"
#include "net/listen/listen_socket.h"

/* Inherits or makes a socket for each address of this host that the text stands for, up to `most`,
 * and returns how many. Any type but SOCK_DGRAM also listens. Of `options`, only the socket options
 * are read. On failure, sets lull_error(). */
int bind_open_all(struct listen_socket **out, unsigned most, lull_runtime *runtime,
                  const char *address, int type, const lull_handler *options);

/* Only the first such address. Returns 0. */
int bind_open(struct listen_socket **out, lull_runtime *runtime, const char *address, int type,
              const lull_handler *options);

#endif
