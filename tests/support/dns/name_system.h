/* A system of the suite's own, in which to compare lull's lookups with the C library's: an empty
 * /etc, a host name, and a network with nothing but loopback. */
#ifndef TESTS_SUPPORT_NAME_SYSTEM_H
#define TESTS_SUPPORT_NAME_SYSTEM_H

#include "tests/support/dns/scene.h"

/* For main(), before any thread starts. Without root it takes a user namespace. */
void name_system_enter(void);

/* Writes both files, and resets the host name. Skips the test if the namespaces were refused, or
 * under WITH_DNS=0. */
void name_system_use(const char *hosts, const char *resolv_conf);

void name_system_write(const char *path, const char *text);

/* The hosts of name_system_scene() that accept connections. */
#define RIGHT "127.0.0.2"
#define WRONG "127.0.0.3"

/* name_system_use(), and a runtime that follows those files. There is no DNS server yet. */
scene name_system_scene(const char *hosts, const char *resolv_conf);

typedef struct {
    char by_libc[LULL_ADDRESS_MAX], by_lull[LULL_ADDRESS_MAX]; /* an IP address, or empty */
} reach;

/* Dials with lull and, at the same time, with getaddrinfo() and a loop over its answers. Skips the
 * test if the C library is not glibc. */
reach name_system_dial(const scene *s, const char *host);

/* Asserts that both reach that IP address, or neither any if it is empty. */
#define assert_both_reach(s, host, ip)                                                             \
    do {                                                                                           \
        const reach both = name_system_dial(s, host);                                              \
        assert_string_equal(both.by_libc, ip);                                                     \
        assert_string_equal(both.by_lull, ip);                                                     \
    } while (0)

#endif
