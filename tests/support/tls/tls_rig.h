/* Probes whose runtime's end speaks TLS, and whose other end is plain OpenSSL. */
#ifndef TESTS_SUPPORT_TLS_RIG_H
#define TESTS_SUPPORT_TLS_RIG_H

#include "tests/support/suite.h"
#include "tests/support/tls/tls_peer.h"

struct tls_rig {
    fixture *f;
    const certificate *own;
    lull_tls *serving; /* presents it */
    tls_peer *far;     /* the other end of the latest probe */
};

extern struct tls_rig tls_rig;

/* Fills in all but `far`, and starts the runtime. */
void tls_rig_start(void);

/* As probe_listen() and probe_accept(). The version is as in tls_peer_options. */
probe *tls_rig_listen(lull_handler handler);
probe *tls_rig_accept(lull_handler handler, int version);

#endif
