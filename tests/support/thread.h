/* A thread of the test's own. It is joined when the test ends, if not before. */
#ifndef TESTS_SUPPORT_THREAD_H
#define TESTS_SUPPORT_THREAD_H

#include <stdbool.h>

typedef struct test_thread test_thread;

test_thread *thread_start(void (*body)(void *arg), void *arg);

/* For a body that loops: false once somebody waits to join it. */
bool thread_is_wanted(void);

void thread_join(test_thread *thread);

#endif
