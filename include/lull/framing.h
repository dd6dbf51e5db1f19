/* Framing: how a stream divides into the messages that on_message gets. */
#ifndef LULL_FRAMING_H
#define LULL_FRAMING_H

#include <lull/base.h>

LULL_BEGIN_DECLS

typedef enum {
    LULL_FRAMING_NONE,
    LULL_FRAMING_LINES,
    LULL_FRAMING_DELIMITER,
    LULL_FRAMING_FIXED,
    LULL_FRAMING_LENGTH,
    LULL_FRAMING_VARINT,
    LULL_FRAMING_CUSTOM
} lull_framing_kind;

/* What a decoder has found at the front of the input. */
typedef struct {
    size_t size;            /* of the whole frame; 0 while that is unknown */
    size_t header, trailer; /* bytes at either end that are not part of the message */
    size_t scanned;         /* the decoder's own: kept until the frame is whole, and 0 at first */
} lull_frame;

/* Looks at the front of the input and sets frame->size as soon as it can tell, even before all of
 * the frame is there. Returns 0, or a negative errno that ends the connection. */
typedef int lull_decode_fn(lull_conn *conn, const void *data, size_t len, lull_frame *frame);

enum { LULL_DELIMITER_MAX = 15 };

/* Fill it in with one of the macros below. A message longer than max ends its connection with
 * -EMSGSIZE, and an EOF inside a frame with -EPROTO; earlier replies are delivered first. */
typedef struct {
    lull_framing_kind kind;
    size_t max; /* longest message, at most 1 GiB; 0: the input limit */
    char delimiter[LULL_DELIMITER_MAX + 1];
    uint8_t delimiter_len;
    uint8_t length_bytes; /* 1, 2, 4 or 8 */
    bool little_endian;
    uint32_t length_offset;    /* bytes in front of the length */
    int32_t length_adjustment; /* added to the length to give the bytes that follow it */
    lull_decode_fn *decode;
} lull_framing;

// clang-format off
/* Lines that end in LF or CRLF, which the message lacks. They are sent with LF. */
#define LULL_LINES(max) {LULL_FRAMING_LINES, (max), "", 0, 0, false, 0, 0, NULL}

/* Messages that end in a string literal, such as "\r\n\r\n" or "\0", which the message lacks. */
#define LULL_DELIMITED(literal, max) \
    {LULL_FRAMING_DELIMITER, (max), "" literal, sizeof(literal) - 1, 0, false, 0, 0, NULL}

#define LULL_FIXED(size) {LULL_FRAMING_FIXED, (size), "", 0, 0, false, 0, 0, NULL}

/* A big-endian length, then that many bytes, which are the message. */
#define LULL_LENGTH(bytes, max) LULL_LENGTH_AT(0, bytes, false, 0, max)

/* A length within a header. If the offset is not 0, the message is the whole frame, header and all,
 * and lull_send_message() fills in the length. A length that counts the whole frame has the
 * adjustment -(offset + bytes). */
#define LULL_LENGTH_AT(offset, bytes, little_endian, adjustment, max) \
    {LULL_FRAMING_LENGTH, (max), "", 0, (bytes), (little_endian), (offset), (adjustment), NULL}

/* A length in base 128, low digits first, as Protocol Buffers write it; then the message. */
#define LULL_VARINT(max) {LULL_FRAMING_VARINT, (max), "", 0, 0, false, 0, 0, NULL}

#define LULL_DECODER(decode, max) {LULL_FRAMING_CUSTOM, (max), "", 0, 0, false, 0, 0, (decode)}
// clang-format on

/* As lull_send(), with the connection's framing added. These two refusals leave the connection as
 * it was. -EINVAL: the framing is none or custom, or the message would not be read back as it is:
 * it holds the delimiter, or has the wrong size. -EMSGSIZE: its length does not fit the field. */
LULL_API int lull_send_message(lull_conn *conn, const void *message, size_t len);

LULL_END_DECLS

#endif
