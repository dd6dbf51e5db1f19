/* Accepting on one socket of a listener. After acceptor_init(), only the admission's worker calls
 * these. */
#ifndef NET_LISTEN_ACCEPTOR_H
#define NET_LISTEN_ACCEPTOR_H

#include "net/listen/admission.h"
#include "net/listen/listen_socket.h"
#include "runtime/driver/op.h"

#include <lull/listener.h>

enum accept_mode {
    ACCEPT_NONE,
    ACCEPT_MULTISHOT, /* the driver accepts whoever comes */
    ACCEPT_POLL       /* it reports POLLIN, and accept4() takes the clients one by one */
};

/* What a listener shares with its acceptors. */
struct acceptor_owner {
    lull_listener *listener;
    const char *address;
    /* Takes the descriptor. False if it had to reset the client. */
    bool (*on_client)(lull_listener *listener, int fd);
    void (*on_closed)(lull_listener *listener); /* an acceptor's last call; it may free them all */
    atomic_bool paused, closed;                 /* what the program wants; see acceptor_touch() */
};

struct acceptor {
    struct acceptor_owner *owner;
    struct admission *admission;
    struct listen_socket *sock; /* NULL once it has closed */
    struct resource resource;
    struct admission_waiter waiter;
    struct op op;
    enum op_state op_state;
    enum accept_mode mode; /* of `op`, unless that is idle */
    struct internal_timer back_off;
    struct queue parked; /* accepted before a pause or the limit could stop it */
    uint64_t next_warning_ns;
    unsigned owed;         /* clients for whom it would still wait, once it is filtered */
    unsigned accepts_left; /* once it is closing */
    enum shutdown_command command;
    bool closing;       /* it is only serving the clients in its queue */
    bool filtered;      /* it has called listen_socket_filter() */
    bool working;       /* it holds a unit of work */
    bool closed_shared; /* it has closed, and a predecessor or successor has the socket */
    bool missed_wakeup; /* possibly: it has cancelled an accept since it last emptied the queue */
};

void acceptor_init(struct acceptor *acceptor, struct acceptor_owner *owner,
                   struct admission *admission, struct listen_socket *sock);

void acceptor_start(struct acceptor *acceptor);

/* Call it after a change to the owner's `paused` or `closed`. */
void acceptor_touch(struct acceptor *acceptor);

#endif
