/* Listeners. */
#ifndef LULL_LISTENER_H
#define LULL_LISTENER_H

#include <lull/base.h>
#include <lull/conn.h>

LULL_BEGIN_DECLS

typedef struct lull_listener lull_listener;

LULL_API int lull_listen_sized(lull_runtime *runtime, const char *address,
                               const lull_handler *handler, size_t size, void *data,
                               lull_listener **out);

/* [any] Listens on "127.0.0.1:7000", "[::1]:7000" or ":7000" (every interface); port 0 picks a free
 * one. Each connection goes to the worker that has fewest. out may be NULL; the listener is valid
 * until lull_runtime_free().
 * -EINVAL: a bad address or handler. -EADDRINUSE, and bind(2)'s other errors. -ESHUTDOWN. */
static inline int lull_listen(lull_runtime *runtime, const char *address,
                              const lull_handler *handler, void *data, lull_listener **out)
{
    return lull_listen_sized(runtime, address, handler, sizeof *handler, data, out);
}

/* [any] The bound address, with its real port. */
LULL_API const char *lull_listener_address(const lull_listener *listener);

LULL_END_DECLS

#endif
