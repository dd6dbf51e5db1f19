/* Signals and exit(), for every runtime of the process that has asked. */
#ifndef SHUTDOWN_SERVICE_SIGNALS_H
#define SHUTDOWN_SERVICE_SIGNALS_H

#include "shutdown/exit.h"

#include <lull/signals.h>

/* Ends the runtime's requests, and restores each signal that no other runtime wants. Its loops
 * have ended. */
void signals_forget(struct exit *exit);

/* Lists the runtime as one to drain at exit(). On failure, sets lull_error(). */
int signals_watch_exit(struct exit *exit);

/* Returns how many runtimes are listed so. The caller owes each a group_leave(). */
unsigned signals_enter_exit_watchers(lull_runtime *runtimes[LULL_MAX_SIGNAL_WATCHERS]);

#endif
