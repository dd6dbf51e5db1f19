/* One blocking client connection, plain or under TLS, that checks each byte that it reads. */
#ifndef TESTS_SOAK_WIRE_H
#define TESTS_SOAK_WIRE_H

#include "tests/soak/ledger.h"

#include <openssl/types.h>

typedef struct {
    int fd;
    SSL *ssl; /* NULL: plain */
    uint64_t asked, received;
    bool damaged;
    bool ended, ended_in_order; /* the second: by EOF, or under TLS by close_notify */
} wire;

/* Whether it connected and, with a context, shook hands. Call wire_close() either way. */
bool wire_open(wire *self, const char *address, SSL_CTX *tls, int receive_buffer);

/* A failure shows in what is read afterwards. */
void wire_ask(wire *self, request asked, size_t upload);

/* Reads once; false if the stream has ended. */
bool wire_read(wire *self, size_t most);

void wire_half_close(wire *self);

/* Takes no further segment and reads those that it has, so that `received` covers all that this end
 * ever acknowledged. wire_close() then resets. */
void wire_go_deaf(wire *self);

void wire_close(wire *self);

#endif
