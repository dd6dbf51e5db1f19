#include "net/queue/output.h"

/* What a queued file counts for, since each may take a descriptor. */
enum { FILE_WEIGHT = 64 << 10 };

size_t lull_conn_queued(const lull_conn *conn)
{
    return conn->output ? conn->accepted - conn->output->sent : 0;
}

size_t output_weight(const lull_conn *conn)
{
    const struct output *output = conn->output;

    return output ? lull_conn_queued(conn) - output->on_disk +
                        (size_t)output->segments.files * FILE_WEIGHT
                  : 0;
}

size_t output_memory(const lull_conn *conn)
{
    const struct output *output = conn->output;

    return output ? mem_footprint(block_size(sizeof *output)) + segments_memory(&output->segments) +
                        segments_memory(&output->wire)
                  : 0;
}

void output_explain_limit(lull_conn *conn)
{
    conn_explain(conn, "a send was refused, with %zu bytes queued and a limit of %zu",
                 lull_conn_queued(conn), conn_handler(conn)->send_limit);
}

struct output *output_open(lull_conn *conn)
{
    if (conn->output)
        return conn->output;
    struct output *output = block_take(conn_blocks(conn), block_size(sizeof *output));
    if (likely(output))
        *output = (struct output){.conn = conn, .sent = conn->accepted, .counted = conn->accepted};
    conn->output = output;
    return output;
}

void output_count_accepted(struct output *output)
{
    const lull_conn *conn = output->conn;

    counter_add(COUNTER(conn_worker(conn), bytes_accepted), conn->accepted - output->counted);
    output->counted = conn->accepted;
}

/* One that has dropped bytes stays to the end, for their count. */
void output_tidy(lull_conn *conn)
{
    struct output *output = conn->output;

    if (!output || !output_is_empty(conn) || unlikely(output->dropped))
        return;
    assert(output->sent == conn->accepted && !output->reading);
    output_count_accepted(output);
    conn->output = NULL;
    block_give(conn_blocks(conn), output, block_size(sizeof *output));
}

void output_advance(lull_conn *conn, size_t len)
{
    struct output *output = conn->output;

    assert(len <= lull_conn_queued(conn));
    output_revoke_room(output); /* the last segment may go */
    output->sent += len;
    counter_add(COUNTER(conn_worker(conn), bytes_sent), len);
    segments_consume(&output->segments, conn_blocks(conn), len);
}

bool output_copy_borrowed(lull_conn *conn)
{
    output_revoke_room(conn->output);
    return segments_copy_borrowed(&conn->output->segments, conn_blocks(conn));
}

void output_drop_unsent(lull_conn *conn)
{
    struct output *output = conn->output;
    const uint64_t unsent = lull_conn_queued(conn);

    if (!output)
        return;
    if (output->reading) {
        output->reading->conn = NULL;
        output->reading = NULL;
        segment_file(output->segments.first)->file = NULL;
    }
    output_count_accepted(output);
    counter_add(COUNTER(conn_worker(conn), bytes_dropped), unsent);
    conn->accepted = output->counted = output->sent;
    output->dropped += unsent;
    output->on_disk = 0;
    segments_clear(&output->segments, conn_blocks(conn));
}

uint64_t output_free(lull_conn *conn)
{
    struct output *output = conn->output;

    if (!output)
        return 0;
    assert(output->op_state == OP_IDLE);
    output_drop_unsent(conn);
    segments_clear(&output->wire, conn_blocks(conn));
    const uint64_t dropped = output->dropped;
    output->dropped = 0;
    output_tidy(conn);
    return dropped;
}
