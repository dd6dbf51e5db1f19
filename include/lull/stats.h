/* Live figures: the same that LULL_ADMIN serves as metrics. */
#ifndef LULL_STATS_H
#define LULL_STATS_H

#include <lull/base.h>

LULL_BEGIN_DECLS

enum { LULL_TURN_BUCKETS = 7 };

/* Totals over all workers since the runtime was made. They are read without stopping the workers,
 * so they may trail by a loop turn. */
typedef struct {
    uint64_t connections_opened, connections_closed;
    uint64_t connections_cut;     /* as in lull_report */
    uint64_t accept_pauses;       /* times that a limit stopped a listener */
    uint64_t connections_evicted; /* at LULL_MEMORY_LIMIT */
    uint64_t bytes_received;
    uint64_t bytes_accepted;
    uint64_t bytes_sent;    /* handed to the kernel */
    uint64_t bytes_dropped; /* accepted, and given up before that; cut or abandoned at the close */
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
    /* The workers' turns that took up to 10 us, above that up to 100 us, and so on by tens; the
     * last has all above 1 s. Then the time of them all. Waiting for work is not included. */
    uint64_t turns_by_time[LULL_TURN_BUCKETS];
    uint64_t busy_ns;

    /* These are not totals, but the state now. */
    uint64_t phase; /* a lull_phase */
    uint64_t connections_open;
    uint64_t bytes_queued; /* accepted, and not yet handed to the kernel */
    uint64_t memory_held;  /* what counts towards the memory limit */
    uint64_t blocked_ns;   /* the age of the oldest turn that a worker has not ended */
    uint64_t workers, max_connections, memory_limit; /* the settings in force */

    /* Totals again. */
    uint64_t clients_unserved, clients_reset; /* as in lull_report */
} lull_stats;

LULL_API void lull_runtime_stats_sized(const lull_runtime *runtime, lull_stats *stats, size_t size);

/* [any] Works in every phase, and after the runtime has stopped. */
static inline void lull_runtime_stats(const lull_runtime *runtime, lull_stats *stats)
{
    lull_runtime_stats_sized(runtime, stats, sizeof *stats);
}

LULL_END_DECLS

#endif
