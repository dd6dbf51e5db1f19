#include "net/framing/framing.h"

#include "net/socket/close.h"
#include "net/stream/input.h"
#include "runtime/util/error.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

enum { MAX_MESSAGE = 1 << 30, MAX_OVERHEAD = 64 << 10 };
enum { FREE_MISSES = 8, BYTES_PER_MISS = 16 };

/* The built-in decoders have lull_decode_fn's contract. None looks further than the longest frame,
 * so that the result does not depend on how the stream was split. */

static int decode_line(lull_conn *conn, const void *data, size_t len, lull_frame *frame)
{
    const size_t longest = conn_handler(conn)->framing.max + 2;
    const char *line = data;
    len = min_u64(len, longest);
    const char *end = memchr(line + frame->scanned, '\n', len - frame->scanned);
    frame->scanned = len;
    if (!end)
        return len == longest ? -EMSGSIZE : 0;
    frame->size = (size_t)(end - line) + 1;
    frame->trailer = end > line && end[-1] == '\r' ? 2 : 1;
    return 0;
}

/* memchr() is many times faster than memmem(), as long as its byte is rare. */
const char *framing_find_delimiter(const lull_framing *framing, const char *data, size_t len)
{
    const size_t size = framing->delimiter_len;
    for (size_t at = 0, misses = 0; at + size <= len; at++, misses++) {
        if (misses > FREE_MISSES + at / BYTES_PER_MISS)
            return memmem(data + at, len - at, framing->delimiter, size);
        const char *start = memchr(data + at, framing->delimiter[0], len - at - size + 1);
        if (!start)
            break;
        size_t same = 1;
        while (same < size && start[same] == framing->delimiter[same])
            same++;
        if (same == size)
            return start;
        at = (size_t)(start - data);
    }
    return NULL;
}

static int decode_delimited(lull_conn *conn, const void *data, size_t len, lull_frame *frame)
{
    const lull_framing *framing = &conn_handler(conn)->framing;
    const size_t longest = framing->max + framing->delimiter_len;
    const size_t from = sat_sub(frame->scanned, framing->delimiter_len - 1U);
    const char *bytes = data;
    len = min_u64(len, longest);
    const char *end = framing_find_delimiter(framing, bytes + from, len - from);
    frame->scanned = len;
    if (!end)
        return len == longest ? -EMSGSIZE : 0;
    frame->trailer = framing->delimiter_len;
    frame->size = (size_t)(end - bytes) + frame->trailer;
    return 0;
}

static int decode_fixed(lull_conn *conn, const void *data, size_t len, lull_frame *frame)
{
    (void)data;
    (void)len;
    frame->size = conn_handler(conn)->framing.max;
    return 0;
}

static int decode_length(lull_conn *conn, const void *data, size_t len, lull_frame *frame)
{
    const lull_framing *framing = &conn_handler(conn)->framing;
    const size_t count = framing->length_bytes, header = framing->length_offset + count;
    if (len < header)
        return 0;
    const unsigned char *field = (const unsigned char *)data + framing->length_offset;
    uint64_t value = 0;
    if (likely(len - framing->length_offset >= sizeof value))
        memcpy(&value, field, sizeof value);
    else
        memcpy(&value, field, count);
    const size_t spare_bits = 64 - 8 * count;
    value = (framing->little_endian ? le64toh(value) << spare_bits : be64toh(value)) >> spare_bits;
    if (value > INT64_MAX / 2)
        return -EMSGSIZE;
    const int64_t follows = (int64_t)value + framing->length_adjustment;
    if (follows < 0)
        return -EPROTO;
    frame->size = sat_add(header, (uint64_t)follows);
    frame->header = framing->length_offset ? 0 : header;
    return 0;
}

static int decode_varint(lull_conn *conn, const void *data, size_t len, lull_frame *frame)
{
    (void)conn;
    const unsigned char *digits = data;
    uint64_t value = 0;
    for (size_t i = 0; i < min_u64(len, VARINT_MAX_BYTES); i++) {
        const uint64_t digit = digits[i] & (VARINT_MORE - 1);
        if (digit > (uint64_t)MAX_MESSAGE >> (i * VARINT_DIGIT_BITS))
            return -EMSGSIZE;
        value |= digit << (i * VARINT_DIGIT_BITS);
        if (!(digits[i] & VARINT_MORE)) {
            frame->header = i + 1;
            frame->size = frame->header + value;
            return 0;
        }
    }
    return len < VARINT_MAX_BYTES ? 0 : -EPROTO;
}

