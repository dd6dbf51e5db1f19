/* kv's parser, fed with every way in which TCP may cut its input. */
#include "examples/kv/request.h"
#include "tests/support/suite.h"

#include <stdio.h>
#include <stdlib.h>

/* Feeds a stream as lull does, and writes down what comes out. */
struct feed {
    struct request_progress progress;
    size_t consumed;
    bool broken;
    char said[2048];
};

static void say(struct feed *feed, const char *text, size_t len)
{
    const size_t used = strlen(feed->said);

    snprintf(feed->said + used, sizeof feed->said - used, "%.*s|", (int)len, text);
}

static bool take_one(struct feed *feed, const char *stream, size_t arrived)
{
    /* A copy of the exact size: leftovers move, and a sanitizer sees a read past the end. */
    const size_t len = arrived - feed->consumed;
    char *copy = memcpy(malloc(len), stream + feed->consumed, len);
    struct request request;
    const enum request_status status =
        request_parse(&request, &feed->progress, (struct bytes){copy, len});

    feed->broken = status == REQUEST_BROKEN;
    if (status == REQUEST_REFUSED || status == REQUEST_BROKEN)
        say(feed, request.error, strlen(request.error));
    for (size_t i = 0; status == REQUEST_READY && i < request.argc; i++)
        say(feed, request.argv[i].data, request.argv[i].len);
    if (status == REQUEST_READY || status == REQUEST_REFUSED) {
        say(feed, "", 0);
        feed->consumed += request.len;
    }
    request_free(&request);
    free(copy);
    return status != REQUEST_PARTIAL;
}

static void arrive(struct feed *feed, const char *stream, size_t arrived)
{
    while (!feed->broken && feed->consumed < arrived && take_one(feed, stream, arrived))
        continue;
}

/* Each word of the result ends with a bar, and so does each command. */
static void expect(const char *stream, const char *result)
{
    const size_t len = strlen(stream);
    struct feed bytewise = {0};

    for (size_t first = 0; first <= len; first++) {
        for (size_t second = first; second <= len; second++) {
            struct feed feed = {0};
            arrive(&feed, stream, first);
            arrive(&feed, stream, second);
            arrive(&feed, stream, len);
            assert_string_equal(feed.said, result);
        }
        arrive(&bytewise, stream, first);
    }
    assert_string_equal(bytewise.said, result);
}

TEST(arrays_and_lines_mix)
{
    expect("*3\r\n$3\r\nSET\r\n$0\r\n\r\n$12\r\n*1\r\n$2\r\nab\r\n\r\nPING\r\n*0\r\n\r\n"
           "*1\r\n$4\r\nPING\r\n*1\r\n$4\r\nPI",
           "SET||*1\r\n$2\r\nab\r\n||PING||||PING||");
}

TEST(many_arguments_keep_their_order)
{
    expect("*10\r\n$1\r\n0\r\n$1\r\n1\r\n$1\r\n2\r\n$1\r\n3\r\n$1\r\n4\r\n$1\r\n5\r\n$1\r\n6\r\n"
           "$1\r\n7\r\n$1\r\n8\r\n$1\r\n9\r\na b c d e f g h i j\n",
           "0|1|2|3|4|5|6|7|8|9||a|b|c|d|e|f|g|h|i|j||");
}

TEST(lines_are_read_as_people_type_them)
{
    expect("  set \t a   b \r\nget a\n", "set|a|b||get|a||");
    expect("\xEF\xBB\xBFPING\r\n", "PING||");
    expect("set \"a b\" 'c d' \"\" ''\n", "set|a b|c d||||");
    expect("\"\\x41\\n\\t\\\"\\\\\\xZ\\x4\" 'it\\'s \\n' C:\\new\n",
           "A\n\t\"\\xZx4|it's \\n|C:\\new||");
    expect("\"it's\" 'say \"hi\"' k=\"a b\" caf\xC3\xA9\n", "it's|say \"hi\"|k=a b|caf\xC3\xA9||");
}

#define PROTOCOL_ERROR "ERR Protocol error: "

TEST(a_bad_quote_costs_only_its_line)
{
    static const char *const lines[] = {"set a \"b\r\nPING\n", "set a it's\nPING\n",
                                        "set \"a\"b\nPING\n", "set \"a\\\nPING\n"};

    for (size_t i = 0; i < COUNT_OF(lines); i++)
        expect(lines[i], PROTOCOL_ERROR "unbalanced quotes in request||PING||");
}

