/* Times in nanoseconds, kept to within 0.4%. */
#ifndef PERF_LOAD_HISTOGRAM_H
#define PERF_LOAD_HISTOGRAM_H

#include <stdint.h>

enum { HISTOGRAM_BITS = 8 };

typedef struct {
    uint64_t total;
    uint32_t counts[64 << HISTOGRAM_BITS];
} histogram;

void histogram_add(histogram *times, uint64_t time_ns);

/* The least time that so many thousandths of those added do not exceed. Not for an empty one. */
uint64_t histogram_quantile(const histogram *times, unsigned thousandths);

#endif
