/* Messages on a connection: sending them, their cost, and how they meet pauses and shutdown. */
#include "tests/support/net/framed.h"

#include "net/conn/conn.h"
#include "runtime/driver/recv_buffer.h"

static void count(lull_conn *conn, const void *message, size_t len)
{
    (void)message, (void)len;
    probe_of(conn)->received++;
}

static void echo_message(lull_conn *conn, const void *message, size_t len)
{
    CHECK_EQUAL(lull_send_message(conn, message, len), 0);
    count(conn, message, len);
}

static probe *accept_framed(lull_framing framing,
                            void (*on_message)(lull_conn *, const void *, size_t))
{
    return probe_accept(fixture_new(),
                        (lull_handler){.framing = framing, .on_message = on_message});
}

static void expect_bytes(int fd, bytes wanted)
{
    char *actual = guard_alloc(wanted.len + 1);

    assert_int_equal(client_read(fd, actual, wanted.len), 0);
    assert_memory_equal(actual, wanted.data, wanted.len);
}

/* Its head, then len letters. */
static bytes long_frame(bytes head, size_t len)
{
    char *frame = guard_alloc(head.len + len);

    memset(mempcpy(frame, head.data, head.len), 'x', len);
    return (bytes){frame, head.len + len};
}

TEST(a_message_that_is_sent_back_has_the_frame_that_it_came_in)
{
    const struct {
        lull_framing framing;
        bytes wire;
    } cases[] = {
        {LULL_LINES(0), BYTES("one\n\na\rb\n")},
        {LULL_DELIMITED("--+", 0), BYTES("one--+--+----+")},
        {LULL_FIXED(2), BYTES("abcd")},
        {LULL_LENGTH(1, 0), long_frame(BYTES("\0\xff"), 255)},
        {LULL_LENGTH(2, 0), long_frame(BYTES("\xff\xff"), 65535)},
        {LULL_LENGTH(4, 0), long_frame(BYTES("\0\1\2\3"), 0x10203)},
        {LULL_LENGTH_AT(0, 8, true, 0, 0), long_frame(BYTES("\3\2\1\0\0\0\0\0"), 0x10203)},
        {LULL_LENGTH_AT(0, 2, false, -2, 0), BYTES("\0\2\0\3x")},
        {LULL_LENGTH_AT(2, 2, true, 1, 0), BYTES("ty\2\0xyz")},
        {LULL_VARINT(0), long_frame(BYTES("\0\x7f"), 127)},
        {LULL_VARINT(0), long_frame(BYTES("\x80\1"), 128)},
        {LULL_VARINT(0), long_frame(BYTES("\x80\x80\1"), 16384)},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        probe *p = accept_framed(cases[i].framing, echo_message);
        assert_int_equal(client_send(p->fd, cases[i].wire.data, cases[i].wire.len), 0);
        client_half_close(p->fd);
        expect_bytes(p->fd, cases[i].wire);
        probe_expect_orderly_end(p, cases[i].wire.len);
        fixture_free_runtime(p->f);
    }
}

typedef struct {
    lull_framing framing;
    bytes message;
    int result;
    bytes wire;
} attempt;

static const attempt *current;

static void make_attempt(lull_conn *conn)
{
    CHECK_EQUAL(lull_send_message(conn, current->message.data, current->message.len),
                current->result);
    CHECK_EQUAL(lull_send(conn, "!", 1), 0);
    lull_close(conn);
}

static int decode_nothing(lull_conn *conn, const void *data, size_t len, lull_frame *frame)
{
    (void)conn, (void)data, (void)len, (void)frame;
    return 0;
}

TEST(a_message_that_would_be_misread_is_refused_and_harms_nothing)
{
    const bytes nothing = BYTES("!"), too_long = long_frame(BYTES(""), 256);
    const attempt cases[] = {
        {LULL_LINES(0), BYTES("a\nb"), -EINVAL, nothing},
        {LULL_LINES(0), BYTES("a\r"), -EINVAL, nothing},
        {LULL_LINES(0), {NULL, 0}, 0, BYTES("\n!")},
        {LULL_DELIMITED("ab", 0), BYTES("xaby"), -EINVAL, nothing},
        {LULL_DELIMITED("\r\n\r\n", 0), BYTES("x\r\n"), -EINVAL, nothing},
        {LULL_DELIMITED("\r\n\r\n", 0), BYTES("x\r"), 0, BYTES("x\r\r\n\r\n!")},
        {LULL_FIXED(2), BYTES("a"), -EINVAL, nothing},
        {LULL_FIXED(2), BYTES("abc"), -EINVAL, nothing},
        {LULL_LENGTH(1, 0), too_long, -EMSGSIZE, nothing},
        {LULL_LENGTH_AT(0, 1, false, -1, 0), {too_long.data, 255}, -EMSGSIZE, nothing},
        {LULL_LENGTH_AT(0, 1, false, 2, 0), BYTES("a"), -EINVAL, nothing},
        {LULL_LENGTH_AT(1, 2, false, 0, 0), BYTES("T?"), -EINVAL, nothing},
        {LULL_LENGTH_AT(1, 2, false, 0, 0), BYTES("T??x"), 0, BYTES("T\0\1x!")},
        {LULL_DECODER(decode_nothing, 0), BYTES("a"), -EINVAL, nothing},
        {{.kind = LULL_FRAMING_NONE}, BYTES("a"), -EINVAL, nothing},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        probe *p = accept_framed(cases[i].framing, cases[i].framing.kind ? count : NULL);
        current = &cases[i];
        probe_do(p, make_attempt);
        expect_bytes(p->fd, cases[i].wire);
        assert_true(client_receives_eof(p->fd));
        client_half_close(p->fd);
        fixture_free_runtime(p->f);
    }
}

