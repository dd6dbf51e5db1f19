/* Notices to a service manager, by systemd's protocol. Without NOTIFY_SOCKET these do nothing.
 * They belong to the boss's thread once the runtime has started. */
#ifndef SHUTDOWN_SERVICE_NOTIFY_H
#define SHUTDOWN_SERVICE_NOTIFY_H

#include "shutdown/exit.h"

/* On failure, sets lull_error(). notify_destroy() follows either way. */
int notify_init(struct exit *exit);
void notify_destroy(struct exit *exit);

void notify_ready(struct exit *exit);

/* The exit's phase has changed. */
void notify_phase(struct exit *exit);

/* Names the process that is the service from now on. After request_as_replaced(), nothing else is
 * said. */
void notify_main_pid(struct exit *exit, pid_t successor);

/* systemd tells the watchdog's period only to the process that it started. */
void notify_inherit_watchdog(struct exit *exit, uint64_t watchdog_ns);

#endif
