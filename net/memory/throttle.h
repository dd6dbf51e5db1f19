/* What a worker does near LULL_MEMORY_LIMIT: it decides which connections are read, and when
 * waiting has failed. */
#ifndef NET_MEMORY_THROTTLE_H
#define NET_MEMORY_THROTTLE_H

#include "net/conn/conn.h"

/* Under pressure, the most that is read at once or kept ready to send. */
enum { TIGHT_BYTES = 16 << 10 };

void throttle_init(struct conn_set *set, struct memory_budget *budget);

/* Under pressure the driver does not receive for a connection, since it cannot be told when to
 * stop. Each read is asked for with throttle_allow_read() instead. */
static inline bool throttle_is_on(const lull_conn *conn)
{
    return unlikely(conn_set(conn)->throttle.pressure != PRESSURE_NONE);
}

/* `usual`, or less under pressure. */
static inline size_t throttle_size(const lull_conn *conn, size_t usual)
{
    return throttle_is_on(conn) ? min_u64(usual, TIGHT_BYTES) : usual;
}

void throttle_wait_in(lull_conn *conn, enum conn_list list);

/* True if the handler must not be given more to do just now. The connection then has PAUSE_MEMORY
 * until that changes. */
static inline bool throttle_holds_back(lull_conn *conn)
{
    if (likely(conn_set(conn)->throttle.pressure != PRESSURE_FULL))
        return false;
    throttle_wait_in(conn, LIST_STOPPED);
    return conn->pauses & PAUSE_MEMORY;
}

/* How much of `wanted` may be read. 0: nothing, and the connection has PAUSE_MEMORY. */
size_t throttle_allow_read(lull_conn *conn, size_t wanted);

/* The message that it was allowed to read is done with, so another connection may have its turn. */
void throttle_end_turn(lull_conn *conn);

#endif
