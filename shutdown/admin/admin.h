/* LULL_ADMIN: /ready, /live and /metrics. The boss serves them, so no worker can silence them. */
#ifndef SHUTDOWN_ADMIN_ADMIN_H
#define SHUTDOWN_ADMIN_ADMIN_H

#include "sched/list.h"

#include <lull/listener.h>

/* It fits in the descriptors that the default LULL_MAX_CONNECTIONS leaves free. */
enum { ADMIN_MAX_CLIENTS = 32 };

struct exit;

/* The boss's. */
struct admin {
    lull_listener *listener; /* NULL if it is off */
    struct list clients;     /* the one that was answered longest ago first */
    unsigned count;
    uint64_t request_timeout_ns, idle_timeout_ns;
    uint64_t dead_after_ns; /* a turn of this length fails /live */
};

/* On failure, sets lull_error(). */
int admin_init(struct exit *exit);

#endif
