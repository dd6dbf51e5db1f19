/* Splitting a typed line into words, with redis-cli's quoting. */
#ifndef KV_WORDS_H
#define KV_WORDS_H

#include "examples/kv/bytes.h"

/* The words point into text, which needs line.len bytes; there are line.len / 2 + 1 at most.
 * False if a quote is not closed, or is closed in the middle of a word. */
bool split_words(struct bytes line, char *text, struct bytes *words, size_t *count);

#endif
