/* A DNS server on loopback, over UDP and TCP, that serves what the test tells it to. Every other
 * name does not exist. It stops when the test ends. */
#ifndef TESTS_SUPPORT_NAME_SERVER_H
#define TESTS_SUPPORT_NAME_SERVER_H

#include <lull.h>

#include <stdatomic.h>

typedef enum {
    NAME_ANSWER,
    NAME_SILENCE,
    NAME_HELD,     /* answered once `released` is set */
    NAME_FAILURE,  /* SERVFAIL */
    NAME_TRUNCATED /* answered only over TCP */
} name_manner;

typedef struct {
    const char *name;      /* a pattern, as for fnmatch() */
    const char *addresses; /* of both families, separated by spaces */
    name_manner a, aaaa;
} name_rule;

typedef struct {
    char address[LULL_ADDRESS_MAX];
    atomic_uint queries;
    atomic_bool released;
} name_server;

/* The rules end with one that has no name. They are copied. */
name_server *name_server_start(const name_rule *rules);

#endif