TEST(bad_framing_breaks_the_stream)
{
    expect("*x\r\nPING\n", PROTOCOL_ERROR "invalid multibulk length|");
    expect("*\r\n", PROTOCOL_ERROR "invalid multibulk length|");
    expect("*1\n$4\nPING\n", PROTOCOL_ERROR "invalid multibulk length|");
    expect("*1\r\n:4\r\n", PROTOCOL_ERROR "expected '$'|");
    expect("*1\r\n$-1\r\n", PROTOCOL_ERROR "invalid bulk length|");
    expect("*1\r\n$00000", PROTOCOL_ERROR "invalid bulk length|");
    expect("*1\r\n$3\r\nPING\r\n", PROTOCOL_ERROR "expected CRLF after a bulk string|");
}

TEST(lengths_are_refused_before_their_bytes_come)
{
    expect("*1048576\r\n", "");
    expect("*1048577", PROTOCOL_ERROR "a command may have 1048576 arguments at most|");
    expect("*1\r\n$33554432\r\n", "");
    expect("*1\r\n$33554433", PROTOCOL_ERROR "an argument may have 32 MiB at most|");
    expect("*1\r\n$18446744073709551617\r\n",
           PROTOCOL_ERROR "an argument may have 32 MiB at most|");
}

static enum request_status parse(struct request_progress *progress, const char *data, size_t len)
{
    struct request request;
    const enum request_status status = request_parse(&request, progress, (struct bytes){data, len});

    request_free(&request);
    return status;
}

TEST(a_line_has_a_limit)
{
    char *line = memset(guard_alloc(MAX_LINE + 1), 'a', MAX_LINE + 1);
    struct request_progress progress = {0};

    line[MAX_LINE] = '\n';
    assert_int_equal(parse(&progress, line + 1, MAX_LINE), REQUEST_READY);
    assert_int_equal(parse(&progress, line, MAX_LINE - 1), REQUEST_PARTIAL);
    assert_int_equal(parse(&progress, line, MAX_LINE + 1), REQUEST_BROKEN);
}

/* Spoiling what has been checked shows that it is not read again, which would be quadratic. */
TEST(a_new_piece_does_not_cost_the_earlier_ones)
{
    char array[] = "*3\r\n$1\r\na\r\n$1\r\nb\r\n", line[] = "GET abc";
    struct request_progress progress = {0};

    assert_int_equal(parse(&progress, array, 13), REQUEST_PARTIAL);
    array[4] = '?';
    assert_int_equal(parse(&progress, array, sizeof array - 1), REQUEST_PARTIAL);

    progress = (struct request_progress){0};
    assert_int_equal(parse(&progress, line, 5), REQUEST_PARTIAL);
    line[3] = '\n';
    assert_int_equal(parse(&progress, line, sizeof line - 1), REQUEST_PARTIAL);
}

TEST(any_bytes_parse_the_same_however_they_are_cut)
{
    static const char *const pieces[] = {"*", "$",  "1",  "2", "0", "\r\n", "\n",     "\r",
                                         " ", "\"", "\\", "'", "x", "a",    "*1\r\n", "$1\r\n"};
    prng random = prng_new(0);

    for (int round = 0; round < 1000; round++) {
        char stream[64] = "", *end = stream;
        struct feed whole = {0};

        for (int i = 0; i < 10; i++)
            end = stpcpy(end, pieces[prng_below(&random, COUNT_OF(pieces))]);
        arrive(&whole, stream, strlen(stream));
        expect(stream, whole.said);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(arrays_and_lines_mix),
        GUARDED(many_arguments_keep_their_order),
        GUARDED(lines_are_read_as_people_type_them),
        GUARDED(a_bad_quote_costs_only_its_line),
        GUARDED(bad_framing_breaks_the_stream),
        GUARDED(lengths_are_refused_before_their_bytes_come),
        GUARDED(a_line_has_a_limit),
        GUARDED(a_new_piece_does_not_cost_the_earlier_ones),
        GUARDED(any_bytes_parse_the_same_however_they_are_cut),
    };
    return RUN_SUITE(tests);
}
