/* The process under test. SIGHUP makes it take a sample, and SIGTERM stops it. */
#ifndef TESTS_SOAK_SERVER_H
#define TESTS_SOAK_SERVER_H

#include "tests/soak/ledger.h"
#include "tests/support/tls/certificate.h"

typedef struct {
    ledger *books;
    const certificate *identity;
    unsigned workers;
    uint64_t quiet_period_ns;
    lull_drain_mode drain;
} server_plan;

/* Returns an exit status, which is 0 if the report is clean and every check held. */
int server_run(const server_plan *plan);

#endif
