/* A byte stream in which each byte depends on its position, so that a gap, a repeat or a swap
 * shows. Every call is [any], short of the rules of the lull call that it makes. */
#ifndef TESTS_SUPPORT_PATTERN_H
#define TESTS_SUPPORT_PATTERN_H

#include <lull.h>

void pattern_fill(void *out, uint64_t offset, size_t len);
bool pattern_matches(const void *data, uint64_t offset, size_t len);

/* One lull_send() of that part of the stream. */
int pattern_send(lull_conn *conn, uint64_t offset, size_t len);

#endif
