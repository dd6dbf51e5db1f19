/* The reasons for which a connection's handler is given no input. */
#ifndef NET_STREAM_PAUSE_H
#define NET_STREAM_PAUSE_H

#include "net/conn/conn.h"

/* It takes effect before the next on_data. The socket is read until something comes that has to
 * wait, so a pause that ends in time costs no call to the kernel. */
static inline void pause_set(lull_conn *conn, enum pause reason)
{
    conn->pauses |= (uint8_t)reason;
}

void pause_clear(lull_conn *conn, enum pause reason);

/* From now on input is read and discarded. */
void pause_end_input(lull_conn *conn);

/* True if lull holds the connection's input back while too much output is queued. */
static inline bool pause_follows_output(const lull_conn *conn)
{
    return !conn_handler(conn)->manual_backpressure && !conn_is_dialled(conn);
}

/* True if there is input that the handler has yet to be offered. */
static inline bool pause_input_waits(const lull_conn *conn)
{
    return conn->inbuf && !conn->input.starved && !(conn->pauses & PAUSE_ENDED);
}

#endif
