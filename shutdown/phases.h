/* The stages of a shutdown, how each member goes through them, and how the boss steps them. */
#ifndef SHUTDOWN_PHASES_H
#define SHUTDOWN_PHASES_H

#include "shutdown/exit.h"

void phases_init(struct exit *exit);

/* Publishes a phase, and tells the subscribers. On the boss's thread. */
void phases_announce(struct exit *exit, lull_phase phase);

#endif
