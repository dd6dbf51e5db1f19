/* What the libFuzzer targets share. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

#define MUST(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

static inline _Noreturn void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

/* For free(). It has no room to spare, so that the sanitizer sees a read past its end. */
static inline char *exact_copy(const void *data, size_t len)
{
    char *copy = malloc(len);
    MUST(copy);
    return memcpy(copy, data, len);
}

/* For free(). It ends at the first zero byte. */
static inline char *text_copy(const uint8_t *data, size_t len)
{
    char *text = strndup((const char *)data, len);
    MUST(text);
    return text;
}

/* Stands for a sequence of byte strings. */
static inline void digest_add(uint64_t *digest, const void *data, size_t len)
{
    const uint64_t prime = UINT64_C(1099511628211);
    *digest = (*digest + len + 1) * prime;
    for (size_t i = 0; i < len; i++)
        *digest = (*digest ^ ((const uint8_t *)data)[i]) * prime;
}

/* Where the piece that begins at `at` ends. With `most` 0 it takes all the rest. Otherwise it has 1
 * to `most` bytes, by the data itself, so that an input is always split in the same way. */
static inline size_t piece_end(const uint8_t *data, size_t len, size_t at, size_t most)
{
    const size_t end = most ? at + 1 + (data[at] + len + at) % most : len;
    return end < len ? end : len;
}

enum { WHOLE = 0, BYTEWISE = 1, SMALL_PIECES = 7, LARGE_PIECES = 600 };

#endif
