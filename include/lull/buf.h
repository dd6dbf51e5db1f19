/* Counted buffers: one copy of a message for any number of connections, on any workers. */
#ifndef LULL_BUF_H
#define LULL_BUF_H

#include <lull/base.h>

LULL_BEGIN_DECLS

/* [any] Makes a buffer with one reference. It holds a copy of data or, if data is NULL, room to
 * fill through lull_buf_data(). -ENOMEM. */
LULL_API int lull_buf_new(lull_buf **out, const void *data, size_t len);

/* [any] Makes a buffer over the program's own memory, which must not change until release(arg) is
 * called by whichever thread drops the last reference. release may be NULL. -ENOMEM. */
LULL_API int lull_buf_wrap(lull_buf **out, void *data, size_t len, lull_task_fn *release,
                           void *arg);

/* [any] Do not change the bytes once the buffer has been sent. */
LULL_API void *lull_buf_data(const lull_buf *buf);

/* [any] */
LULL_API size_t lull_buf_len(const lull_buf *buf);

/* [any] Adds a reference, and returns buf. */
LULL_API lull_buf *lull_buf_ref(lull_buf *buf);

/* [any] Drops a reference. NULL is harmless. */
LULL_API void lull_buf_unref(lull_buf *buf);

LULL_END_DECLS

#endif
