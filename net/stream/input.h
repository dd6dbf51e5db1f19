/* A connection's input: offering it to the handler's protocol, and keeping what is left. */
#ifndef NET_STREAM_INPUT_H
#define NET_STREAM_INPUT_H

#include "net/conn/conn.h"
#include "net/stream/input_buffer.h"

enum { PIPELINED = 16 /* messages in one receive */ };

/* The transport has decoded this. Runs on_data. */
void input_take(lull_conn *conn, const char *data, size_t len);

/* Offers what has been kept if the handler can take it, and then any EOF. Runs on_data and on_eof.
 */
void input_catch_up(lull_conn *conn);

/* During on_data: where a decoder keeps its place in the bytes that it is about to leave. */
static inline size_t *input_scanned(const lull_conn *conn)
{
    return conn->inbuf ? &conn->inbuf->scanned : &conn_set(conn)->scanned;
}

/* Discards what has been kept, once input has ended. Not while the handler may be looking at it. */
void input_drop_if_ended(lull_conn *conn);

void input_count_discarded(lull_conn *conn, size_t len);

#endif
