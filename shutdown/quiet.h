/* The quiet period, and the poll that watches for its end.
 *
 * From the first summons on, each member keeps one timeout in its ring, with a completion handler
 * of its own. The loop goes on serving between two looks. */
#ifndef SHUTDOWN_QUIET_H
#define SHUTDOWN_QUIET_H

#include "shutdown/exit.h"

/* Harmless if it is polling already, or has stopped. */
void quiet_poll_start(struct member *member);

/* True if the whole runtime has had no work for the quiet period, as far as this member has seen.
 */
bool quiet_period_over(struct member *member, uint64_t now_ns);

#endif
