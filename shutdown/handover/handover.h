/* LULL_HANDOVER: passing the listening sockets from a running process to its successor.
 *
 *   handover.c  waits between the steps      link.c     the connection to the other process
 *   take.c      the successor's steps        message.c  the wire format
 *   give.c      the predecessor's steps
 *
 * A process takes once, while it starts, and then waits to give. Past handover_init(), all of this
 * is the boss's. */
#ifndef SHUTDOWN_HANDOVER_HANDOVER_H
#define SHUTDOWN_HANDOVER_HANDOVER_H

#include "shutdown/exit.h"

/* Gets a predecessor's sockets, if there is one; it blocks. On failure, sets lull_error().
 * handover_destroy() follows either way. */
int handover_init(struct exit *exit);

/* Every worker is running. */
void handover_serving(struct exit *exit);

/* The loops have ended, or never ran. Twice is harmless. */
void handover_destroy(struct exit *exit);

#endif
