/* A DNS server on loopback, over UDP and TCP, that serves what the test tells it to. Every other
 * name does not exist. It stops when the test ends. */
#ifndef TESTS_SUPPORT_NAME_SERVER_H
#define TESTS_SUPPORT_NAME_SERVER_H

#include <lull.h>

#include <stdatomic.h>

typedef enum {
    NAME_ANSWER, /* truncated if it does not fit in the datagram */
    NAME_SILENCE,
    NAME_HELD,          /* answered once `released` is set */
    NAME_SLOW,          /* answered after NAME_SLOW_MS */
    NAME_FAILURE,       /* SERVFAIL */
    NAME_REFUSAL,       /* REFUSED */
    NAME_BARE_FAILURE,  /* SERVFAIL, in a header with no question */
    NAME_UNIMPLEMENTED, /* NOTIMP */
    NAME_MALFORMED,     /* FORMERR */
    NAME_DENIAL,        /* NXDOMAIN, whatever the other family has */
    NAME_REFERRAL,      /* empty, from a server that neither knows nor recurses */
    NAME_TRUNCATED,     /* answered only over TCP */
    NAME_CUT,           /* the same, with a datagram that ends in the middle of a record */
    NAME_OVERSIZED,     /* answered in one datagram, however long */
    NAME_ALIAS,         /* a CNAME, and then the addresses of its target */
    NAME_FLAWED         /* with an additional record that is announced and missing */
} name_manner;

enum { NAME_SLOW_MS = 1200 };

/* What a server does to every query. */
enum {
    NAME_IGNORES_EDNS = 1, /* no reply to a query that has it */
    NAME_REJECTS_EDNS = 2, /* FORMERR */
    NAME_IGNORES_UDP = 4,
    NAME_HANGS_UP_TCP = 8,
    NAME_ONCE_A_PORT = 16 /* no reply to a datagram from the same port as the one before */
};

typedef struct {
    const char *name;      /* a pattern, as for fnmatch() */
    const char *addresses; /* of both families, separated by spaces */
    name_manner a, aaaa;
} name_rule;

typedef struct {
    char address[LULL_ADDRESS_MAX];
    atomic_uint queries, aaaa_queries;
    atomic_uint habits;
    atomic_bool released;
} name_server;

/* The rules end with one that has no name. They are copied, but not their texts. */
name_server *name_server_start(const name_rule *rules);

/* For a test with a network namespace of its own, where the address may be 127.0.0.53:53. */
name_server *name_server_start_at(const char *address, const name_rule *rules);

void name_server_replace(name_server *shown, const name_rule *rules);

#endif
