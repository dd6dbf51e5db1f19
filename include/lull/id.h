/* Answering later, and from other threads: ids and holds. */
#ifndef LULL_ID_H
#define LULL_ID_H

#include <lull/base.h>
#include <lull/conn.h>

LULL_BEGIN_DECLS

/* Names a connection from any thread. It never dangles: once the connection has closed, calls with
 * its id are refused. 0 names none. */
typedef uint64_t lull_id;

/* conn is NULL if the connection has closed. status is 0, or -ECANCELED for a blocking job that
 * never ran. */
typedef void lull_conn_fn(lull_conn *conn, void *arg, int status);

/* The connection's id. If there is no memory for one, the result is 0 and the connection ends with
 * -ENOMEM. An id keeps nothing open. For a later reply, take it from lull_hold(), unless that
 * comes from a post, job or short timer that this connection has started. */
LULL_API lull_id lull_conn_id(lull_conn *conn);

/* Says that a reply is owed here, and returns what lull_conn_id() does. Until each hold is
 * released, the connection is closed neither by lull_close(), nor by the peer's half-close, nor by
 * shutdown before its deadline. Holds lapse if the connection fails, or makes no progress for
 * LULL_CLOSE_TIMEOUT after lull_close(); one that is closing already takes none. */
LULL_API lull_id lull_hold(lull_conn *conn);

/* [any] As lull_hold(). A client takes one for each reply that it expects. -EPIPE: the connection
 * is closing or gone. */
LULL_API int lull_hold_id(lull_runtime *runtime, lull_id id);

/* [any] Ends one hold, after this thread's earlier sends and posts have taken effect. It is never
 * refused, and is harmless if the hold has lapsed. */
LULL_API void lull_release(lull_runtime *runtime, lull_id id);

/* Runs blocking(arg) on a pool thread, then done on the worker. Until then the connection is held
 * and its input paused. One connection's jobs run one at a time, so replies stay in order.
 * -EPIPE: the connection is closing. Otherwise as lull_offload(). */
LULL_API int lull_offload_conn(lull_conn *conn, lull_task_fn *blocking, lull_conn_fn *done,
                               void *arg);

/* [any] As lull_send(), which it is on the connection's own worker. A send that returns 0 is in
 * the outcome's counts. Bytes on their way to the worker count towards the send limit, and
 * -ENOBUFS also means that LULL_MAX_WAITING separate sends are on their way. It adds no framing:
 * for lull_send_message(), use lull_post_to(). */
LULL_API int lull_send_to(lull_runtime *runtime, lull_id id, const void *data, size_t len);

/* [any] As lull_send_to(), but takes a reference of its own in place of a copy. */
LULL_API int lull_send_buf_to(lull_runtime *runtime, lull_id id, lull_buf *buf);

/* [any] As lull_send_to(), but first waits until the queue is no longer above the high mark.
 * -ETIMEDOUT: no room in time; nothing was sent, and the connection is unharmed. -EDEADLK: called
 * on a worker. */
LULL_API int lull_send_wait(lull_runtime *runtime, lull_id id, const void *data, size_t len,
                            uint64_t timeout_ns);

/* [any] As lull_conn_queued(), with the bytes on their way to the worker. -EPIPE: it is gone. */
LULL_API int lull_id_queued(lull_runtime *runtime, lull_id id, size_t *out);

/* [any] Calls fn once on the connection's worker, or is refused.
 * -EINVAL: this runtime never gave out such an id. Otherwise as lull_post(). */
LULL_API int lull_post_to(lull_runtime *runtime, lull_id id, lull_conn_fn *fn, void *arg);

LULL_API int lull_connect_id_sized(lull_worker *worker, const char *address,
                                   const lull_handler *handler, size_t size, void *data,
                                   lull_id *out);

/* [any] As lull_connect(). The id takes sends and holds at once. -EAGAIN: as for lull_post(). */
static inline int lull_connect_id(lull_worker *worker, const char *address,
                                  const lull_handler *handler, void *data, lull_id *out)
{
    return lull_connect_id_sized(worker, address, handler, sizeof *handler, data, out);
}

LULL_END_DECLS

#endif