static __attribute__((cold)) size_t reject(lull_conn *conn, int error)
{
    if (error == -EMSGSIZE)
        conn_explain(conn, "a message is longer than the limit of %zu bytes",
                     conn_handler(conn)->framing.max);
    else if (error == -EPROTO)
        conn_explain(conn, "a frame is malformed");
    close_with_error(conn, error);
    return 0;
}

/* One frame a call, so that pauses, backpressure and the input cut act between messages. */
static inline __attribute__((always_inline)) size_t take_frame(lull_conn *conn, const void *data,
                                                               size_t len, lull_decode_fn *decode)
{
    const lull_handler *handler = conn_handler(conn);
    size_t *scanned = input_scanned(conn);
    lull_frame frame = {.scanned = *scanned};
    const int error = decode(conn, data, len, &frame);
    if (unlikely(error))
        return reject(conn, error < 0 ? error : -EPROTO);
    const size_t overhead = sat_add(frame.header, frame.trailer);
    if (unlikely(frame.size &&
                 (overhead > frame.size || frame.size - overhead > handler->framing.max)))
        return reject(conn, overhead > frame.size ? -EPROTO : -EMSGSIZE);
    if (!frame.size || frame.size > len || unlikely(conn->pauses)) {
        *scanned = frame.scanned;
        if (conn->inbuf)
            conn->inbuf->expected = frame.size;
        return 0;
    }
    *scanned = 0;
    handler->on_message(conn, (const char *)data + frame.header, frame.size - overhead);
    return frame.size;
}

#define TAKE_WITH(name, decode)                                                                    \
    static size_t name(lull_conn *conn, const void *data, size_t len)                              \
    {                                                                                              \
        return take_frame(conn, data, len, decode);                                                \
    }

TAKE_WITH(take_line, decode_line)
TAKE_WITH(take_delimited, decode_delimited)
TAKE_WITH(take_fixed, decode_fixed)
TAKE_WITH(take_length, decode_length)
TAKE_WITH(take_varint, decode_varint)
TAKE_WITH(take_custom, conn_handler(conn)->framing.decode)

/* What is wrong with it, or NULL. */
static const char *fault_of(const lull_handler *handler)
{
    const lull_framing *framing = &handler->framing;
    const unsigned bytes = framing->length_bytes;
    if ((unsigned)framing->kind > LULL_FRAMING_CUSTOM)
        return "is of an unknown kind";
    if (framing->kind == LULL_FRAMING_NONE)
        return handler->on_message ? "is missing, and on_message needs it" : NULL;
    if (!handler->on_message || handler->on_data)
        return "needs on_message, and no on_data";
    if (framing->max > MAX_MESSAGE)
        return "has a max above 1 GiB";
    if (framing->kind == LULL_FRAMING_DELIMITER &&
        (!framing->delimiter_len || framing->delimiter_len > LULL_DELIMITER_MAX))
        return "needs a delimiter of 1 to 15 bytes";
    if (framing->kind == LULL_FRAMING_FIXED && !framing->max)
        return "needs a size above 0";
    if (framing->kind == LULL_FRAMING_LENGTH && bytes != 1 && bytes != 2 && bytes != 4 &&
        bytes != 8)
        return "needs a length of 1, 2, 4 or 8 bytes";
    if (framing->kind == LULL_FRAMING_LENGTH && framing->length_offset + UINT64_C(8) > MAX_OVERHEAD)
        return "has its length beyond the first 64 KiB";
    return framing->kind == LULL_FRAMING_CUSTOM && !framing->decode ? "has no decoder" : NULL;
}

int framing_install(lull_handler *handler)
{
    static size_t (*const takers[])(lull_conn *, const void *, size_t) = {
        [LULL_FRAMING_LINES] = take_line,    [LULL_FRAMING_DELIMITER] = take_delimited,
        [LULL_FRAMING_FIXED] = take_fixed,   [LULL_FRAMING_LENGTH] = take_length,
        [LULL_FRAMING_VARINT] = take_varint, [LULL_FRAMING_CUSTOM] = take_custom};
    const char *fault = fault_of(handler);
    if (fault)
        return error_set(-EINVAL, "the handler's framing %s", fault);
    if (handler->framing.kind == LULL_FRAMING_NONE)
        return 0;
    if (!handler->framing.max)
        handler->framing.max = handler->input_limit;
    handler->input_limit = handler->framing.max + MAX_OVERHEAD;
    handler->on_data = takers[handler->framing.kind];
    return 0;
}
