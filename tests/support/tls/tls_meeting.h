/* A TLS client and a TLS server in one runtime, and what each of them saw. */
#ifndef TESTS_SUPPORT_TLS_MEETING_H
#define TESTS_SUPPORT_TLS_MEETING_H

#include "tests/support/suite.h"
#include "tests/support/tls/tls_peer.h"

enum { FACT_MAX = 300 };

/* What one end saw. "-" stands for NULL. */
typedef struct {
    bool opened, resumed;
    char version[FACT_MAX], alpn[FACT_MAX], name[FACT_MAX], subject[FACT_MAX], reason[FACT_MAX];
    int error;
    atomic_bool closed; /* publishes the rest */
} side;

typedef struct {
    side server, client;
} meeting;

/* Starts the runtime in which this test's meetings take place. It logs at level debug. */
fixture *meetings_begin(void);

/* For connections whose data is a side. Each greets the other, and half-closes. */
lull_handler meeting_handler(lull_tls *tls, const char *name);

void meeting_dial(const char *address, lull_tls *tls, const char *name, side *seen);

/* Waits until the client has closed, and the server too unless the client failed. */
const meeting *meet(lull_tls *server, lull_tls *client, const char *name);

/* As meet(), and asserts that both ends opened and closed in order. */
const meeting *agree(lull_tls *server, lull_tls *client, const char *name);

/* Each asserts -EPROTO, for a reason that holds the words. A refusal comes before on_open. */
void expect_failure(const side *seen, const char *words);
void expect_refusal(const side *seen, const char *words);

#endif
