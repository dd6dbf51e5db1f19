/* The memory of a worker's ring of tasks. It grows when senders fill it, since each task beyond it
 * costs an allocation, and shrinks when the worker is idle. */
#ifndef RUNTIME_LOOP_TASK_RING_H
#define RUNTIME_LOOP_TASK_RING_H

#include "sched/inbox.h"

/* Sets the inbox up. False if there is no memory. */
bool task_ring_init(struct inbox *inbox);
void task_ring_free(struct inbox *inbox);

/* Gives senders the room that a pass has made. */
void task_ring_grant(struct inbox *inbox);

/* Returns how many slots it claimed to do so, none of which will come out. */
uint64_t task_ring_shrink(struct inbox *inbox);

#endif
