/* The quiet period, and the poll that watches for its end.
 *
 * From the first phase message on, each member keeps one timeout in its ring, with a completion
 * handler of its own. The loop goes on serving between two polls. */
#ifndef SHUTDOWN_QUIET_H
#define SHUTDOWN_QUIET_H

#include "shutdown/exit.h"

/* Harmless if it is polling already, or has stopped. */
void quiet_poll_start(struct member *member);

/* True if this member has seen no work in the whole runtime for the quiet period. */
bool quiet_period_over(struct member *member, uint64_t now_ns);

#endif
