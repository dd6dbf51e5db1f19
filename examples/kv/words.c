#include "examples/kv/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct splitter {
    const char *at, *end;
    char *out;
};

static bool in_word(const struct splitter *splitter)
{
    return splitter->at < splitter->end && !isspace((unsigned char)*splitter->at);
}

/* Reads what follows a backslash between double quotes. */
static char unescape(struct splitter *splitter)
{
    static const char names[] = "nrtba", meanings[] = "\n\r\t\b\a";
    const char *at = splitter->at++;

    if (*at == 'x' && splitter->end - at > 2 && isxdigit((unsigned char)at[1]) &&
        isxdigit((unsigned char)at[2])) {
        splitter->at += 2;
        return (char)strtol((const char[]){at[1], at[2], '\0'}, NULL, 16);
    }
    const char *name = memchr(names, *at, sizeof names - 1);
    return *(name ? &meanings[name - names] : at);
}

static bool read_quoted(struct splitter *splitter, char quote)
{
    while (splitter->at < splitter->end) {
        char c = *splitter->at++;

        if (c == quote)
            return !in_word(splitter);
        if (c == '\\' && splitter->at < splitter->end && (quote == '"' || *splitter->at == quote))
            c = unescape(splitter);
        *splitter->out++ = c;
    }
    return false;
}

static bool read_word(struct splitter *splitter)
{
    while (in_word(splitter)) {
        const char c = *splitter->at++;

        if (c == '"' || c == '\'')
            return read_quoted(splitter, c);
        *splitter->out++ = c;
    }
    return true;
}

bool split_words(struct bytes line, char *text, struct bytes *words, size_t *count)
{
    /* Editors on Windows put this in front of a file of commands. */
    const struct bytes byte_order_mark = BYTES("\xEF\xBB\xBF");
    struct splitter splitter = {.at = line.data, .end = line.data + line.len};

    splitter.out = text;
    if (line.len >= byte_order_mark.len &&
        memcmp(line.data, byte_order_mark.data, byte_order_mark.len) == 0)
        splitter.at += byte_order_mark.len;
    *count = 0;
    while (splitter.at < splitter.end) {
        const char *word = splitter.out;

        if (!in_word(&splitter))
            splitter.at++;
        else if (read_word(&splitter))
            words[(*count)++] = (struct bytes){word, (size_t)(splitter.out - word)};
        else
            return false;
    }
    return true;
}
