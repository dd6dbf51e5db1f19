#include "tests/sim/frames.h"

enum { SHORTEST_FRAME = 4, ONE_DIGIT = 128, TWO_DIGITS = ONE_DIGIT * ONE_DIGIT };

static const char DELIMITER[] = "\r\n\r\n";

static size_t any_length(void)
{
    return world.bulk && one_in(2) ? 1 + below(LONGEST_TALK - SHORTEST_FRAME)
                                   : up_to(one_in(4) ? 2500 : 100);
}

struct dialect frames_draw_dialect(void)
{
    struct dialect dialect = {.local = one_in(5)};
    dialect.secure = one_in(4);
    dialect.framing = one_in(2) ? LULL_FRAMING_NONE : 1 + (unsigned)below(LULL_FRAMING_CUSTOM);
    dialect.deaf = !dialect.framing && one_in(10);
    dialect.fixed_len = any_length();
    return dialect;
}

size_t frames_draw_length(const struct dialect *dialect)
{
    if (dialect->framing == LULL_FRAMING_FIXED)
        return dialect->fixed_len;
    size_t len = any_length() + (dialect->framing ? SHORTEST_FRAME - 1 : 0);
    if (dialect->framing == LULL_FRAMING_VARINT)
        len = min_u64(len, TWO_DIGITS);
    return len + (len == ONE_DIGIT + 1); /* no varint frame has that length */
}

static int decode(lull_conn *conn, const void *data, size_t len, lull_frame *frame)
{
    (void)data;
    REQUIRE(frame->scanned <= len, "a decoder's place lies beyond its input");
    frame->scanned = len;
    frame->size = ((const struct session *)lull_conn_data(conn))->message_len;
    return 0;
}

lull_framing frames_framing(const struct dialect *dialect, size_t max)
{
    const lull_framing framings[] = {
        [LULL_FRAMING_LINES] = LULL_LINES(max),
        [LULL_FRAMING_DELIMITER] = LULL_DELIMITED("\r\n\r\n", max),
        [LULL_FRAMING_FIXED] = LULL_FIXED(dialect->fixed_len),
        [LULL_FRAMING_LENGTH] = LULL_LENGTH(2, max),
        [LULL_FRAMING_VARINT] = LULL_VARINT(max),
        [LULL_FRAMING_CUSTOM] = LULL_DECODER(decode, max),
    };
    return framings[dialect->framing];
}

size_t frames_header(const struct session *session)
{
    if (session->dialect.framing == LULL_FRAMING_VARINT)
        return session->message_len <= ONE_DIGIT ? 1 : 2;
    return session->dialect.framing == LULL_FRAMING_LENGTH ? 2 : 0;
}

size_t frames_trailer(const struct session *session)
{
    if (session->dialect.framing == LULL_FRAMING_DELIMITER)
        return sizeof DELIMITER - 1;
    return session->dialect.framing == LULL_FRAMING_LINES;
}

static unsigned char header_byte(const struct session *session, size_t at)
{
    const size_t len = session->message_len - frames_header(session);
    if (session->dialect.framing == LULL_FRAMING_LENGTH)
        return (unsigned char)(at ? len : len >> 8);
    return (unsigned char)(at ? len / ONE_DIGIT : len < ONE_DIGIT ? len : len | ONE_DIGIT);
}

static unsigned char byte_at(const struct session *session, uint64_t position)
{
    const size_t header = frames_header(session), trailer = frames_trailer(session);
    if (!header && !trailer)
        return pattern_byte(session, position);
    const size_t at = position % session->message_len, left = session->message_len - at;
    if (at < header)
        return header_byte(session, at);
    if (left <= trailer)
        return (unsigned char)DELIMITER[sizeof DELIMITER - 1 - left];
    return pattern_byte(session, position) | ' '; /* so that it is neither CR nor LF */
}

void frames_fill(const struct session *session, uint64_t position, unsigned char *out, size_t len)
{
    for (size_t i = 0; i < len; i++)
        out[i] = byte_at(session, position + i);
}

bool frames_match(const struct session *session, uint64_t position, const void *data, size_t len)
{
    for (size_t i = 0; i < len; i++)
        if (((const unsigned char *)data)[i] != byte_at(session, position + i))
            return false;
    return true;
}
