/* What every layer needs: assertions (for programmer errors only), branch hints and arithmetic. */
#ifndef SCHED_BASE_H
#define SCHED_BASE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define container_of(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define const_container_of(pointer, type, member)                                                  \
    ((const type *)(const void *)((const char *)(pointer)-offsetof(type, member)))

#define CACHE_LINE 64
#define NEVER UINT64_MAX

/* On x86-64 the builtin fetches only for reading, unless the whole build names a newer CPU. */
#ifdef __x86_64__
#define prefetch_to_write(address) __asm__("prefetchw %0" : : "m"(*(const char *)(address)))
#else
#define prefetch_to_write(address) __builtin_prefetch(address, 1)
#endif

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* A sum that stops at NEVER, so that a huge delay or size cannot wrap. */
static inline uint64_t sat_add(uint64_t a, uint64_t b)
{
    return a + b < a ? NEVER : a + b;
}

/* A difference that stops at 0. */
static inline uint64_t sat_sub(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

#endif
