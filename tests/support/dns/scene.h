/* A runtime that dials by name, a DNS server for it to ask, and hosts for it to reach. */
#ifndef TESTS_SUPPORT_SCENE_H
#define TESTS_SUPPORT_SCENE_H

#include "tests/support/dns/name_server.h"
#include "tests/support/suite.h"

#define RULES(...) ((const name_rule[]){__VA_ARGS__, {0}})

typedef struct {
    probe p;
    char reached[LULL_ADDRESS_MAX];
    uint64_t began_ns, opened_ns;
} call;

/* Every host in a test has the same port, which is held on 127.0.0.1 and refuses there. */
typedef struct {
    fixture *f;
    name_server *dns;
    const peer *held;
    const char *port; /* with its colon */
} scene;

/* For main(). The search list becomes one.test and two.test, and a query gets one try of 2 s. */
bool scene_overrule_resolv_conf(void);

/* Each starts a runtime with one worker. The last skips the test under WITH_DNS=0. */
scene scene_asking(const char *servers);
scene scene_new(const name_rule *rules);
scene scene_with_dns(const name_rule *rules);

/* Listens on the scene's port of that IPv4 loopback address. */
const peer *scene_listen(const scene *s, const char *ip);

call *scene_dial(const scene *s, const char *host);
call *scene_dial_for_id(const scene *s, const char *host, lull_id *id);
void scene_abort(const scene *s, lull_id id);

/* Each waits for the dial's result, and asserts it. */
const call *reaches(const call *c, const peer *far);
void fails(call *c, int error, const char *words);

#endif
