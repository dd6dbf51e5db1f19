/* A member's last stage, whether all is done or the deadline has come. */
#ifndef SHUTDOWN_CANCEL_H
#define SHUTDOWN_CANCEL_H

#include "shutdown/exit.h"

void cancel_begin(struct member *member);

/* Takes one step, so that the loop has a turn between any two. True when the member owns nothing
 * and the kernel holds nothing of it. Call it from the poll's handler, when that is not pending. */
bool cancel_advance(struct member *member, uint64_t now_ns);

#endif
