/* Building a line of text in a fixed buffer. What does not fit is dropped, and marked "...". */
#ifndef RUNTIME_UTIL_TEXT_H
#define RUNTIME_UTIL_TEXT_H

#include <stdarg.h>
#include <stddef.h>

struct text {
    char *data; /* always terminated */
    size_t capacity, len;
};

struct text text_over(char *buffer, size_t capacity);

/* Both escape control characters, so that text from a peer or user cannot forge a line. */
__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_addv(struct text *text, const char *format,
                                                     va_list args);

/* For the library's own line ends: nothing is escaped. */
void text_add_literal(struct text *text, const char *literal);

#endif
