/* The far side of a session: fast, slow, silent, talkative, deaf or quick to quit. */
#ifndef TESTS_SIM_PEER_H
#define TESTS_SIM_PEER_H

#include "tests/sim/session.h"

/* A calm peer reads all that it is sent, and closes only after EOF. */
void peer_plan(struct session *session, bool calm, uint64_t span_ns);

/* True if it did anything. */
bool peer_step(struct session *session);

/* Reads and checks what is left in its socket. */
void peer_finish(struct session *session);

#endif
