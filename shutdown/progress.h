/* The lines that tell an operator what a shutdown is waiting for. */
#ifndef SHUTDOWN_PROGRESS_H
#define SHUTDOWN_PROGRESS_H

#include "shutdown/exit.h"

/* On the boss, when the request arrives. */
void progress_begin(struct exit *exit);

/* On each member, at each poll: keeps its status fresh. */
void progress_update(struct member *member, uint64_t now_ns);

/* On the boss, at each poll: logs once a second. */
void progress_log(struct exit *exit, uint64_t now_ns);

#endif
