/* Notices to a service manager, by systemd's protocol. Without NOTIFY_SOCKET these do nothing.
 * They belong to the boss's thread once the runtime has started. */
#ifndef SHUTDOWN_SERVICE_NOTIFY_H
#define SHUTDOWN_SERVICE_NOTIFY_H

#include "runtime/loop/timer.h"

#include <sys/types.h>
#include <sys/un.h>

struct exit;

struct notifier {
    int fd; /* kept open, since a notice must get out at the descriptor limit too; -1: none */
    struct sockaddr_un address;
    unsigned address_len;
    unsigned owed; /* what the manager's queue has had no room for yet */
    pid_t successor;
    uint64_t watchdog_ns; /* 0: none */
    struct internal_timer retry, watchdog;
    bool complained;
};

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
uint64_t notify_watchdog_ns(const struct exit *exit);
void notify_inherit_watchdog(struct exit *exit, uint64_t watchdog_ns);

#endif
