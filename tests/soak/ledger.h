/* What the clients ask of the server, and the shared memory in which the server accounts for it. */
#ifndef TESTS_SOAK_LEDGER_H
#define TESTS_SOAK_LEDGER_H

#include <lull.h>

#include <stdatomic.h>

enum { CROWD_SIZE = 24, MOST_REPLY = 4 << 20, MOST_UPLOAD = 600 << 10 };

typedef enum {
    BY_COPY,
    BY_BUFFER,
    BY_FILE,
    BY_JOB,
    BY_OTHER_WORKER,
    BY_TIMER,
    WAY_COUNT
} reply_way;

/* The start of a message; the rest is the pattern, from `size` on. The replies of a connection
 * together are the pattern from 0 on. */
typedef struct {
    uint32_t client, serial; /* a client numbers its connections from 1 */
    uint32_t way, size;      /* of the reply */
} request;

/* One client's latest connection that made a request. */
typedef struct {
    _Atomic uint32_t closed; /* its serial; publishes the rest to the client that waits for it */
    uint64_t promised;       /* the sizes of the requests that took effect */
    lull_outcome outcome;
} account;

typedef struct {
    uint64_t heap_bytes; /* 0 without jemalloc */
    uint64_t resident_bytes, descriptors;
    lull_stats stats;
} sample;

/* Each atomic publishes the plain fields above it to the process that polls it. */
typedef struct {
    char plain_address[LULL_ADDRESS_MAX], tls_address[LULL_ADDRESS_MAX];
    atomic_bool listening;
    sample latest;
    atomic_uint samples;
    lull_report report; /* read once the server has exited */
    account accounts[CROWD_SIZE];
} ledger;

#endif
