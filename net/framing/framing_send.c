/* lull_send_message(): the framings' encoders. */
#include "net/conn/conn.h"
#include "net/framing/framing.h"
#include "net/queue/output.h"
#include "net/stream/send.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

static int send_line(lull_conn *conn, const char *line, size_t len)
{
    if (len && (line[len - 1] == '\r' || memchr(line, '\n', len)))
        return -EINVAL;
    return send_pair(conn, line, len, "\n", 1);
}

/* The message's end and the delimiter's start may make up a delimiter between them. */
static bool ends_early(const lull_framing *framing, const char *message, size_t len)
{
    const char *delimiter = framing->delimiter;
    const size_t size = framing->delimiter_len;
    for (size_t tail = min_u64(len, size - 1); tail; tail--)
        if (message[len - tail] == *delimiter && !memcmp(message + len - tail, delimiter, tail) &&
            !memcmp(delimiter, delimiter + tail, size - tail))
            return true;
    return framing_find_delimiter(framing, message, len) != NULL;
}

static int send_with_length(lull_conn *conn, const lull_framing *framing, const char *message,
                            size_t len)
{
    /* It is never more, but the compiler cannot tell, and warns of the inlined copy. */
    const size_t count = min_u64(framing->length_bytes, sizeof(uint64_t));
    const size_t offset = framing->length_offset;
    const size_t within = offset ? offset + count : 0; /* of the header, in the message */
    if (len < within)
        return -EINVAL;
    const int64_t length = (int64_t)(len - within) - framing->length_adjustment;
    if (length < 0 || (count < sizeof length && length >> (8 * count)))
        return length < 0 ? -EINVAL : -EMSGSIZE;
    const uint64_t encoded = framing->little_endian ? htole64((uint64_t)length)
                                                    : htobe64((uint64_t)length << (64 - 8 * count));
    const void *field = &encoded;
    if (!offset)
        return send_pair(conn, field, count, message, len);
    const struct iovec pieces[] = {piece_of(message, offset), piece_of(field, count),
                                   piece_of(message + within, len - within)};
    return lull_sendv(conn, pieces, 3);
}

static int send_with_varint(lull_conn *conn, const void *message, size_t len)
{
    unsigned char digits[VARINT_MAX_BYTES];
    size_t count = 0, rest = len;
    for (; rest >= VARINT_MORE; rest >>= VARINT_DIGIT_BITS)
        digits[count++] = (unsigned char)(rest | VARINT_MORE);
    digits[count++] = (unsigned char)rest;
    return send_pair(conn, digits, count, message, len);
}

__attribute__((flatten)) int lull_send_message(lull_conn *conn, const void *message, size_t len)
{
    const lull_framing *framing = &conn_handler(conn)->framing;
    switch (framing->kind) {
    case LULL_FRAMING_LINES:
        return send_line(conn, message, len);
    case LULL_FRAMING_DELIMITER:
        return ends_early(framing, message, len)
                   ? -EINVAL
                   : send_pair(conn, message, len, framing->delimiter, framing->delimiter_len);
    case LULL_FRAMING_FIXED:
        return len == framing->max ? lull_send(conn, message, len) : -EINVAL;
    case LULL_FRAMING_LENGTH:
        return send_with_length(conn, framing, message, len);
    case LULL_FRAMING_VARINT:
        return send_with_varint(conn, message, len);
    default:
        return -EINVAL;
    }
}
