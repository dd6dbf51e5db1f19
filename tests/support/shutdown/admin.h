/* A runtime's admin endpoint, and a client for it. */
#ifndef TESTS_SUPPORT_ADMIN_H
#define TESTS_SUPPORT_ADMIN_H

#include "tests/support/fixture.h"

#include <stdbool.h>

/* The texts last until the test ends. */
typedef struct {
    int status;
    const char *head, *body;
} admin_reply;

/* A fixture with LULL_ADMIN on a free port. */
fixture *admin_fixture(void);

/* Makes the runtime if need be. */
const char *admin_address(fixture *f);

/* Reads one reply, and asserts that it is whole. */
admin_reply admin_read(int fd, bool with_body);

/* A GET on a connection that is open, and on one of its own. */
admin_reply admin_ask(int fd, const char *path);
admin_reply admin_get(const char *address, const char *path);

/* The value of a sample, such as `lull_phase{phase="serving"}`, on a page of metrics. */
double admin_sample(const char *page, const char *name);

#endif
