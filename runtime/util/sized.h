/* Public structs may grow, so a caller's may be shorter or longer than the library's. */
#ifndef RUNTIME_UTIL_SIZED_H
#define RUNTIME_UTIL_SIZED_H

#include <stdbool.h>
#include <string.h>

/* Copies the fields that both have, and zeroes the rest of `to`. */
static inline void sized_copy(void *to, size_t to_size, const void *from, size_t from_size)
{
    memset(to, 0, to_size);
    memcpy(to, from, to_size < from_size ? to_size : from_size);
}

/* A program built against later headers must not believe that such a field took effect. */
static inline bool sized_sets_unknown_field(const void *given, size_t size, size_t known_size)
{
    for (size_t i = known_size; i < size; i++)
        if (((const unsigned char *)given)[i])
            return true;
    return false;
}

#endif
