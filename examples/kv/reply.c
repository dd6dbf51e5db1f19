#include "examples/kv/reply.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { HEADER_MAX = 1 + INTEGER_MAX_LEN + 2, SMALL_VALUE = 256, ERROR_MAX = 384, QUOTED_MAX = 128 };

/* Writes a line such as "$5\r\n" at the end of the room. */
static struct bytes header(char room[HEADER_MAX], char mark, int64_t number)
{
    char *start = format_integer(room + HEADER_MAX - 2, number);

    *--start = mark;
    room[HEADER_MAX - 2] = '\r';
    room[HEADER_MAX - 1] = '\n';
    return (struct bytes){start, (size_t)(room + HEADER_MAX - start)};
}

static char *append(char *out, struct bytes piece)
{
    return mempcpy(out, piece.data, piece.len);
}

/* A send only reads, though an iovec's pointer is not const. */
static struct iovec piece_of(struct bytes text)
{
    return (struct iovec){(void *)(uintptr_t)text.data, text.len};
}

void reply_null(lull_conn *conn, enum protocol protocol)
{
    reply_encoded(conn, protocol == RESP3 ? BYTES("_\r\n") : BYTES("$-1\r\n"));
}

void reply_integer(lull_conn *conn, int64_t value)
{
    char room[HEADER_MAX];

    reply_encoded(conn, header(room, ':', value));
}

void reply_array(lull_conn *conn, size_t count)
{
    char room[HEADER_MAX];

    reply_encoded(conn, header(room, '*', (int64_t)count));
}

void reply_map(lull_conn *conn, enum protocol protocol, size_t count)
{
    char room[HEADER_MAX];

    if (protocol == RESP3)
        reply_encoded(conn, header(room, '%', (int64_t)count));
    else
        reply_array(conn, 2 * count);
}

void reply_push(lull_conn *conn, enum protocol protocol, size_t count)
{
    char room[HEADER_MAX];

    reply_encoded(conn, header(room, protocol == RESP3 ? '>' : '*', (int64_t)count));
}

void reply_bulk(lull_conn *conn, struct bytes value)
{
    char room[HEADER_MAX + SMALL_VALUE + 2];
    const struct bytes head = header(room, '$', (int64_t)value.len);

    if (value.len <= SMALL_VALUE) {
        append(append(room + HEADER_MAX, value), BYTES("\r\n"));
        lull_send(conn, head.data, head.len + value.len + 2);
    } else {
        const struct iovec pieces[] = {piece_of(head), piece_of(value), piece_of(BYTES("\r\n"))};

        lull_sendv(conn, pieces, 3);
    }
}

void reply_error(lull_conn *conn, const char *format, ...)
{
    char line[1 + ERROR_MAX + 2] = "-";
    char *end = line;
    va_list args;

    va_start(args, format);
    vsnprintf(line + 1, ERROR_MAX, format, args);
    va_end(args);
    for (; *end; end++)
        if (iscntrl((unsigned char)*end))
            *end = ' ';
    end = append(end, BYTES("\r\n"));
    lull_send(conn, line, (size_t)(end - line));
}

void reply_unknown(lull_conn *conn, const char *kind, struct bytes word)
{
    const int len = word.len < QUOTED_MAX ? (int)word.len : QUOTED_MAX;

    reply_error(conn, "ERR unknown %s '%.*s'", kind, len, word.data);
}

void reply_wrong_arity(lull_conn *conn, const char *name)
{
    reply_error(conn, "ERR wrong number of arguments for '%s' command", name);
}

static size_t bulk_len(struct bytes value)
{
    char room[HEADER_MAX];

    return header(room, '$', (int64_t)value.len).len + value.len + 2;
}

static char *append_bulk(char *out, struct bytes value)
{
    char room[HEADER_MAX];

    out = append(out, header(room, '$', (int64_t)value.len));
    return append(append(out, value), BYTES("\r\n"));
}

lull_buf *reply_shared_bulk(struct bytes value, char **copy)
{
    lull_buf *buf;

    if (lull_buf_new(&buf, NULL, bulk_len(value)) < 0)
        return NULL;
    *copy = append_bulk(lull_buf_data(buf), value) - 2 - value.len;
    return buf;
}

lull_buf *reply_shared_array(const struct bytes *items, size_t count)
{
    char room[HEADER_MAX];
    const struct bytes head = header(room, '*', (int64_t)count);
    size_t len = head.len;
    lull_buf *buf;

    for (size_t i = 0; i < count; i++)
        len += bulk_len(items[i]);
    if (lull_buf_new(&buf, NULL, len) < 0)
        return NULL;

    char *out = append(lull_buf_data(buf), head);
    for (size_t i = 0; i < count; i++)
        out = append_bulk(out, items[i]);
    return buf;
}

static void release_array(void *array)
{
    lull_buf_unref(array);
}

lull_buf *reply_shared_push(lull_buf *array)
{
    char *rest = (char *)lull_buf_data(array) + 1;
    lull_buf *buf;

    if (lull_buf_wrap(&buf, rest, lull_buf_len(array) - 1, release_array, array) < 0)
        return NULL;
    lull_buf_ref(array);
    return buf;
}
