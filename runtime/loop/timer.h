/* The program's timers: lull_timer and lull_post_after(). */
#ifndef RUNTIME_LOOP_TIMER_H
#define RUNTIME_LOOP_TIMER_H

#include "runtime/loop/state.h"

void timers_init(lull_worker *worker);

/* Reads the clock, and puts the pending timers in the wheel. Needed before the worker sleeps. */
void timers_arm_pending(lull_worker *worker);

#endif
