/* Every field of lull_stats: where its value comes from, and which metric it is. */
#ifndef SHUTDOWN_ADMIN_STATS_TABLE_H
#define SHUTDOWN_ADMIN_STATS_TABLE_H

#include <lull/stats.h>

enum figure_source {
    FROM_WORKERS, /* the sum of their counters; the boss's traffic is the admin endpoint's */
    FROM_ALL,     /* with the boss's counter */
    FROM_STATE    /* worked out when asked for */
};

enum figure_form {
    AS_COUNTER,
    AS_GAUGE,
    AS_SECONDS, /* a gauge, of nanoseconds */
    AS_PHASE,
    AS_HISTOGRAM /* the buckets, then their sum */
};

struct figure {
    size_t first, count; /* in uint64_t's */
    enum figure_source source;
    enum figure_form form;
    const char *metric; /* less "lull_" */
    const char *help;
};

/* Ends with an entry that has no metric. */
extern const struct figure stats_table[];

#endif
