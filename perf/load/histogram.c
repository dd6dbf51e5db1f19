#include "perf/load/histogram.h"

/* A bucket is a tiny float: a shift, and the leading bits that remain after it. */
void histogram_add(histogram *times, uint64_t time_ns)
{
    uint64_t excess = time_ns >> HISTOGRAM_BITS;
    unsigned shift = excess ? 64 - (unsigned)__builtin_clzll(excess) : 0;
    times->counts[shift << HISTOGRAM_BITS | time_ns >> shift]++;
    times->total++;
}

uint64_t histogram_quantile(const histogram *times, unsigned thousandths)
{
    uint64_t rank = (times->total * thousandths + 999) / 1000;
    unsigned bucket = 0;
    for (uint64_t seen = times->counts[0]; seen < rank; seen += times->counts[bucket])
        bucket++;
    unsigned shift = bucket >> HISTOGRAM_BITS;
    uint64_t leading = bucket % (1U << HISTOGRAM_BITS);
    return (leading << shift) + (UINT64_C(1) << shift) / 2;
}
