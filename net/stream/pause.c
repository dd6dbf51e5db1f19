#include "net/stream/pause.h"

void pause_clear(lull_conn *conn, enum pause reason)
{
    if (!(conn->pauses & reason))
        return;
    conn->pauses &= (uint8_t)~reason;
    conn_restart_read_timeouts(conn);
    if (conn->drain.cut == CUT_AHEAD) /* the gap was not the peer's */
        conn->heard_ms = set_now_ms(conn_set(conn));
    if (conn->inbuf || conn->read.phase != READ_STREAMING || !conn->calm)
        conn_touch(conn);
}

/* Discarding takes no memory, so it need not wait for any. */
void pause_end_input(lull_conn *conn)
{
    if (conn->pauses & PAUSE_MEMORY)
        conn_move(conn, LIST_REST);
    conn->pauses = (uint8_t)((conn->pauses | PAUSE_ENDED) & ~PAUSE_MEMORY);
}

void lull_pause(lull_conn *conn)
{
    pause_set(conn, PAUSE_PROGRAM);
}

void lull_resume(lull_conn *conn)
{
    pause_clear(conn, PAUSE_PROGRAM);
}
