/* Whether the runtime is ready and alive, for the service manager and the admin endpoint. */
#ifndef SHUTDOWN_ADMIN_MONITOR_H
#define SHUTDOWN_ADMIN_MONITOR_H

#include "shutdown/exit.h"

/* On failure, sets lull_error(). monitor_destroy() follows either way. */
int monitor_init(struct exit *exit);
void monitor_destroy(struct exit *exit);

/* [any] Every worker has run what was posted before the start, and no shutdown was asked for. */
bool monitor_ready(const struct exit *exit);

/* On the boss. No worker has been in one turn for `patience_ns`, other than in a finalizer. */
bool monitor_alive(const struct exit *exit, uint64_t patience_ns);

#endif
