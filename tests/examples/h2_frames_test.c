/* The h2 example, frame by frame: its goodbye, and clients that do not go along. */
#include "tests/support/process/example.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>

enum { DATA, HEADERS, RST_STREAM = 3, SETTINGS, PING = 6, GOAWAY, WINDOW_UPDATE };
enum { END_STREAM = 1, ACK = 1, END_HEADERS = 4, HEAD_LEN = 9, INTERNAL_ERROR = 2 };
enum { LARGE = 8 << 20, SMALL = 1000, WIDE_WINDOW = 1 << 30, STREAMS = 100 };

typedef struct {
    child *server;
    const char *large_path;
    unsigned idle_fds;
    int fd;
    struct {
        uint32_t len, stream;
        uint8_t type, flags, payload[16384];
    } last;
} wire;

static void send_frame(const wire *w, uint8_t type, uint8_t flags, uint32_t stream,
                       const void *payload, uint8_t len)
{
    uint8_t frame[HEAD_LEN + UINT8_MAX] = {0, 0, len, type, flags};

    memcpy(frame + 5, &(uint32_t){htonl(stream)}, 4);
    memcpy(frame + HEAD_LEN, payload, len);
    assert_int_equal(client_send(w->fd, frame, HEAD_LEN + len), 0);
}

static void send_word(const wire *w, uint8_t type, uint32_t stream, uint32_t word)
{
    send_frame(w, type, 0, stream, &(uint32_t){htonl(word)}, 4);
}

/* In HPACK: GET, http, the authority "h", and a path of six letters. */
#define GET(w, stream, path)                                                                       \
    send_frame(w, HEADERS, END_STREAM | END_HEADERS, stream, "\x82\x86\1\1h\4\6" path, 13)

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;

    memcpy(&word, bytes, sizeof word);
    return ntohl(word);
}

/* Skips SETTINGS, and returns the type. */
static uint8_t next_frame(wire *w)
{
    do {
        uint8_t head[HEAD_LEN];
        assert_int_equal(client_read(w->fd, head, sizeof head), 0);
        w->last.len = word_at(head) >> 8;
        w->last.type = head[3];
        w->last.flags = head[4];
        w->last.stream = word_at(head + 5);
        assert_in_range(w->last.len, 0, sizeof w->last.payload);
        assert_int_equal(client_read(w->fd, w->last.payload, w->last.len), 0);
    } while (w->last.type == SETTINGS);
    return w->last.type;
}

/* All that was sent before has been dealt with when this returns. Other frames are skipped. */
static void ping(wire *w)
{
    send_frame(w, PING, 0, 0, "12345678", 8);
    while (next_frame(w) != PING)
        continue;
}

/* Each stream starts with this window. */
static wire *connect_wire(uint32_t window)
{
    wire *w = guard_alloc(sizeof *w);
    const char *root = scratch_path("");
    uint8_t setting[6] = {0, 4};

    w->large_path = scratch_text("%slarge", root);
    scratch_write_pattern(w->large_path, LARGE);
    scratch_write_pattern(scratch_text("%ssmall", root), SMALL);
    w->server = example_spawn("h2", STRINGS(root));
    w->fd = client_connect_small(child_address(w->server));
    assert_int_equal(client_send_text(w->fd, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), 0);
    memcpy(setting + 2, &(uint32_t){htonl(window)}, 4);
    send_frame(w, SETTINGS, 0, 0, setting, sizeof setting);
    send_word(w, WINDOW_UPDATE, 0, WIDE_WINDOW);
    ping(w);
    w->idle_fds = child_fd_count(w->server);
    return w;
}

/* Reads DATA until the stream ends or another frame comes, and returns how much. */
static size_t read_body(wire *w, uint32_t stream)
{
    size_t len = 0;

    while (next_frame(w) == DATA) {
        assert_int_equal(w->last.stream, stream);
        assert_true(pattern_matches(w->last.payload, len, w->last.len));
        len += w->last.len;
        if (w->last.flags & END_STREAM)
            break;
    }
    return len;
}

static void expect_goaway(wire *w, uint32_t last_stream)
{
    assert_int_equal(next_frame(w), GOAWAY);
    assert_int_equal(word_at(w->last.payload), last_stream);
    assert_int_equal(word_at(w->last.payload + 4), 0);
}

static void cork(const wire *w, int on)
{
    assert_int_equal(setsockopt(w->fd, IPPROTO_TCP, TCP_CORK, &on, sizeof on), 0);
}

TEST(the_goodbye_serves_streams_that_were_on_their_way_and_no_later_ones)
{
    wire *w = connect_wire(0);
    uint8_t token[8];

    child_signal(w->server, SIGTERM);
    expect_goaway(w, INT32_MAX);
    assert_int_equal(next_frame(w), PING);
    memcpy(token, w->last.payload, sizeof token);
    GET(w, 1, "/large");
    assert_int_equal(next_frame(w), HEADERS);
    cork(w, 1); /* alone, the first would be answered before the second came */
    send_frame(w, PING, ACK, 0, token, sizeof token);
    send_frame(w, PING, 0, 0, token, sizeof token);
    cork(w, 0);
    assert_int_equal(next_frame(w), PING);
    expect_goaway(w, 1);

    GET(w, 3, "/small");
    send_word(w, WINDOW_UPDATE, 1, WIDE_WINDOW);
    assert_int_equal(read_body(w, 1), LARGE);
    assert_true(client_receives_eof(w->fd));
    expect_exit(w->server, 0);
}

