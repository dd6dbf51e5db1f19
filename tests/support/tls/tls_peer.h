/* The far end of a TLS connection: plain OpenSSL over a blocking socket, with the wire in view. */
#ifndef TESTS_SUPPORT_TLS_PEER_H
#define TESTS_SUPPORT_TLS_PEER_H

#include "tests/support/net/client.h"
#include "tests/support/tls/certificate.h"

#include <lull.h>

enum { TLS_PEER_RECORD = 16384 };

typedef struct {
    bool server;
    const certificate *identity;
    int version; /* the only one that it speaks, such as TLS1_2_VERSION; 0: the latest */
} tls_peer_options;

typedef struct {
    int fd;
    struct ssl_st *ssl;
} tls_peer;

typedef struct {
    const unsigned char *bytes;
    size_t len;
} ciphertext;

/* It verifies nothing, and has said nothing yet. */
tls_peer *tls_peer_new(int fd, tls_peer_options options);

bool tls_peer_handshake(tls_peer *end);

/* A client with a small receive buffer, after its handshake. */
tls_peer *tls_peer_connect(const char *address, int version);

/* [any] Each sends everything and returns 0, or returns a negative errno. */
int tls_peer_send(tls_peer *end, const void *data, size_t len);
int tls_peer_send_text(tls_peer *end, const char *text);
int tls_peer_send_pattern(tls_peer *end, uint64_t offset, size_t len);
int tls_peer_goodbye(tls_peer *end);

/* Each returns what it would send, for the test to send as it likes. */
ciphertext tls_peer_hello(tls_peer *end);
ciphertext tls_peer_seal(tls_peer *end, const char *text);

/* [any] The length of the next record; 0 for close_notify; -ENODATA for an EOF without it; -EPROTO
 * for an alert or a bad record; or the socket's error. */
int tls_peer_read(tls_peer *end, char out[TLS_PEER_RECORD]);

/* [any] Whether the next records hold exactly this text. */
bool tls_peer_receives(tls_peer *end, const char *text);

/* [any] As client_read_to_end() and client_read_slowly_talking(); 0 means close_notify. */
client_stream tls_peer_read_to_end(tls_peer *end);
client_stream tls_peer_read_slowly_talking(tls_peer *end);

/* Contexts that last until the test ends. */
lull_tls *server_context(lull_tls_options options);
lull_tls *client_context(lull_tls_options options);

/* A client context with just that CA file. */
lull_tls *trusting(const certificate *authority);

/* Options with just that certificate and its key. */
lull_tls_options presenting(const certificate *identity);

#endif
