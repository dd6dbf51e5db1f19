/* Opening and closing the sockets on which a runtime listens. Any thread may call these. */
#ifndef NET_BIND_H
#define NET_BIND_H

#include "net/address.h"

#include <stdatomic.h>

struct bound {
    lull_runtime *runtime;
    int fd;                 /* non-blocking and close-on-exec */
    struct address address; /* with its real port */
    atomic_bool shared;
};

/* `type` is SOCK_STREAM, which also listens, or SOCK_DGRAM. Of `options`, only the socket options
 * are read. Failure leaves a sentence. */
int bind_open(struct bound **out, lull_runtime *runtime, const char *address, int type,
              const lull_handler *options);

/* Whether another process has the socket too. If so, what is queued in it is left to that one, and
 * nothing about it may be changed. It can become true at any time before the drain. */
static inline bool bind_is_shared(const struct bound *bound)
{
    return bound->shared;
}

/* Closes and frees it. The driver must have forgotten the descriptor. */
void bind_close(struct bound *bound);

#endif
