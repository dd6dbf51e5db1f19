/* The endless byte stream that clients send from and check against, with no copy or arithmetic. */
#ifndef PERF_LOAD_PATTERN_H
#define PERF_LOAD_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* So many bytes can be read from any position. */
enum { PATTERN_SPAN = 1 << 20 };

/* inverted: the server answers each byte with its complement. */
void pattern_init(bool inverted);

const unsigned char *pattern_at(uint64_t position);

/* Ends the program unless this is the right answer to the stream at that position. */
void pattern_check(uint64_t position, const unsigned char *data, size_t len);

#endif
