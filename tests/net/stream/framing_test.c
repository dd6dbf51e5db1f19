/* Each framing gives the same messages and errors wherever its stream is split. The longest message
 * is 4 bytes unless a test says otherwise. */
#include "tests/support/net/framed.h"

#include "net/framing/framing.h"

#define EXPECT(server, stream, transcript, error)                                                  \
    framed_expect(server, BYTES(stream), BYTES(transcript), error)

TEST(lines)
{
    framed *s = framed_serve((lull_framing)LULL_LINES(4));

    EXPECT(s, "abc\nabcd\nabcd\r\n\n\r\na\rb\n\r\r\n\0\n", "abc|abcd|abcd|||a\rb|\r|\0|", 0);
    EXPECT(s, "a\nabcde\nb\n", "a|", -EMSGSIZE);
    EXPECT(s, "a\nabcde\r\n", "a|", -EMSGSIZE);
    EXPECT(s, "a\nabcd\rx", "a|", -EMSGSIZE);
    EXPECT(s, "a\nb", "a|", -EPROTO);
    EXPECT(s, "a\n\r", "a|", -EPROTO);
}

TEST(a_delimiter)
{
    framed *s = framed_serve((lull_framing)LULL_DELIMITED("--+", 4));

    EXPECT(s, "abc--+abcd--+--+---+-+----+", "abc|abcd||-|-+--|", 0);
    EXPECT(s, "a--+abcde--+b--+", "a|", -EMSGSIZE);
    EXPECT(s, "a--+-------", "a|", -EMSGSIZE);
    EXPECT(s, "a--+b--", "a|", -EPROTO);
}

TEST(the_shortest_and_longest_delimiters)
{
    EXPECT(framed_serve((lull_framing)LULL_DELIMITED("\0", 4)), "abcd\0\0abcde\0", "abcd||",
           -EMSGSIZE);
    EXPECT(framed_serve((lull_framing)LULL_DELIMITED("0123456789abcde", 4)),
           "01230123456789abcde0123456789abcde", "0123||", 0);
}

TEST(the_first_delimiter_is_found_however_common_its_bytes_are)
{
    prng random = prng_new(1);
    for (unsigned round = 0; round < 20000; round++) {
        lull_framing framing = {.delimiter_len = (uint8_t)(1 + prng_below(&random, 6))};
        char text[400];
        const size_t len = prng_below(&random, sizeof text), letters = 2 + prng_below(&random, 20);
        for (size_t i = 0; i < framing.delimiter_len; i++)
            framing.delimiter[i] = (char)prng_below(&random, 2);
        for (size_t i = 0; i < len; i++)
            text[i] = (char)prng_below(&random, letters);
        assert_ptr_equal(framing_find_delimiter(&framing, text, len),
                         memmem(text, len, framing.delimiter, framing.delimiter_len));
    }
}

TEST(a_fixed_size)
{
    framed *s = framed_serve((lull_framing)LULL_FIXED(4));

    EXPECT(s, "abcdefghijkl", "abcd|efgh|ijkl|", 0);
    EXPECT(s, "abcdefg", "abcd|", -EPROTO);
    EXPECT(s, "abcde", "abcd|", -EPROTO);
}

static size_t put_frame(char *out, const lull_framing *framing, const char *message)
{
    const size_t count = framing->length_bytes, len = strlen(message);

    memset(out, 0, count);
    out[framing->little_endian ? 0 : count - 1] = (char)len;
    return (size_t)((char *)mempcpy(out + count, message, len) - out);
}

TEST(a_length_of_each_width_and_order)
{
    for (unsigned variant = 0; variant < 8; variant++) {
        const uint8_t count = (uint8_t)(1U << variant / 2);
        const lull_framing framing = LULL_LENGTH_AT(0, count, variant % 2, 0, 4);
        framed *s = framed_serve(framing);
        char stream[64];
        size_t whole = put_frame(stream, &framing, "abc");

        whole += put_frame(stream + whole, &framing, "");
        whole += put_frame(stream + whole, &framing, "abcd");
        put_frame(stream + whole, &framing, "abcde");
        framed_expect(s, (bytes){stream, whole}, BYTES("abc||abcd|"), 0);
        framed_expect(s, (bytes){stream, whole + count}, BYTES("abc||abcd|"), -EMSGSIZE);
        framed_expect(s, (bytes){stream, count + 2U}, BYTES(""), -EPROTO);
        framed_expect(s, (bytes){stream, 1}, BYTES(""), -EPROTO);
        framed_expect(s, (bytes){"\xff\xff\xff\xff\xff\xff\xff\xff", count}, BYTES(""), -EMSGSIZE);
        fixture_free_runtime(s->f);
    }
}

