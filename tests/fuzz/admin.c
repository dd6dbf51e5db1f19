/* The input is a request to the admin endpoint. What is read does not depend on the split. */
#include "shutdown/admin/http.h"
#include "tests/fuzz/fuzz.h"

static uint64_t read_in_pieces(const uint8_t *data, size_t len, size_t most)
{
    struct http_progress progress = {0};
    enum http_status status = HTTP_INCOMPLETE;
    uint64_t digest = 0;
    for (size_t arrived = 0; arrived < len && status == HTTP_INCOMPLETE;) {
        arrived = piece_end(data, len, arrived, most);
        char *copy = exact_copy(data, arrived);
        struct http_request request;
        status = http_parse(&request, &progress, (struct span){copy, arrived});
        if (status == HTTP_OK) {
            MUST(request.len <= arrived && request.len <= HTTP_HEAD_MAX);
            MUST(copy[request.len - 1] == '\n');
            digest = request.len << 2 | (unsigned)request.head_only << 1 | request.keep_alive;
            digest_add(&digest, request.path.data, request.path.len);
        }
        free(copy);
    }
    MUST(*http_reason(status));
    return digest + status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    const uint64_t whole = read_in_pieces(data, len, WHOLE);
    MUST(read_in_pieces(data, len, BYTEWISE) == whole);
    MUST(read_in_pieces(data, len, SMALL_PIECES) == whole);
    return 0;
}
