/* A runtime's threads, taking turns on this one. The linker puts these in place of the calls that
 * start and wake real threads, and of the blocking pool. */
#ifndef TESTS_SIM_THREADS_H
#define TESTS_SIM_THREADS_H

#include <lull/base.h>

/* `interrupt` is called in the middle of a member's turn, to act as another thread. */
void threads_begin(void (*interrupt)(void));

/* Lets that other thread run now, if this one is a member. */
void threads_interrupt(void);

/* Gives each thread that can run its chance. True if any could. */
bool threads_step(void);

/* True once every loop has ended, and the runtime has been told so. */
bool threads_done(void);

#endif