TEST(a_length_within_a_header)
{
    framed *s = framed_serve((lull_framing)LULL_LENGTH_AT(1, 2, false, -3, 5));

    EXPECT(s, "T\0\3U\0\4xV\0\5xy", "T\0\3|U\0\4x|V\0\5xy|", 0);
    EXPECT(s, "T\0\3U\0\6", "T\0\3|", -EMSGSIZE);
    EXPECT(s, "T\0\3U\0\2T\0\3", "T\0\3|", -EPROTO);
    EXPECT(s, "T\0\3U\0", "T\0\3|", -EPROTO);
}

TEST(a_length_that_leaves_out_a_trailer)
{
    EXPECT(framed_serve((lull_framing)LULL_LENGTH_AT(0, 1, false, 2, 4)), "\0xy\2wxyz\3",
           "xy|wxyz|", -EMSGSIZE);
    EXPECT(framed_serve((lull_framing)LULL_LENGTH_AT(0, 8, false, 2, 4)),
           "\xff\xff\xff\xff\xff\xff\xff\xffx", "", -EMSGSIZE);
}

TEST(varints)
{
    framed *s = framed_serve((lull_framing)LULL_VARINT(4));

    EXPECT(s, "\3xyz\0\4wxyz\x81\0x", "xyz||wxyz|x|", 0);
    EXPECT(s, "\1x\5", "x|", -EMSGSIZE);
    EXPECT(s, "\1x\x80\1", "x|", -EMSGSIZE);
    EXPECT(s, "\x81\x80\x80\x80\x80\x80\x80\x80\x80\2x", "", -EMSGSIZE);
    EXPECT(s, "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\0", "", -EPROTO);
    EXPECT(s, "\1x\x80", "x|", -EPROTO);
}

/* Frames such as <text>. One that begins with ! claims a header longer than itself. */
static int decode_brackets(lull_conn *conn, const void *data, size_t len, lull_frame *frame)
{
    const char *text = data;

    (void)conn;
    CHECK(frame->scanned < len && !memchr(text, '>', frame->scanned) && !frame->size);
    if (*text != '<' && *text != '!')
        return -EBADMSG;
    const char *end = memchr(text + frame->scanned, '>', len - frame->scanned);
    *frame = (lull_frame){.size = end ? (size_t)(end - text) + 1 : 0,
                          .header = *text == '!' ? SIZE_MAX : 1,
                          .trailer = 1,
                          .scanned = len};
    return 0;
}

TEST(a_decoder_of_the_programs_own)
{
    framed *s = framed_serve((lull_framing)LULL_DECODER(decode_brackets, 4));

    EXPECT(s, "<abc><><abcd>", "abc||abcd|", 0);
    EXPECT(s, "<a><abcde><b>", "a|", -EMSGSIZE);
    EXPECT(s, "<a>?<b>", "a|", -EBADMSG);
    EXPECT(s, "<a>!b>", "a|", -EPROTO);
    EXPECT(s, "<a><b", "a|", -EPROTO);
}

static void ignore(lull_conn *conn, const void *message, size_t len)
{
    (void)conn, (void)message, (void)len;
}

TEST(a_bad_framing_is_refused_with_its_cause)
{
    const struct {
        lull_handler handler;
        const char *cause;
    } cases[] = {
        {{.on_message = ignore}, "missing"},
        {{.framing = LULL_LINES(4)}, "needs on_message"},
        {{.on_message = ignore, .on_data = probe_on_data, .framing = LULL_LINES(4)}, "no on_data"},
        {{.on_message = ignore, .framing = LULL_LINES(MIB(1024) + 1)}, "1 GiB"},
        {{.on_message = ignore, .framing = LULL_DELIMITED("", 4)}, "delimiter"},
        {{.on_message = ignore, .framing = LULL_FIXED(0)}, "size"},
        {{.on_message = ignore, .framing = LULL_LENGTH(3, 4)}, "1, 2, 4 or 8"},
        {{.on_message = ignore, .framing = LULL_LENGTH_AT(UINT32_MAX, 1, false, 0, 4)}, "64 KiB"},
        {{.on_message = ignore, .framing = LULL_DECODER(NULL, 4)}, "decoder"},
        {{.on_message = ignore, .framing.kind = LULL_FRAMING_CUSTOM + 1}, "unknown"},
    };
    lull_runtime *runtime = fixture_runtime(fixture_new());

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(lull_listen(runtime, "127.0.0.1:0", &cases[i].handler, NULL, NULL),
                         -EINVAL);
        assert_holds(lull_error(), cases[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(lines),
        GUARDED(a_delimiter),
        GUARDED(the_shortest_and_longest_delimiters),
        GUARDED(the_first_delimiter_is_found_however_common_its_bytes_are),
        GUARDED(a_fixed_size),
        GUARDED(a_length_of_each_width_and_order),
        GUARDED(a_length_within_a_header),
        GUARDED(a_length_that_leaves_out_a_trailer),
        GUARDED(varints),
        GUARDED(a_decoder_of_the_programs_own),
        GUARDED(a_bad_framing_is_refused_with_its_cause),
    };
    return RUN_SUITE(tests);
}
