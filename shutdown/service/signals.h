/* Signals and exit(), for every runtime of the process that has asked. */
#ifndef SHUTDOWN_SERVICE_SIGNALS_H
#define SHUTDOWN_SERVICE_SIGNALS_H

#include "shutdown/exit.h"

/* Ends the runtime's requests, and restores each signal that no other runtime wants. Its loops
 * have ended. */
void signals_forget(struct exit *exit);

#endif
