/* The far side of a session: fast, slow, silent, talkative, deaf or quick to quit. */
#ifndef TESTS_SIM_PEER_H
#define TESTS_SIM_PEER_H

#include "tests/sim/session.h"

/* A calm peer reads all that it is sent, and closes only after EOF. */
void peer_plan(struct session *session, bool calm, uint64_t span_ns);

/* Connects the peer to a new end, and returns that. */
struct end *peer_make_pair(struct session *session);

/* How much of what it has said has reached the program's socket, at least. */
uint64_t peer_plaintext_arrived(const struct session *session);

bool peer_ended_its_stream(const struct session *session);

/* True if it did anything. */
bool peer_step(struct session *session);

/* Reads and checks what is left in its socket. */
void peer_finish(struct session *session);

#endif
