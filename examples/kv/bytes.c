#include "examples/kv/bytes.h"

bool parse_integer(struct bytes text, int64_t *out)
{
    const bool negative = text.len > 0 && text.data[0] == '-';
    const size_t first = negative ? 1 : 0;
    uint64_t magnitude = 0;

    /* Nineteen digits cannot overflow the unsigned sum. */
    if (text.len == first || text.len - first > 19 || (text.data[first] == '0' && text.len > 1))
        return false;
    for (size_t i = first; i < text.len; i++) {
        const unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9)
            return false;
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)INT64_MAX + first)
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

char *format_integer(char *end, int64_t value)
{
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;

    do {
        *--end = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude > 0);
    if (value < 0)
        *--end = '-';
    return end;
}
