/* Live counters. */
#ifndef LULL_STATS_H
#define LULL_STATS_H

#include <lull/base.h>

LULL_BEGIN_DECLS

/* Totals over all workers since the runtime was made. They are read without stopping the workers,
 * so they may trail by a loop turn. */
typedef struct {
    uint64_t connections_opened, connections_closed;
    uint64_t connections_cut;
    uint64_t connections_refused; /* at LULL_MAX_CONNECTIONS */
    uint64_t connections_evicted; /* at LULL_MEMORY_LIMIT */
    uint64_t bytes_received;
    uint64_t bytes_accepted;
    uint64_t bytes_sent; /* handed to the kernel */
    /* As in lull_report; a connection adds to these four when it closes. */
    uint64_t bytes_delivered, bytes_cut, bytes_abandoned, input_discarded;
    uint64_t sends_submitted; /* send operations; one carries all of a turn's output */
    uint64_t sends_refused;
    uint64_t buffer_shortages; /* receives that had to wait for a buffer */
    uint64_t holds_unreleased;
    uint64_t tasks_run, hooks_run;
    uint64_t timers_fired, timers_cancelled;
    uint64_t jobs_run, jobs_cancelled;
    uint64_t turns;  /* of the loop */
    uint64_t sleeps; /* turns that waited in the kernel */
} lull_stats;

LULL_API void lull_get_stats_sized(const lull_runtime *runtime, lull_stats *stats, size_t size);

/* [any] */
static inline void lull_get_stats(const lull_runtime *runtime, lull_stats *stats)
{
    lull_get_stats_sized(runtime, stats, sizeof *stats);
}

LULL_END_DECLS

#endif
