/* Finds out when every worker is serving, and then tells the predecessor and the service manager.
 */
#ifndef SHUTDOWN_STARTUP_H
#define SHUTDOWN_STARTUP_H

#include "shutdown/exit.h"

void startup_init(struct exit *exit);

#endif
