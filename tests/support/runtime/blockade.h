/* Keeping a worker, or any thread of a runtime, inside one callback. */
#ifndef TESTS_SUPPORT_BLOCKADE_H
#define TESTS_SUPPORT_BLOCKADE_H

#include "tests/support/fixture.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool entered, released;
} blockade;

/* Posts a task that stays in the worker until it is released, or the test ends. */
blockade *blockade_post(fixture *f, unsigned worker);

/* The same, and waits until the worker is in it. */
blockade *blockade_hold(fixture *f, unsigned worker);

/* A blockade for a callback of the test's own to enter. The runtime must exist. */
blockade *blockade_new(void);
void blockade_enter(void *arg);

#endif
