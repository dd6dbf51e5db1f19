/* Writing replies. None reports failure: after a refused send, lull refuses every later one and
 * ends the connection, so the client never sees a stream with a hole. */
#ifndef KV_REPLY_H
#define KV_REPLY_H

#include "examples/kv/bytes.h"

#include <lull.h>

#define ERROR_NO_MEMORY "OOM out of memory"
#define REPLY_NULL BYTES("$-1\r\n")
#define REPLY_OK BYTES("+OK\r\n")

static inline void reply_encoded(lull_conn *conn, struct bytes reply)
{
    lull_send(conn, reply.data, reply.len);
}

void reply_integer(lull_conn *conn, int64_t value);
void reply_bulk(lull_conn *conn, struct bytes value);

/* Announces count replies, which must follow. */
void reply_array(lull_conn *conn, size_t count);

/* Cuts long text short and blanks control characters, so a client's words may be quoted. */
__attribute__((format(printf, 2, 3))) void reply_error(lull_conn *conn, const char *format, ...);

/* An array of bulk strings, encoded once for many connections. NULL: out of memory. */
lull_buf *reply_shared(const struct bytes *items, size_t count);

#endif
