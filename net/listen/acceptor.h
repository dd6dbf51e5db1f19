/* Accepting on one socket of a listener. Past acceptor_init(), this is the accepting worker's. */
#ifndef NET_LISTEN_ACCEPTOR_H
#define NET_LISTEN_ACCEPTOR_H

#include "net/listen/admission.h"
#include "net/listen/listen_socket.h"

#include <lull/listener.h>

enum accepting {
    ACCEPTING_NOT,
    ACCEPTING_ALL,     /* the kernel accepts whoever comes */
    ACCEPTING_COUNTED, /* it only says that someone has come */
    ACCEPTING_CANCELLED
};

struct acceptor {
    lull_listener *listener;
    struct admission *admission;
    struct listen_socket *sock; /* NULL once it has closed */
    struct resource resource;
    struct admission_waiter waiter;
    struct op op;
    struct internal_timer back_off;
    struct queue parked; /* accepted before a pause or the limit could stop it */
    uint64_t next_complaint_ns;
    unsigned owed;         /* clients for whom it would still wait, once it is sealed */
    unsigned accepts_left; /* once it is closing */
    enum accepting accepting;
    enum shutdown_command command;
    bool closing;    /* it is only serving the clients in its queue */
    bool sealed;     /* it has called listen_socket_filter() */
    bool working;    /* it holds a unit of work */
    bool lives_on;   /* it has closed, and a predecessor or successor has the socket */
    bool owes_sweep; /* it has cancelled an accept, and not looked at the queue since */
};

void acceptor_init(struct acceptor *acceptor, lull_listener *listener, struct listen_socket *sock);

/* It leaves its listener when it has closed. */
void acceptor_start(struct acceptor *acceptor);

/* What the program wants of its listener has changed. */
void acceptor_touch(struct acceptor *acceptor);

#endif
