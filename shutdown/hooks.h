/* Per-worker shutdown hooks. */
#ifndef SHUTDOWN_HOOKS_H
#define SHUTDOWN_HOOKS_H

#include "shutdown/exit.h"

/* Runs those that have not run yet. */
void hooks_run(struct member *member);

#endif
