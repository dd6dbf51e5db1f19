/* Whether the runtime is ready and alive, for the service manager and the admin endpoint. */
#ifndef SHUTDOWN_ADMIN_HEALTH_H
#define SHUTDOWN_ADMIN_HEALTH_H

#include "shutdown/exit.h"

/* [any] Every worker has run what was posted before the start, and no shutdown was asked for. */
bool health_ready(const struct exit *exit);

/* On the boss. No worker has been in one turn for `limit_ns`, other than in a finalizer. */
bool health_alive(const struct exit *exit, uint64_t limit_ns);

#endif
