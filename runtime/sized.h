/* Public structs may grow, so a caller's may be shorter or longer than the library's. */
#ifndef RUNTIME_SIZED_H
#define RUNTIME_SIZED_H

#include <string.h>

/* Copies the fields that both have, and zeroes the rest of `to`. */
static inline void sized_copy(void *to, size_t to_size, const void *from, size_t from_size)
{
    memset(to, 0, to_size);
    memcpy(to, from, to_size < from_size ? to_size : from_size);
}

#endif
