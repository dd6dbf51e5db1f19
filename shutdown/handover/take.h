/* The successor's side of a handover. */
#ifndef SHUTDOWN_HANDOVER_TAKE_H
#define SHUTDOWN_HANDOVER_TAKE_H

#include "net/address/address.h"
#include "shutdown/handover/link.h"

/* Blocks until whoever listens on `control` has offered its sockets. It is no error if nobody does.
 * On failure, sets lull_error(). */
int handover_take(struct handover *handover, const struct address *control);

/* Tells the predecessor that this process serves, or fails the takeover. */
void handover_confirm(struct handover *handover);

#endif
