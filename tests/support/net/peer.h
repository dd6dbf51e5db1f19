/* A plain listening socket for the runtime to dial. */
#ifndef TESTS_SUPPORT_PEER_H
#define TESTS_SUPPORT_PEER_H

#include <lull.h>

typedef struct {
    int fd; /* closed when the test ends */
    char address[LULL_ADDRESS_MAX];
} peer;

/* [any] A blocking socket of that type for the caller to close, or a negative errno. */
int peer_try_bind(const char *address, int type);

/* The same, closed when the test ends. */
int peer_bind(const char *address, int type);

peer *peer_listen_at(const char *address);

/* On a free port of 127.0.0.1. */
peer *peer_listen(void);

/* On a free port of ::1; skips the test if this host has no such address. */
peer *peer_listen_ipv6(void);

/* A port of 127.0.0.1 that is taken but refuses connections. */
peer *peer_refusing(void);

/* Fills its queue, so that further handshakes go unanswered. Returns it. */
const peer *peer_stall(const peer *listener);

bool peer_has_caller(const peer *listener);

/* The next connection, for the client_* calls. It is closed when the test ends. */
int peer_accept(const peer *listener);

#endif