TEST(a_client_that_ignores_the_ping_does_not_hold_up_the_exit)
{
    wire *w = connect_wire(0);

    client_connect(child_address(w->server));
    child_signal(w->server, SIGTERM);
    expect_goaway(w, INT32_MAX);
    assert_int_equal(next_frame(w), PING);
    expect_goaway(w, 0);
    assert_true(client_receives_eof(w->fd));
    expect_exit(w->server, 0);
}

TEST(a_client_that_half_closes_gets_its_answer)
{
    wire *w = connect_wire(WIDE_WINDOW);

    GET(w, 1, "/large");
    client_half_close(w->fd);
    assert_int_equal(next_frame(w), HEADERS);
    assert_int_equal(read_body(w, 1), LARGE);
    assert_true(client_receives_eof(w->fd));
    child_stop(w->server);
}

TEST(a_file_that_shrinks_resets_only_its_stream)
{
    wire *w = connect_wire(0);

    GET(w, 1, "/large");
    assert_int_equal(next_frame(w), HEADERS);
    assert_int_equal(truncate(w->large_path, KIB(100)), 0);
    send_word(w, WINDOW_UPDATE, 1, WIDE_WINDOW);
    assert_int_equal(read_body(w, 1), KIB(100));
    assert_int_equal(w->last.type, RST_STREAM);
    assert_int_equal(word_at(w->last.payload), INTERNAL_ERROR);

    GET(w, 3, "/small");
    send_word(w, WINDOW_UPDATE, 3, SMALL);
    assert_int_equal(next_frame(w), HEADERS);
    assert_int_equal(read_body(w, 3), SMALL);
    assert_int_equal(child_fd_count(w->server), w->idle_fds);
}

TEST(a_stream_past_the_limit_is_refused)
{
    enum { REFUSED_STREAM = 7 };
    wire *w = connect_wire(0);

    for (uint32_t i = 0; i <= STREAMS; i++)
        GET(w, 2 * i + 1, "/small");
    while (next_frame(w) == HEADERS)
        continue;
    assert_int_equal(w->last.type, RST_STREAM);
    assert_int_equal(w->last.stream, 2 * STREAMS + 1);
    assert_int_equal(word_at(w->last.payload), REFUSED_STREAM);
}

TEST(a_client_that_does_not_read_costs_bounded_memory)
{
    /* Where huge pages are the default, they would round up whatever the server touches. */
    assert_int_equal(prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL), 0);
    wire *w = connect_wire(WIDE_WINDOW);
    assert_int_equal(prctl(PR_SET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL), 0);
    const size_t before = child_peak_bytes(w->server);

    for (uint32_t i = 0; i < STREAMS; i++)
        GET(w, 2 * i + 1, "/large");
    WAIT_UNTIL(child_fd_count(w->server) == w->idle_fds + STREAMS);
    sleep_ns(LULL_MS(200));
    const size_t growth = child_peak_bytes(w->server) - before;
    print_message("the server grew by %zu KiB\n", growth / 1024);
    if (process_uses_jemalloc())
        assert_in_range(growth, 0, MIB(24));
    client_reset(w->fd);
    WAIT_UNTIL(child_fd_count(w->server) == w->idle_fds - 1);
    child_stop(w->server);
}

/* HPACK's static table has 200, as one byte. Any other status is taken for 503. */
static bool is_served(wire *w)
{
    assert_int_equal(next_frame(w), HEADERS);
    assert_int_equal(w->last.flags & END_STREAM, w->last.payload[0] != 0x88);
    return w->last.payload[0] == 0x88;
}

TEST(stalled_streams_keep_within_the_memory_limit)
{
    enum { FITTING = 16 /* pieces of 64 KiB in a quarter of the limit */, CANCEL = 8 };
    guard_setenv("LULL_MEMORY_LIMIT", "4M");
    wire *w = connect_wire(0);

    for (uint32_t i = 0; i < STREAMS; i++) {
        GET(w, 2 * i + 1, "/large");
        assert_int_equal(is_served(w), i < FITTING);
    }
    send_word(w, RST_STREAM, 1, CANCEL);
    GET(w, 2 * STREAMS + 1, "/large");
    assert_true(is_served(w));
}

TEST(streams_that_are_reset_at_once_leave_nothing_behind)
{
    enum { CANCEL = 8 };
    wire *w = connect_wire(0);

    for (uint32_t i = 0; i < 9 * STREAMS; i++) {
        GET(w, 2 * i + 1, "/large");
        send_word(w, RST_STREAM, 2 * i + 1, CANCEL);
    }
    ping(w);
    WAIT_UNTIL(child_fd_count(w->server) == w->idle_fds);
    GET(w, 18 * STREAMS + 1, "/large");
    client_reset(w->fd);
    child_stop(w->server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_goodbye_serves_streams_that_were_on_their_way_and_no_later_ones),
        GUARDED(a_client_that_ignores_the_ping_does_not_hold_up_the_exit),
        GUARDED(a_client_that_half_closes_gets_its_answer),
        GUARDED(a_file_that_shrinks_resets_only_its_stream),
        GUARDED(a_stream_past_the_limit_is_refused),
        GUARDED(a_client_that_does_not_read_costs_bounded_memory),
        GUARDED(stalled_streams_keep_within_the_memory_limit),
        GUARDED(streams_that_are_reset_at_once_leave_nothing_behind),
    };
    return RUN_SUITE(tests);
}