/* Answers y for a message that is still in its receive buffer, and n for a copy. */
static void say_whether_in_place(lull_conn *conn, const void *message, size_t len)
{
    const struct recv_buffer *buffer = conn_set(conn)->buffer;

    lull_send(conn, buffer && recv_buffer_covers(buffer, message, len) ? "y" : "n", 1);
}

TEST(only_a_frame_that_spans_buffers_is_copied)
{
    const struct {
        lull_framing framing;
        bytes first, second;
    } cases[] = {
        {LULL_LINES(0), BYTES("one\ntwo\nth"), BYTES("ree\nfour\nfive\n")},
        {LULL_LENGTH(2, 0), BYTES("\0\1x\0\1y\0"), BYTES("\1z\0\1x\0\1y")},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        probe *p = accept_framed(cases[i].framing, say_whether_in_place);
        framed_feed(p->f, p->fd, cases[i].first);
        framed_feed(p->f, p->fd, cases[i].second);
        expect_bytes(p->fd, BYTES("yynyy"));
    }
}

enum { HUGE_LEN = 64 << 20 };

static void expect_huge(lull_conn *conn, const void *message, size_t len)
{
    const char *text = message;

    CHECK(len == HUGE_LEN && text[0] == 'x' && memcmp(text, text + 1, len - 1) == 0);
    count(conn, message, len);
}

/* To scan or copy the frame again for each piece would take half a terabyte of reading. */
TEST(a_64_mib_frame_in_small_pieces_takes_linear_time)
{
    const struct {
        lull_framing framing;
        bytes head, tail;
    } cases[] = {{LULL_LINES(0), BYTES(""), BYTES("\r\n")},
                 {LULL_DELIMITED("\r\n\r\n", 0), BYTES(""), BYTES("\r\n\r\n")},
                 {LULL_LENGTH(4, 0), BYTES("\4\0\0\0"), BYTES("")}};
    const bytes part = long_frame(BYTES(""), MIB(1));

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture *f = fixture_new();
        f->config.recv_buffer_size = KIB(4);
        probe *p =
            probe_accept(f, (lull_handler){.framing = cases[i].framing, .on_message = expect_huge});
        assert_int_equal(client_send(p->fd, cases[i].head.data, cases[i].head.len), 0);
        for (size_t sent = 0; sent < HUGE_LEN; sent += part.len)
            assert_int_equal(client_send(p->fd, part.data, part.len), 0);
        assert_int_equal(client_send(p->fd, cases[i].tail.data, cases[i].tail.len), 0);
        WAIT_UNTIL(p->received == 1);
        fixture_free_runtime(f);
    }
}

TEST(a_length_takes_no_more_memory_than_a_few_times_what_has_come)
{
    probe *p = accept_framed((lull_framing)LULL_LENGTH(4, MIB(1024)), count);

    framed_feed(p->f, p->fd, BYTES("\x3f\0\0\0"));
    for (size_t len = 1, sent = 0; len <= MIB(4); len *= 2) {
        framed_feed(p->f, p->fd, long_frame(BYTES(""), len));
        sent += len;
        assert_in_range(fixture_stats(p->f).memory_held, 0, 16 * sent + KIB(1));
    }
}

static void reply_at_length(lull_conn *conn, const void *message, size_t len)
{
    count(conn, message, len);
    CHECK_EQUAL(probe_send_next(conn, KIB(400)), 0);
}

