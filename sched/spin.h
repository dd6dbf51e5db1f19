/* How long a worker polls before it sleeps.
 *
 * The window doubles when work arrives during a spin and halves when none does, down to nothing.
 * From there it is tried again only after short sleeps, and ever more rarely while the tries fail.
 * Short sleeps alone prove nothing: when the peer shares the CPU, spinning is what holds it up. */
#ifndef SCHED_SPIN_H
#define SCHED_SPIN_H

#include "sched/base.h"

enum { SPIN_STEPS = 4, SPIN_MAX_BACK_OFF = 4096 };

struct spin {
    uint64_t longest_ns, window_ns;
    unsigned short_sleeps;
    unsigned back_off; /* short sleeps before the next try */
};

static inline struct spin spin_init(uint64_t longest_ns)
{
    return (struct spin){.longest_ns = longest_ns, .back_off = 1};
}

static inline void spin_paid(struct spin *spin)
{
    spin->window_ns = min_u64(spin->window_ns * 2, spin->longest_ns);
    spin->back_off -= spin->back_off > 1;
}

static inline void spin_wasted(struct spin *spin)
{
    spin->window_ns /= 2;
    if (spin->window_ns > spin->longest_ns >> SPIN_STEPS)
        return;
    spin->window_ns = 0;
    spin->back_off = (unsigned)min_u64((uint64_t)spin->back_off * 4, SPIN_MAX_BACK_OFF);
}

static inline void spin_slept(struct spin *spin, uint64_t slept_ns)
{
    if (spin->window_ns || slept_ns >= spin->longest_ns || ++spin->short_sleeps < spin->back_off)
        return;
    spin->short_sleeps = 0;
    spin->window_ns = spin->longest_ns;
}

#endif
