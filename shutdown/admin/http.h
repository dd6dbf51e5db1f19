/* As much of HTTP/1 as probes and scrapers use: requests without a body. */
#ifndef SHUTDOWN_ADMIN_HTTP_H
#define SHUTDOWN_ADMIN_HTTP_H

#include <stdbool.h>
#include <stddef.h>

enum { HTTP_HEAD_MAX = 16 << 10 };

enum http_status {
    HTTP_INCOMPLETE = 0,
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_TIMEOUT = 408,
    HTTP_TOO_LARGE = 431,
    HTTP_UNAVAILABLE = 503,
    HTTP_BAD_VERSION = 505
};

struct span {
    const char *data;
    size_t len;
};

struct http_request {
    size_t len;       /* of the input that it took up */
    struct span path; /* without the query */
    bool head_only;
    bool keep_alive;
};

/* Zero it for each request. It keeps the cost linear when the request comes in pieces. */
struct http_progress {
    size_t scanned;
    bool begun; /* a line that is not empty has passed */
};

/* `input` starts where the request does, at every call. Any status but HTTP_OK and HTTP_INCOMPLETE
 * is the answer to give, after which the connection must close. */
enum http_status http_parse(struct http_request *out, struct http_progress *progress,
                            struct span input);

const char *http_reason(enum http_status status);

bool span_is(struct span span, const char *text);

#endif
