/* Whether a CPU quota forbids spinning.
 *
 * A quota is shared with the pool's threads, the program's own and other processes, and a spin may
 * use up the share that any of them is about to need. So under any quota, workers do not spin
 * unless LULL_SPIN or the program has chosen a time. */
#ifndef RUNTIME_CONFIG_QUOTA_H
#define RUNTIME_CONFIG_QUOTA_H

#include "runtime/config/cgroup.h"

#include <lull/config.h>

#include <stdatomic.h>

#define QUOTA_REVIEW_INTERVAL_NS LULL_SECONDS(1)

struct quota {
    atomic_bool forbids_spin; /* relaxed: it publishes nothing */

    /* The reviewing thread's. */
    const char *proc;
    uint64_t next_review_ns;
    struct cgroup_cpu last;
    bool hidden; /* the process was throttled by a quota that it cannot see */
};

/* Makes the first review. `proc` is as in cgroup.h, and is kept by reference. */
void quota_init(struct quota *quota, const lull_config *config, const char *proc, uint64_t now_ns);

/* Reads the cgroup's files again, if the interval has passed. One thread at a time. */
void quota_review(struct quota *quota, uint64_t now_ns);

/* [any] */
static inline bool quota_forbids_spin(const struct quota *quota)
{
    return atomic_load_explicit(&quota->forbids_spin, memory_order_relaxed);
}

#endif
