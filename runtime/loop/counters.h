/* A worker's counters: one for each field of lull_stats. */
#ifndef RUNTIME_LOOP_COUNTERS_H
#define RUNTIME_LOOP_COUNTERS_H

#include <lull/stats.h>

#include <stdatomic.h>

enum { COUNTER_COUNT = sizeof(lull_stats) / sizeof(uint64_t) };

/* Relaxed throughout: a count orders nothing, and the report is read after the threads' join. */
struct counters {
    _Atomic uint64_t values[COUNTER_COUNT];
};

#define COUNTER(worker, field)                                                                     \
    (&(worker)->counters.values[offsetof(lull_stats, field) / sizeof(uint64_t)])

/* For a counter that only its worker writes. */
static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

/* For a counter that any thread may write. */
static inline void counter_add_shared(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

/* The longest turn that counts in this element of lull_stats.turns_by_time. */
static inline uint64_t turn_bucket_end_ns(unsigned bucket)
{
    uint64_t end_ns = LULL_US(10);
    while (bucket--)
        end_ns *= 10;
    return end_ns;
}

#endif
