/* One run of the simulation, from a runtime's making to its freeing, and the checks at its end. */
#ifndef TESTS_SIM_RUN_H
#define TESTS_SIM_RUN_H

#include <lull.h>

/* What happened, so that a test can see that its seeds reach more than the easy cases. */
struct run_totals {
    uint64_t runs, calm, unclean, never_started, connections, failed_connections;
    uint64_t secure, local, adopted; /* connections that delivered something */
    uint64_t bytes_delivered, bytes_cut, bytes_abandoned;
    uint64_t reset_for_a_reply, uploads_cut;
    uint64_t digest; /* of all outcomes and times */
};

/* Does not return if a check fails. */
void run_seed(uint64_t seed, struct run_totals *totals);

/* Gives everything its turn, or lets time pass, as far as `until_ns`. False once it has stopped. */
bool run_step(uint64_t until_ns);

#endif
