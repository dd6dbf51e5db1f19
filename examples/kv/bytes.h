/* Borrowed byte strings, and integers as the Redis protocol spells them. */
#ifndef KV_BYTES_H
#define KV_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    const char *data;
    size_t len;
};

#define BYTES(literal) ((struct bytes){(literal), sizeof(literal) - 1})

/* The name is in lower case. Not strncasecmp(): this is inlined, and no NUL ends the word. */
static inline bool is_named(struct bytes word, struct bytes name)
{
    if (word.len != name.len)
        return false;
    for (size_t i = 0; i < word.len; i++) {
        const char c = word.data[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != name.data[i])
            return false;
    }
    return true;
}

/* The length of "-9223372036854775808". */
enum { INTEGER_MAX_LEN = 20 };

/* Accepts only what format_integer() writes: no plus sign, spaces or leading zeros. */
bool parse_integer(struct bytes text, int64_t *out);

/* Writes backwards, so that the text stops just before end, and returns where it starts. */
char *format_integer(char *end, int64_t value);

#endif
