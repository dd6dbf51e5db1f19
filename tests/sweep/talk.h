/* Both ends of a conversation: a client that sends the pattern by each kind of send and then
 * half-closes, and a server that echoes it in frames. */
#ifndef TESTS_SWEEP_TALK_H
#define TESTS_SWEEP_TALK_H

#include <lull.h>

/* Makes the file that clients send from. Once for each test. */
void talk_prepare(void);

lull_handler talk_server(lull_tls *tls);

/* Dials from trial.runtime. The whole echo comes back, or an error is reported. */
void talk_to(const char *address, lull_tls *tls);

/* How the latest client ended. */
int talk_error(void);

/* The same over a pair of sockets, of which trial.runtime adopts both. */
void talk_over_pair(void);

#endif
