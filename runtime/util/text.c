#include "runtime/util/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { ESCAPE_LEN = 4, MARK_LEN = 3, PIECE_MAX = 2048 };

struct text text_over(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0U) == 0x80;
}

/* The length of the UTF-8 character that starts `bytes`, or 0 if it is malformed or can move a
 * terminal's cursor or end a line. */
static size_t printable_len(const char *bytes)
{
    static const unsigned smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    unsigned lead = (unsigned char)bytes[0];

    if (lead < 0xc0 || lead >= 0xf8)
        return lead >= ' ' && lead < 0x7f;

    size_t len = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    unsigned code = lead & (0x7fU >> len);
    for (size_t i = 1; i < len; i++) {
        if (!continues_character(bytes[i]))
            return 0;
        code = code << 6U | ((unsigned char)bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < smallest[len] || code > 0x10ffff || surrogate || breaks_or_reorders ? 0 : len;
}

/* Dots fill the buffer to its end, so that nothing can be added after the gap. */
static void mark_cut(struct text *text)
{
    size_t end = text->capacity - 1;
    size_t from = end > MARK_LEN ? end - MARK_LEN : 0;

    if (from > text->len)
        from = text->len;
    while (from > 0 && continues_character(text->data[from]))
        from--;
    memset(text->data + from, '.', end - from);
    text->data[end] = '\0';
    text->len = end;
}

static bool append(struct text *text, const char *bytes, size_t len)
{
    if (len >= text->capacity - text->len)
        return false;
    memcpy(text->data + text->len, bytes, len);
    text->len += len;
    text->data[text->len] = '\0';
    return true;
}

static bool append_escaped(struct text *text, const char *bytes, size_t len)
{
    static const char hex[] = "0123456789abcdef";

    for (size_t at = 0; at < len;) {
        size_t plain = printable_len(bytes + at);
        unsigned byte = (unsigned char)bytes[at];
        const char escape[ESCAPE_LEN] = {'\\', 'x', hex[byte >> 4U], hex[byte & 0xfU]};

        if (!(plain ? append(text, bytes + at, plain) : append(text, escape, ESCAPE_LEN)))
            return false;
        at += plain ? plain : 1;
    }
    return true;
}

void text_addv(struct text *text, const char *format, va_list args)
{
    char piece[PIECE_MAX];
    int wanted = vsnprintf(piece, sizeof piece, format, args);

    if (wanted < 0) {
        mark_cut(text);
        return;
    }
    bool whole = (size_t)wanted < sizeof piece;
    if (!append_escaped(text, piece, whole ? (size_t)wanted : sizeof piece - 1) || !whole)
        mark_cut(text);
}

void text_add(struct text *text, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    text_addv(text, format, args);
    va_end(args);
}

void text_add_literal(struct text *text, const char *literal)
{
    if (!append(text, literal, strlen(literal)))
        mark_cut(text);
}
