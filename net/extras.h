/* The parts of a connection that a plain one does without. */
#ifndef NET_EXTRAS_H
#define NET_EXTRAS_H

#include "runtime/timer.h"

#include <lull/conn.h>

enum { TIMEOUT_KINDS = LULL_TIMEOUT_WRITE + 1 };

struct timeouts {
    struct alarm alarm;
    uint64_t span_ns[TIMEOUT_KINDS]; /* 0: none */
    uint64_t since_ns[TIMEOUT_KINDS];
    uint64_t open_by_ns; /* for connecting, then for the handshake; NEVER once open */
    uint64_t delivered;  /* at the last look */
    bool any, writing;
};

struct extras {
    lull_conn *conn;
    struct slot *slot;     /* NULL until someone asks for its id */
    struct secure *secure; /* NULL without TLS, and until there is a socket */
    char *reason;
    size_t long_message; /* the size of the last that was longer than a receive buffer */
    uint64_t dropped; /* accepted, and never to be sent; no longer part of the connection's count */
    bool given_up;    /* on the queue, and so on whatever other threads have under way */
    bool holds_lapsed;   /* it failed while it was held */
    struct list waiting; /* in one of the throttle's lines, with STALL_MEMORY */
    struct timeouts timeouts;

    /* These are relay.c's. */
    struct list ties;    /* once the connection is `tied` */
    uint32_t relayed_ms; /* when a client's request or reply last passed */
    bool reply_in_doubt; /* a reply to this client may never be whole */
};

#endif
