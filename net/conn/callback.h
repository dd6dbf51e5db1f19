/* The brackets around a connection's callback. They tell whatever the callback sends or starts on
 * whose behalf that happens. */
#ifndef NET_CONN_CALLBACK_H
#define NET_CONN_CALLBACK_H

#include "net/conn/conn.h"

/* `why` has the flags of runtime/loop/context.h that describe it. A callback that a post or job has
 * brought keeps the cause of that. Returns what to give to callback_end(). */
static inline unsigned callback_begin(lull_conn *conn, unsigned why)
{
    const unsigned before = here.cause.flags;
    const bool first = !(before & CAUSE_OWNED);

    conn_set(conn)->current = conn;
    here.cause.flags =
        before | CAUSE_CALLBACK | why | (first && conn_is_dialled(conn) ? CAUSE_DIALLED : 0);
    return before;
}

static inline void callback_end(lull_conn *conn, unsigned before)
{
    conn_set(conn)->current = NULL;
    here.cause.flags = before;
    if (unlikely(conn->tracked))
        conn_set(conn)->tracker->on_callback_end(conn);
}

/* Calls `fn`, which may be NULL. */
static inline void callback_run(lull_conn *conn, void (*fn)(lull_conn *), unsigned why)
{
    if (!fn)
        return;
    const unsigned before = callback_begin(conn, why);
    fn(conn);
    callback_end(conn, before);
}

#endif
