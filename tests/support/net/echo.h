/* An echo service, for tests whose subject is something else. */
#ifndef TESTS_SUPPORT_ECHO_H
#define TESTS_SUPPORT_ECHO_H

#include <lull.h>

extern const lull_handler echo_handler;

size_t echo_on_data(lull_conn *conn, const void *data, size_t len);

/* [any] Whether a short message on this client socket comes back. */
bool echo_answers(int fd);

#endif
