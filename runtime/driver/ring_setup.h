/* Getting a ring from the kernel. A refusal sets lull_error() to how to have it allowed. */
#ifndef RUNTIME_DRIVER_RING_SETUP_H
#define RUNTIME_DRIVER_RING_SETUP_H

#include "runtime/driver/ring_buffers.h"

/* The ring is disabled, until the thread that is to use it enables it. */
int ring_create(struct io_uring *uring, unsigned entries);

/* Gives the ring its buffers, and checks that it can be entered. */
int ring_equip(struct io_uring *uring, struct ring_buffers *buffers);

#endif
