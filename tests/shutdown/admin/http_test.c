/* The admin endpoint's request parser. */
#include "tests/support/suite.h"

#include "shutdown/admin/http.h"

#include <stdlib.h>

static const struct sample {
    const char *text;
    enum http_status status;
    const char *path;
    bool keep_alive, head_only;
} samples[] = {
    {"GET /ready HTTP/1.1\r\nHost: 10.1.2.3:9000\r\nUser-Agent: kube-probe/1.30\r\n"
     "Accept: */*\r\nConnection: close\r\n\r\n",
     HTTP_OK, "/ready", false, false},
    {"GET /metrics?name[]=a HTTP/1.1\r\nAccept: text/plain;version=0.0.4;q=0.5,*/*;q=0.1\r\n"
     "Accept-Encoding: gzip\r\n\r\n",
     HTTP_OK, "/metrics", true, false},
    {"OPTIONS /ready HTTP/1.0\r\ncontent-length: 0\r\n\r\n", HTTP_OK, "/ready", false, false},
    {"HEAD /live HTTP/1.0\r\nCONNECTION:TE , Keep-Alive\t\r\n\r\n", HTTP_OK, "/live", true, true},
    {"GET / HTTP/1.1\r\nConnection: close\r\nConnection: keep-alive\r\n\r\n", HTTP_OK, "/", false,
     false},
    {"\r\n\nGET /live HTTP/1.1\nEmpty:\n\n", HTTP_OK, "/live", true, false},
    {"GET http://host:1/live?a/b HTTP/1.1\r\n\r\n", HTTP_OK, "/live", true, false},
    {.text = "POST /ready HTTP/1.1\r\nContent-Length: 2\r\n\r\n", HTTP_BAD_METHOD},
    {.text = "get /ready HTTP/1.1\r\n\r\n", HTTP_BAD_METHOD},
    {.text = "PRI * HTTP/2.0\r\n\r\n", HTTP_BAD_VERSION},
    {.text = "GET /ready\r\n\r\n", HTTP_BAD_REQUEST},
    {.text = "GET  /ready HTTP/1.1\r\n\r\n", HTTP_BAD_REQUEST},
    {.text = "GET / HTTP/1.1\r\nContent-Length: 5\r\n\r\n", HTTP_BAD_REQUEST},
    {.text = "GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", HTTP_BAD_REQUEST},
    {.text = "GET / HTTP/1.1\r\nContent-Length : 5\r\n\r\n", HTTP_BAD_REQUEST},
    {.text = "GET / HTTP/1.1\r\nA: b\r\n folded\r\n\r\n", HTTP_BAD_REQUEST},
    {.text = "GET / HTTP/1.1\r\nNoColon\r\n\r\n", HTTP_BAD_REQUEST},
    {.text = "GET / HTTP/1.1\rA", HTTP_BAD_REQUEST},
    {.text = "\x16", HTTP_BAD_REQUEST},
};

TEST(a_request_reads_the_same_wherever_it_is_split)
{
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        const size_t len = strlen(sample->text);
        for (size_t split = 0; split < len; split++) {
            struct http_progress progress = {0};
            struct http_request request;
            assert_int_equal(http_parse(&request, &progress, (struct span){sample->text, split}),
                             HTTP_INCOMPLETE);
            assert_int_equal(progress.scanned, split);
            if (http_parse(&request, &progress, (struct span){sample->text, len}) != sample->status)
                fail_msg("the wrong status for %s", sample->text);
            if (sample->status != HTTP_OK)
                continue;
            assert_int_equal(request.len, len);
            assert_true(span_is(request.path, sample->path));
            assert_int_equal(request.keep_alive, sample->keep_alive);
            assert_int_equal(request.head_only, sample->head_only);
        }
    }
}

static enum http_status parse_head_of(size_t len)
{
    static const char start[] = "GET / HTTP/1.1\r\nCookie: ";
    char *text = memset(guard_alloc(len), 'a', len);
    memcpy(text, start, sizeof start - 1);
    text[len - 2] = text[len - 1] = '\n';
    return http_parse(&(struct http_request){0}, &(struct http_progress){0},
                      (struct span){text, len});
}

TEST(a_head_has_a_limit)
{
    assert_int_equal(parse_head_of(HTTP_HEAD_MAX), HTTP_OK);
    assert_int_equal(parse_head_of(HTTP_HEAD_MAX + 1), HTTP_TOO_LARGE);
}

/* The copy is exact in size, so that a sanitizer sees any read beyond it. */
TEST(a_damaged_request_is_never_read_beyond_its_end)
{
    static const char damage[] = "\r\n \t:,?/\x80";
    unsigned seed = 1, accepted = 0;
    for (unsigned round = 0; round < 50000; round++) {
        const char *text = samples[round % COUNT_OF(samples)].text;
        const size_t len = strlen(text);
        char *copy = malloc(len);
        assert_non_null(copy);
        for (size_t i = 0; i < len; i++)
            copy[i] =
                (rand_r(&seed) % 32 ? text + i : damage + (size_t)rand_r(&seed) % sizeof damage)[0];
        struct http_request got;
        if (http_parse(&got, &(struct http_progress){0}, (struct span){copy, len}) == HTTP_OK) {
            accepted++;
            CHECK(got.len <= len && copy[got.len - 1] == '\n');
            CHECK(got.path.data >= copy && got.path.data + got.path.len < copy + got.len);
        }
        free(copy);
    }
    assert_true(accepted > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_request_reads_the_same_wherever_it_is_split),
        GUARDED(a_head_has_a_limit),
        GUARDED(a_damaged_request_is_never_read_beyond_its_end),
    };
    return RUN_SUITE(tests);
}
