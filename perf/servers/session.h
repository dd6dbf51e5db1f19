/* The protocols for libuv and libevent, which leave framing and shared buffers to the program. */
#ifndef PERF_SERVERS_SESSION_H
#define PERF_SERVERS_SESSION_H

#include <stdbool.h>
#include <stddef.h>

/* Bytes to send. They are copied only once a connection has to keep them, and then only once. */
typedef struct {
    unsigned char *data;
    size_t len;
    struct kept *kept;
} payload;

typedef struct kept {
    size_t references;
    unsigned char data[];
} kept;

/* A reference to a lasting copy of the payload. */
kept *payload_keep(payload *out);
void kept_release(kept *copy);

/* The one buffer that all connections read into, service.read_size bytes at most. */
extern unsigned char *const session_input;

/* Handles len bytes in session_input, and returns whether the connection stays open. *state is
 * NULL at first, and stays so unless the protocol needs it. */
bool session_read(void *conn, void **state, size_t len);
void session_end(const void *conn, void *state);

/* Each library's server defines this. A failed send is noticed by the next read. */
void peer_send(void *to, payload *out);

#endif
