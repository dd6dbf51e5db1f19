/* Checks a handler, fills in its defaults, and chooses its protocol and transport. */
#ifndef NET_CONN_ORIGIN_H
#define NET_CONN_ORIGIN_H

#include "net/conn/conn.h"

/* `given` has `size` bytes. The caller sets `local`. -EINVAL, with lull_error() set. */
int origin_init(struct conn_origin *origin, lull_worker *worker, enum role role,
                const struct origin_ops *ops, const lull_handler *given, size_t size);

/* [any] Harmless on one that is zeroed, or whose init failed. */
void origin_destroy(struct conn_origin *origin);

#endif
