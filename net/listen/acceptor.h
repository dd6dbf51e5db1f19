/* Accepting on one socket of a listener. Past inlet_init(), this is the acceptor's. */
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

struct inlet {
    lull_listener *listener;
    struct admission *admission;
    struct bound *bound; /* NULL once it has closed */
    struct resource resource;
    struct applicant applicant;
    struct op op;
    struct internal_timer back_off;
    struct queue parked; /* accepted before a pause or the limit could stop it */
    uint64_t next_complaint_ns;
    unsigned owed;         /* clients for whom it would still wait, once it is sealed */
    unsigned accepts_left; /* once it is closing */
    enum accepting accepting;
    enum shutdown_command command;
    bool closing;    /* it is only serving the clients in its queue */
    bool sealed;     /* it has called bound_filter() */
    bool working;    /* it holds a unit of work */
    bool lives_on;   /* it has closed, and a predecessor or successor has the socket */
    bool owes_sweep; /* it has cancelled an accept, and not looked at the queue since */
};

void inlet_init(struct inlet *inlet, lull_listener *listener, struct bound *bound);

/* It leaves its listener when it has closed. */
void inlet_start(struct inlet *inlet);

/* What the program wants of its listener has changed. */
void inlet_touch(struct inlet *inlet);

#endif
