/* Reading text as people type it: spaces and letter case do not matter, and nor does the locale.
 * A scan_ call that matches moves *at past the match; one that does not leaves it alone. */
#ifndef RUNTIME_CONFIG_SCAN_H
#define RUNTIME_CONFIG_SCAN_H

#include <stdbool.h>
#include <stdint.h>

bool scan_spaces(const char **at);
bool scan_char(const char **at, char wanted);

/* Matches any of the '|'-separated words, unless a letter follows it. */
bool scan_word(const char **at, const char *words);

/* Decimal digits. A number too large for 64 bits reads as UINT64_MAX. */
bool scan_number(const char **at, uint64_t *out);

/* The number in an environment variable; 0 if it is not set, or is no number. */
uint64_t scan_variable(const char *name);

bool is_blank(const char *text);

/* Whether the text is one of the words and nothing else. */
bool is_word(const char *text, const char *words);

/* NULL, blank, or one of WORDS_OFF. */
bool is_off(const char *text);

#define SPACES " \t\r\n"
#define WORDS_ON "on|yes|true|auto"
#define WORDS_OFF "off|no|false|none"

#endif
