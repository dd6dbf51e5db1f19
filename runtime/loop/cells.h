/* The memory of a worker's ring of tasks. It grows when senders fill it, since each task beyond it
 * costs an allocation, and shrinks when the worker is idle. */
#ifndef RUNTIME_LOOP_CELLS_H
#define RUNTIME_LOOP_CELLS_H

#include "sched/inbox.h"

/* Enables bookings. It takes milliseconds the first time, unless the process has one thread. */
void cells_prepare_process(void);

/* Sets the inbox up. False if there is no memory. */
bool cells_init(struct inbox *inbox);
void cells_free(struct inbox *inbox);

/* Gives senders the room that a pass has made. Returns as booking_settle() does. */
uint64_t cells_grant(struct inbox *inbox, bool fruitless);

/* Returns how many cells it claimed to do so, none of which will come out. */
uint64_t cells_shrink(struct inbox *inbox);

#endif
