/* The input is what a client sends to kv. The commands and errors do not depend on the split. */
#include "examples/kv/request.h"
#include "tests/fuzz/fuzz.h"

struct stream {
    struct request_progress progress;
    size_t consumed;
    uint64_t digest;
};

static enum request_status take_one(struct stream *stream, const uint8_t *data, size_t arrived)
{
    const size_t len = arrived - stream->consumed;
    char *copy = exact_copy(data + stream->consumed, len);
    struct request request;
    const enum request_status status =
        request_parse(&request, &stream->progress, (struct bytes){copy, len});
    if (status == REQUEST_REFUSED || status == REQUEST_BROKEN)
        digest_add(&stream->digest, request.error, strlen(request.error));
    for (size_t i = 0; status == REQUEST_READY && i < request.argc; i++)
        digest_add(&stream->digest, request.argv[i].data, request.argv[i].len);
    if (status == REQUEST_READY || status == REQUEST_REFUSED) {
        MUST(request.len > 0 && request.len <= len);
        stream->consumed += request.len;
        digest_add(&stream->digest, &stream->consumed, sizeof stream->consumed);
    }
    request_free(&request);
    free(copy);
    return status;
}

static uint64_t read_in_pieces(const uint8_t *data, size_t len, size_t most)
{
    struct stream stream = {0};
    enum request_status status = REQUEST_PARTIAL;
    for (size_t arrived = 0; arrived < len && status != REQUEST_BROKEN;) {
        arrived = piece_end(data, len, arrived, most);
        do
            status = take_one(&stream, data, arrived);
        while (stream.consumed < arrived && (status == REQUEST_READY || status == REQUEST_REFUSED));
    }
    return stream.digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    const uint64_t whole = read_in_pieces(data, len, WHOLE);
    MUST(read_in_pieces(data, len, BYTEWISE) == whole);
    MUST(read_in_pieces(data, len, SMALL_PIECES) == whole);
    return 0;
}
