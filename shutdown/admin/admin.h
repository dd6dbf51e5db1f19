/* LULL_ADMIN: /ready, /live and /metrics. The boss serves them, so no worker can silence them. */
#ifndef SHUTDOWN_ADMIN_ADMIN_H
#define SHUTDOWN_ADMIN_ADMIN_H

#include "shutdown/exit.h"

/* It fits in the descriptors that the default LULL_MAX_CONNECTIONS leaves free. */
enum { ADMIN_MAX_CLIENTS = 32 };

/* On failure, sets lull_error(). */
int admin_init(struct exit *exit);

#endif
