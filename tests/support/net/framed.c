#include "tests/support/net/framed.h"

#include <sys/socket.h>

static void record(lull_conn *conn, const void *message, size_t len)
{
    framed *server = lull_conn_data(conn);

    if (!CHECK(server->transcript_len + len < sizeof server->transcript))
        return;
    memcpy(server->transcript + server->transcript_len, message, len);
    server->transcript_len += len;
    server->transcript[server->transcript_len++] = '|';
}

static void on_open(lull_conn *conn)
{
    framed *server = lull_conn_data(conn);

    CHECK_EQUAL(server->dials, server->closes + 1);
    server->transcript_len = 0;
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    framed *server = lull_conn_data(conn);

    CHECK(!outcome->error == !outcome->reason[0]);
    server->error = outcome->error;
    server->closes++;
}

framed *framed_serve(lull_framing framing)
{
    framed *server = guard_alloc(sizeof *server);
    const lull_handler handler = {
        .on_open = on_open, .on_message = record, .on_close = on_close, .framing = framing};

    server->f = fixture_new();
    server->f->config.workers = 1;
    fixture_serve(server->f, &handler, server);
    return server;
}

void framed_feed(const fixture *f, int fd, bytes part)
{
    const uint64_t before = fixture_stats(f).bytes_received;

    assert_int_equal(client_send(fd, part.data, part.len), 0);
    WAIT_UNTIL(fixture_stats(f).bytes_received == before + part.len);
}

/* The first piece has `first` bytes, and the others `rest` each. */
static void run(framed *server, bytes stream, size_t first, size_t rest)
{
    const unsigned closes = server->dials++;
    const uint64_t before = fixture_stats(server->f).bytes_received;
    const int fd = client_try_connect(server->f->address, 0);

    assert_true(fd >= 0);
    for (size_t at = 0, len = first; at < stream.len; at += len, len = rest) {
        if (len > stream.len - at)
            len = stream.len - at;
        if (client_send(fd, stream.data + at, len) < 0)
            break;
        CHECK(EVENTUALLY(fixture_stats(server->f).bytes_received == before + at + len ||
                         server->closes > closes));
    }
    shutdown(fd, SHUT_WR);
    CHECK(EVENTUALLY(server->closes > closes));
    close(fd);
}

void framed_expect(framed *server, bytes stream, bytes transcript, int error)
{
    for (size_t split = 0; split <= stream.len; split++) {
        run(server, stream, split ? split : 1, split ? stream.len : 1);
        if (server->error != error || server->transcript_len != transcript.len ||
            memcmp(server->transcript, transcript.data, transcript.len) != 0)
            fail_msg("split at %zu: \"%.*s\" and %d, not \"%s\" and %d", split,
                     (int)server->transcript_len, server->transcript, server->error,
                     transcript.data, error);
    }
}
