/* One connection, seen from both ends: the test's thread drives the runtime's end step by step,
 * and holds the other as a plain socket. */
#ifndef TESTS_SUPPORT_PROBE_H
#define TESTS_SUPPORT_PROBE_H

#include "tests/support/fixture.h"

#include <lull.h>

#include <stdatomic.h>

/* More than the two kernel buffers of a probe_accept() connection hold, and than its high mark. */
enum { PROBE_STUCK_BYTES = 2 << 20 };

/* The connection's data pointer. */
typedef struct {
    fixture *f;
    int fd; /* the other end */
    atomic_uint eofs, writables;
    _Atomic uint64_t sent, received; /* positions in the pattern */

    lull_conn *conn;
    lull_worker *worker;
    atomic_uint opens; /* publishes the two above */

    lull_outcome outcome;
    char reason[512];   /* which outcome.reason points to */
    atomic_uint closes; /* publishes the two above */
} probe;

probe *probe_new(fixture *f);

/* The handler, with the callbacks below as its on_open, on_close and on_writable if it has none. */
lull_handler probe_handler(lull_handler handler);

void probe_on_open(lull_conn *conn);
void probe_on_close(lull_conn *conn, const lull_outcome *outcome);
void probe_on_writable(lull_conn *conn);
void probe_on_eof(lull_conn *conn);

/* Consumes everything, and checks that it is the pattern. */
size_t probe_on_data(lull_conn *conn, const void *data, size_t len);

/* Leaves everything over. */
size_t probe_take_nothing(lull_conn *conn, const void *data, size_t len);

/* For callbacks. Checks that the connection is open, and that this is its worker. */
probe *probe_of(lull_conn *conn);

/* For callbacks. Sends the next len bytes of the pattern. */
int probe_send_next(lull_conn *conn, size_t len);

/* [any] The same by id. It waits for room if timeout_ns is not 0. */
int probe_send_by_id(probe *p, lull_id id, size_t len, uint64_t timeout_ns);

/* Starts the runtime if need be, and opens a connection to it with small kernel buffers. */
probe *probe_accept(fixture *f, lull_handler handler);

/* Its two halves. */
probe *probe_listen(fixture *f, lull_handler handler);
probe *probe_connect(probe *p);

/* The same for a connection that the runtime dials. */
probe *probe_dial(fixture *f, lull_handler handler);

/* Each acts on the connection's worker, and waits until it has. */
void probe_do(probe *p, void (*action)(lull_conn *conn));
int probe_send(probe *p, size_t len);
size_t probe_queued(probe *p);
bool probe_writable(probe *p);
lull_id probe_id(probe *p);
lull_id probe_hold(probe *p);

/* Gives the worker time and turns to do a thing that it should not. */
void probe_settle(probe *p);

/* Waits for on_close. */
const lull_outcome *probe_outcome(probe *p);

/* Asserts that the connection ends in order, having delivered that many bytes. */
void probe_expect_orderly_end(probe *p, uint64_t bytes);

/* Closes it, and asserts that the other end gets all that was sent, and that it ends in order. */
void probe_close_and_expect_all(probe *p);

/* Asserts that it ends with that error, for a reason that holds the words. */
void probe_expect_failure(probe *p, int error, const char *words);

/* The runtime's own descriptor for the connection. */
int probe_runtime_fd(const probe *p);

#endif
