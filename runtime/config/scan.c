#include "runtime/config/scan.h"

#include <stdlib.h>
#include <string.h>

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static const char *after_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

bool scan_spaces(const char **at)
{
    const char *start = *at;

    *at = after_spaces(start);
    return *at != start;
}

bool scan_char(const char **at, char wanted)
{
    const char *text = after_spaces(*at);

    if (*text != wanted)
        return false;
    *at = text + 1;
    return true;
}

static bool starts_with_word(const char *text, const char *word, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (lower(text[i]) != lower(word[i]))
            return false;
    }
    return lower(text[len]) < 'a' || lower(text[len]) > 'z';
}

bool scan_word(const char **at, const char *words)
{
    const char *text = after_spaces(*at);

    while (*words) {
        size_t len = strcspn(words, "|");

        if (starts_with_word(text, words, len)) {
            *at = text + len;
            return true;
        }
        words += len + (words[len] == '|');
    }
    return false;
}

bool scan_number(const char **at, uint64_t *out)
{
    const char *text = after_spaces(*at);
    size_t len = strspn(text, "0123456789");
    uint64_t number = 0;

    if (len == 0)
        return false;
    for (size_t i = 0; i < len; i++) {
        unsigned digit = (unsigned)(text[i] - '0');

        number = number > (UINT64_MAX - digit) / 10 ? UINT64_MAX : number * 10 + digit;
    }
    *out = number;
    *at = text + len;
    return true;
}

uint64_t scan_variable(const char *name)
{
    const char *text = getenv(name);
    uint64_t number = 0;

    return text && scan_number(&text, &number) && is_blank(text) ? number : 0;
}

bool is_blank(const char *text)
{
    return *after_spaces(text) == '\0';
}

bool is_word(const char *text, const char *words)
{
    return scan_word(&text, words) && is_blank(text);
}

bool is_off(const char *text)
{
    return !text || is_blank(text) || is_word(text, WORDS_OFF);
}
