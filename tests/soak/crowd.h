/* Client threads. Each makes one connection after another, and holds it against the ledger. */
#ifndef TESTS_SOAK_CROWD_H
#define TESTS_SOAK_CROWD_H

#include "tests/soak/ledger.h"

/* These stay on one connection for as long as the crowd lasts, and never rest. */
enum { CROWD_RESIDENTS = 4 };

typedef struct {
    uint64_t connections, under_tls, reset;
    uint64_t interrupted; /* connections on which shutdown left a request unanswered */
    uint64_t requests;
    uint64_t received, accepted, delivered;
} tally;

typedef struct crowd crowd;

/* Between connections, each client naps for up to most_nap_ns. */
crowd *crowd_start(ledger *books, uint64_t seed, uint64_t most_nap_ns);

/* Returns once only the residents are connected; the others stay away until crowd_wake(). */
void crowd_rest(crowd *self);
void crowd_wake(crowd *self);

/* From now on, a client may be refused or left unanswered. */
void crowd_expect_shutdown(crowd *self);

/* Call it once the server has exited. Frees the crowd. */
tally crowd_finish(crowd *self);

void tally_add(tally *sum, const tally *part);

#endif