TEST(earlier_replies_arrive_before_an_oversized_frame_ends_the_connection)
{
    probe *p = accept_framed((lull_framing)LULL_LENGTH(4, KIB(1)), reply_at_length);

    framed_feed(p->f, p->fd, BYTES("\0\0\0\1x\1\0\0\0"));
    assert_int_equal(client_send_pattern(p->fd, 0, MIB(16)), 0);
    assert_in_range(fixture_stats(p->f).memory_held, 0, MIB(1));
    const client_stream stream = client_read_to_end(p->fd, 0);
    assert_int_equal(stream.bytes, KIB(400));
    assert_true(stream.intact);
    assert_int_equal(stream.error, -ECONNRESET);
    assert_int_equal(probe_outcome(p)->error, -EMSGSIZE);
    assert_int_equal(p->outcome.delivered, KIB(400));
    assert_int_equal(p->received, 1);
}

TEST(eof_inside_a_frame_is_an_error_after_the_earlier_replies)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){.framing = LULL_LINES(0),
                                                          .on_message = reply_at_length,
                                                          .on_eof = probe_on_eof});

    framed_feed(p->f, p->fd, BYTES("whole\nhalf"));
    client_half_close(p->fd);
    assert_int_equal(client_read_to_end(p->fd, 0).bytes, KIB(400));
    assert_int_equal(probe_outcome(p)->error, -EPROTO);
    assert_int_equal(p->outcome.discarded, 4);
    assert_int_equal(p->eofs, 0);
}

TEST(a_decoder_that_never_decides_holds_bounded_memory)
{
    probe *p = accept_framed((lull_framing)LULL_DECODER(decode_nothing, KIB(1)), count);

    client_send_pattern(p->fd, 0, KIB(128));
    assert_int_equal(probe_outcome(p)->error, -EMSGSIZE);
}

static void echo_and_pause(lull_conn *conn, const void *message, size_t len)
{
    echo_message(conn, message, len);
    lull_pause(conn);
}

TEST(a_pause_acts_between_messages_and_eof_waits_for_them)
{
    probe *p = accept_framed((lull_framing)LULL_LINES(2), echo_and_pause);

    framed_feed(p->f, p->fd, BYTES("a\nbb\nc\n"));
    client_half_close(p->fd);
    for (unsigned seen = 1; seen <= 3; seen++) {
        WAIT_UNTIL(p->received == seen);
        probe_settle(p);
        assert_int_equal(p->received, seen);
        if (seen < 3)
            probe_do(p, lull_resume);
    }
    expect_bytes(p->fd, BYTES("a\nbb\nc\n"));
    probe_expect_orderly_end(p, 7);
}

static void say_drain(lull_conn *conn)
{
    lull_send_message(conn, "drain", 5);
}

static probe *drain_inside_a_frame(uint64_t linger_ns)
{
    fixture *f = fixture_new();

    f->config.linger_ns = linger_ns;
    probe *p = probe_accept(f, (lull_handler){.framing = LULL_LINES(0),
                                              .on_message = echo_message,
                                              .on_drain = say_drain});
    framed_feed(f, p->fd, BYTES("one\ntw"));
    lull_shutdown(f->runtime);
    expect_bytes(p->fd, BYTES("one\ndrain\n"));
    return p;
}

TEST(the_input_cut_completes_the_frame_that_had_begun_and_no_other)
{
    probe *p = drain_inside_a_frame(LULL_SECONDS(WAIT_LIMIT_S));

    framed_feed(p->f, p->fd, BYTES("o"));
    framed_feed(p->f, p->fd, BYTES("\nthree\nfou"));
    expect_bytes(p->fd, BYTES("two\n"));
    assert_true(client_receives_eof(p->fd));
    client_half_close(p->fd);
    assert_true(fixture_wait(p->f)->clean);
    probe_expect_orderly_end(p, 14);
    assert_int_equal(p->outcome.discarded, 9);
}

TEST(the_input_cut_drops_a_frame_that_stays_unfinished)
{
    probe *p = drain_inside_a_frame(LULL_MS(20));

    assert_true(client_receives_eof(p->fd));
    assert_true(fixture_wait(p->f)->clean);
    probe_expect_orderly_end(p, 10);
    assert_int_equal(p->outcome.discarded, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_message_that_is_sent_back_has_the_frame_that_it_came_in),
        GUARDED(a_message_that_would_be_misread_is_refused_and_harms_nothing),
        GUARDED(only_a_frame_that_spans_buffers_is_copied),
        GUARDED(a_64_mib_frame_in_small_pieces_takes_linear_time),
        GUARDED(a_length_takes_no_more_memory_than_a_few_times_what_has_come),
        GUARDED(earlier_replies_arrive_before_an_oversized_frame_ends_the_connection),
        GUARDED(eof_inside_a_frame_is_an_error_after_the_earlier_replies),
        GUARDED(a_decoder_that_never_decides_holds_bounded_memory),
        GUARDED(a_pause_acts_between_messages_and_eof_waits_for_them),
        GUARDED(the_input_cut_completes_the_frame_that_had_begun_and_no_other),
        GUARDED(the_input_cut_drops_a_frame_that_stays_unfinished),
    };
    return RUN_SUITE(tests);
}
