/* A transport lies between a connection's socket and its protocol. It turns wire bytes into input
 * and queued output into wire bytes, and maps what the peer acknowledges back to accepted bytes.
 * plain.c is one, and net/tls/transport.c the other. */
#ifndef NET_TRANSPORT_TRANSPORT_H
#define NET_TRANSPORT_TRANSPORT_H

#include <lull/conn.h>

struct segments;

typedef void transport_input_fn(lull_conn *conn, const char *data, size_t len);

/* A transport that fails ends its connection with the calls of net/socket/close.h. */
struct transport_ops {
    /* The socket is connected. `host` is what a client dialled, and NULL for a server. */
    void (*start)(lull_conn *conn, const char *host);
    void (*decode)(lull_conn *conn, const char *wire, size_t len, transport_input_fn *deliver);
    void (*decode_eof)(lull_conn *conn);
    /* The chain to send from, which may be empty. The connection has output, none of it in flight.
     */
    const struct segments *(*encode)(lull_conn *conn);
    /* The socket has taken `len` bytes from the front of that chain. */
    void (*sent)(lull_conn *conn, size_t len);
    /* How many accepted bytes the peer has acknowledged. */
    uint64_t (*delivered)(const lull_conn *conn);
    /* All output has been sent. True once any goodbye has followed it, so that the FIN may. */
    bool (*finish)(lull_conn *conn);
    /* Shutdown cuts the input after the `unread` bytes in the socket. Returns how much input those
     * are known to be; if that is not known yet, it sets `before_cut`. */
    size_t (*mark_cut)(lull_conn *conn, size_t unread);
    void (*free)(lull_conn *conn);
};

/* What the other layers may read. Only the transport writes it. */
struct transport {
    const struct transport_ops *ops;
    size_t memory;          /* that it counts towards LULL_MEMORY_LIMIT */
    const char *truncation; /* why the peer's EOF does not end a whole stream, or NULL */
    bool passes_through;    /* the socket is given the queue's own bytes, and so may borrow them */
    bool ready;             /* any handshake is complete */
    bool holds_input;       /* it has wire bytes that are not input yet, or is not ready */
    bool said_goodbye, peer_said_goodbye;

    bool before_cut;  /* what it decodes is still from before the cut */
    bool awaits_rest; /* and all that is missing is the rest of a unit that straddles the cut */
};

/* [any] The state for a new connection, or NULL if there is no memory. */
typedef struct transport *transport_new_fn(void);

#endif
