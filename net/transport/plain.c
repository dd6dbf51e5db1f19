#include "net/transport/plain.h"

#include "net/queue/output.h"
#include "net/socket/write.h"

static void start(lull_conn *conn, const char *host)
{
    (void)conn;
    (void)host;
}

static void decode(lull_conn *conn, const char *wire, size_t len, transport_input_fn *deliver)
{
    deliver(conn, wire, len);
}

static void do_nothing(lull_conn *conn)
{
    (void)conn;
}

static const struct segments *encode(lull_conn *conn)
{
    return &conn->output->segments;
}

static uint64_t delivered(const lull_conn *conn)
{
    return write_acknowledged(conn, conn->accepted - lull_conn_queued(conn));
}

static bool finish(lull_conn *conn)
{
    (void)conn;
    return true;
}

static size_t mark_cut(lull_conn *conn, size_t unread)
{
    (void)conn;
    return unread;
}

struct transport *plain_transport_new(void)
{
    static const struct transport_ops ops = {.start = start,
                                             .decode = decode,
                                             .decode_eof = do_nothing,
                                             .encode = encode,
                                             .sent = output_advance,
                                             .delivered = delivered,
                                             .finish = finish,
                                             .mark_cut = mark_cut,
                                             .free = do_nothing};
    static struct transport shared = {.ops = &ops, .passes_through = true, .ready = true};

    return &shared;
}
