/* Asking for shutdown. All of this is safe in a signal handler. */
#ifndef SHUTDOWN_REQUEST_H
#define SHUTDOWN_REQUEST_H

#include "shutdown/exit.h"

/* `begin` runs on the boss, once, after the first request. */
void request_init(struct exit *exit, lull_task_fn *begin);

void request_by_signal(struct exit *exit, int number);

/* As lull_shutdown(), with a NOTICE of no length; one that has begun ends. */
void request_as_replaced(struct exit *exit);

/* Brings the deadline to now, even during NOTICE. */
void request_at_once(struct exit *exit);

/* Makes the times of a request that came before the start count from now. */
void request_restart_clock(struct exit *exit);

static inline bool request_made(const struct exit *exit)
{
    return exit->request.made_ns != 0;
}

static inline uint64_t request_notice_ends_ns(const struct exit *exit)
{
    return exit->request.made_ns + (exit->request.replaced ? 0 : exit->runtime->config.notice_ns);
}

#endif
