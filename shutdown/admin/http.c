#include "shutdown/admin/http.h"

#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define TOKEN_CHARACTERS LETTERS "0123456789!#$%&'*+-.^_`|~"

bool span_is(struct span span, const char *text)
{
    return span.len == strlen(text) && memcmp(span.data, text, span.len) == 0;
}

/* Not strncasecmp(), which follows the host's locale. `word` is in lower case. */
static bool span_is_word(struct span span, const char *word)
{
    bool same = span.len == strlen(word);
    for (size_t i = 0; same && i < span.len; i++) {
        const char byte = span.data[i];
        same = (byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte) == word[i];
    }
    return same;
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static bool is_token(struct span span)
{
    bool valid = span.len > 0;
    for (size_t i = 0; valid && i < span.len; i++)
        valid = is_one_of(span.data[i], TOKEN_CHARACTERS);
    return valid;
}

static bool skip_prefix(struct span *span, const char *prefix)
{
    const size_t len = strlen(prefix);
    if (span->len < len || memcmp(span->data, prefix, len) != 0)
        return false;
    *span = (struct span){span->data + len, span->len - len};
    return true;
}

/* Takes what comes before the separator, and drops that too; or takes all, if there is none. */
static struct span take_until(struct span *rest, char separator)
{
    const char *found = memchr(rest->data, separator, rest->len);
    const struct span taken = {rest->data, found ? (size_t)(found - rest->data) : rest->len};
    const size_t used = taken.len + (found != NULL);
    *rest = (struct span){rest->data + used, rest->len - used};
    return taken;
}

static struct span take_line(struct span *rest)
{
    struct span line = take_until(rest, '\n');
    line.len -= line.len && line.data[line.len - 1] == '\r';
    return line;
}

static struct span trimmed(struct span span)
{
    while (skip_prefix(&span, " ") || skip_prefix(&span, "\t"))
        ;
    while (span.len && is_one_of(span.data[span.len - 1], " \t"))
        span.len--;
    return span;
}

static bool lists(struct span list, const char *word)
{
    while (list.len)
        if (span_is_word(trimmed(take_until(&list, ',')), word))
            return true;
    return false;
}

/* Finds the empty line that ends the head. A byte that no head has, such as the first of a TLS
 * hello, is refused at once. */
static enum http_status find_end(struct http_progress *progress, struct span input)
{
    for (; progress->scanned < input.len; progress->scanned++) {
        const size_t at = progress->scanned;
        const unsigned char byte = (unsigned char)input.data[at];
        const bool after_return = at > 0 && input.data[at - 1] == '\r';
        if (at == HTTP_HEAD_MAX)
            return HTTP_TOO_LARGE;
        if (byte != '\n' &&
            (after_return || byte == '\x7f' || (byte < ' ' && byte != '\r' && byte != '\t')))
            return HTTP_BAD_REQUEST;
        if (byte == '\n' && progress->begun && input.data[at - 1 - after_return] == '\n')
            return HTTP_OK;
        progress->begun |= byte != '\r' && byte != '\n';
    }
    return HTTP_INCOMPLETE;
}

static struct span path_of(struct span target)
{
    struct span path = take_until(&target, '?');
    if (skip_prefix(&path, "http://"))
        while (path.len && *path.data != '/')
            path = (struct span){path.data + 1, path.len - 1};
    return path;
}

/* OPTIONS is what HAProxy's check sends, unless it is told a method. */
static enum http_status read_request_line(struct http_request *out, struct span line)
{
    const struct span method = take_until(&line, ' ');
    const struct span target = take_until(&line, ' ');
    if (!is_token(method) || !target.len || !skip_prefix(&line, "HTTP/"))
        return HTTP_BAD_REQUEST;
    out->path = path_of(target);
    out->head_only = span_is(method, "HEAD");
    out->keep_alive = span_is(line, "1.1");
    if (!out->keep_alive && !span_is(line, "1.0"))
        return HTTP_BAD_VERSION;
    return out->head_only || span_is(method, "GET") || span_is(method, "OPTIONS") ? HTTP_OK
                                                                                  : HTTP_BAD_METHOD;
}

/* A body is refused, so that no part of one can be taken for a request. */
static enum http_status read_headers(struct http_request *out, struct span rest)
{
    bool closes = false;
    for (struct span line; (line = take_line(&rest)).len;) {
        const size_t whole = line.len;
        const struct span name = take_until(&line, ':');
        if (name.len == whole || !is_token(name) || span_is_word(name, "transfer-encoding") ||
            (span_is_word(name, "content-length") && !span_is(trimmed(line), "0")))
            return HTTP_BAD_REQUEST;
        if (span_is_word(name, "connection")) {
            closes |= lists(line, "close");
            out->keep_alive |= lists(line, "keep-alive");
        }
    }
    out->keep_alive &= !closes;
    return HTTP_OK;
}

enum http_status http_parse(struct http_request *out, struct http_progress *progress,
                            struct span input)
{
    *out = (struct http_request){0};
    enum http_status status = find_end(progress, input);
    if (status != HTTP_OK)
        return status;
    out->len = input.len = progress->scanned + 1;
    struct span line;
    while (!(line = take_line(&input)).len)
        ;
    status = read_request_line(out, line);
    return status == HTTP_OK ? read_headers(out, input) : status;
}

const char *http_reason(enum http_status status)
{
    switch (status) {
    case HTTP_OK:
        return "OK";
    case HTTP_NOT_FOUND:
        return "Not Found";
    case HTTP_BAD_METHOD:
        return "Method Not Allowed";
    case HTTP_TIMEOUT:
        return "Request Timeout";
    case HTTP_TOO_LARGE:
        return "Request Header Fields Too Large";
    case HTTP_UNAVAILABLE:
        return "Service Unavailable";
    case HTTP_BAD_VERSION:
        return "HTTP Version Not Supported";
    case HTTP_INCOMPLETE:
    case HTTP_BAD_REQUEST:
        break;
    }
    return "Bad Request";
}
