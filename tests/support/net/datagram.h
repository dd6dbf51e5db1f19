/* Both ends of a UDP test: plain sockets, and a lull socket that records what happens to it. */
#ifndef TESTS_SUPPORT_DATAGRAM_H
#define TESTS_SUPPORT_DATAGRAM_H

#include "tests/support/fixture.h"

#include <stdatomic.h>

/* A blocking socket on 127.0.0.1, closed when the test ends. */
int datagram_socket(void);

/* The same, connected to the address. */
int datagram_connect(const char *address);

/* An address whose port is taken, and that refuses every datagram. */
const char *datagram_refusing(void);

/* The address's port on another host. */
const char *datagram_on_host(const char *host, const char *address);

/* The socket's own address. */
lull_peer datagram_peer(int fd);

/* A datagram's bytes follow from its number. */
const void *datagram_bytes(unsigned number);

void datagram_send(int fd, unsigned number, size_t len);

/* Asserts what the next datagram is. */
void datagram_expect(int fd, unsigned number, size_t len);
void datagram_expect_none(int fd);

/* The atomics hand the other fields to the test's thread. */
typedef struct {
    lull_udp *udp;
    char address[LULL_ADDRESS_MAX];
    atomic_uint datagrams, truncated, lost, errors, writables, drains, closes;
    atomic_int last_error;
    lull_peer last_peer; /* of a datagram, received or lost */
    lull_outcome outcome;
} udp_probe;

/* Open a socket on the first worker, before the runtime starts. Callbacks that the handler lacks
 * are the probe's, and its data is the probe. */
udp_probe *udp_probe_bind(fixture *f, const char *address, lull_udp_handler handler);
udp_probe *udp_probe_connect(fixture *f, const char *address, lull_udp_handler handler);

/* For on_datagram. The first only counts. */
void udp_probe_note(lull_udp *udp, const lull_datagram *datagram);
void udp_probe_echo(lull_udp *udp, const lull_datagram *datagram);

/* Until the flag that it returns is cleared, the kernel has no room for the runtime's datagrams.
 * Call it before any socket is opened. */
atomic_bool *datagram_jam(fixture *f);

#endif
