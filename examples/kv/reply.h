/* Writing replies. None reports failure: after a refused send, lull refuses every later one and
 * ends the connection, so the client never sees a stream with a hole. */
#ifndef KV_REPLY_H
#define KV_REPLY_H

#include "examples/kv/bytes.h"

#include <lull.h>

#define ERROR_NO_MEMORY "OOM out of memory"
#define REPLY_OK BYTES("+OK\r\n")
#define REPLY_PUSH_MARK BYTES(">")

/* The version that a client has chosen with HELLO. */
enum protocol { RESP2 = 2, RESP3 = 3 };

static inline void reply_encoded(lull_conn *conn, struct bytes reply)
{
    lull_send(conn, reply.data, reply.len);
}

void reply_null(lull_conn *conn, enum protocol protocol);
void reply_integer(lull_conn *conn, int64_t value);
void reply_bulk(lull_conn *conn, struct bytes value);

/* Each announces count replies, or pairs of them, which must follow. RESP2 has only arrays. */
void reply_array(lull_conn *conn, size_t count);
void reply_map(lull_conn *conn, enum protocol protocol, size_t count);
void reply_push(lull_conn *conn, enum protocol protocol, size_t count);

/* Cuts long text short and blanks control characters, so a client's words may be quoted. */
__attribute__((format(printf, 2, 3))) void reply_error(lull_conn *conn, const char *format, ...);

/* `kind` is "command" or "subcommand". */
void reply_unknown(lull_conn *conn, const char *kind, struct bytes word);
void reply_wrong_arity(lull_conn *conn, const char *name);

/* Each encodes a reply once for many connections. NULL: out of memory. */

/* A bulk string. Sets `copy` to where the value lies in it. */
lull_buf *reply_shared_bulk(struct bytes value, char **copy);

/* An array of bulk strings. */
lull_buf *reply_shared_array(const struct bytes *items, size_t count);

/* An array without its first byte, and without a copy. Sent after REPLY_PUSH_MARK, it is a push. */
lull_buf *reply_shared_push(lull_buf *array);

#endif
