/* A connection's input: offering it to the handler, and keeping what is left. */
#ifndef NET_STREAM_INPUT_H
#define NET_STREAM_INPUT_H

#include "net/conn/conn.h"

enum { PIPELINED = 16 /* messages in one receive */ };
#include "net/stream/stash.h"

/* Plaintext has arrived. Runs callbacks. */
void input_take(lull_conn *conn, const char *data, size_t len);

/* The same, for `len` bytes that have been written at the stash's end. */
void input_take_stashed(lull_conn *conn, size_t len);

/* During on_data: where a decoder keeps its place in the bytes that it is about to leave. */
static inline size_t *input_scanned(const lull_conn *conn)
{
    return conn->stash ? &conn->stash->scanned : &conn->terms->set->scanned;
}

/* Offers what is stashed if the handler can take it, and then any EOF. Runs callbacks. */
void input_catch_up(lull_conn *conn);

/* From now on input is read and discarded. `how` is INTAKE_CUT or INTAKE_CLOSED. */
void input_end(lull_conn *conn, enum intake how);

/* Discards the stash. Not while the handler may be looking at it. */
void input_drop(lull_conn *conn);

void input_count_discarded(lull_conn *conn, size_t len);

size_t input_stashed(const lull_conn *conn);

/* True if there is input that the handler has yet to be offered. */
static inline bool input_waiting(const lull_conn *conn)
{
    return conn->stash && !conn->starved && !(conn->stalls & STALL_ENDED);
}

/* True if lull holds its input back while too much output is queued. */
static inline bool input_waits_for_output(const lull_conn *conn)
{
    return !conn_handler(conn)->manual_backpressure && !conn->terms->dialled;
}

/* Lifts one reason for not calling on_data. */
void input_unstall(lull_conn *conn, enum stall stall);

#endif
