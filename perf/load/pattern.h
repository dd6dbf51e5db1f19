/* The endless byte stream that clients send from and check against, with no copy or arithmetic. */
#ifndef PERF_LOAD_PATTERN_H
#define PERF_LOAD_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* So many bytes can be read from any position. */
enum { PATTERN_SPAN = 1 << 20 };

typedef enum {
    PATTERN_PLAIN,
    PATTERN_INVERTED, /* the server answers each byte with its complement */
    PATTERN_LINES,    /* 32 bytes each, the LF included */
    PATTERN_LENGTHS   /* frames of 32 bytes, of which the first four are a big-endian length */
} pattern_kind;

void pattern_init(pattern_kind kind);

/* Where this client's stream starts. */
uint64_t pattern_origin(size_t client);

/* A nameless file that holds the start of the stream; len is at most PATTERN_SPAN. */
int pattern_file(size_t len);

const unsigned char *pattern_at(uint64_t position);

/* Ends the program unless this is the right answer to the stream at that position. */
void pattern_check(uint64_t position, const unsigned char *data, size_t len);

#endif
