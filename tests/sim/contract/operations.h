/* Starting operations on the running test's driver. */
#ifndef TESTS_SIM_OPERATIONS_H
#define TESTS_SIM_OPERATIONS_H

#include "tests/sim/contract/contract.h"

#define CALL(name, ...) rig->call->name(rig->driver, ##__VA_ARGS__)

#define START(name, ...)                                                                           \
    __extension__({                                                                                \
        record *started = record_new(rig);                                                         \
        CALL(name, &started->op, __VA_ARGS__);                                                     \
        started;                                                                                   \
    })

/* A few turns may end early for reasons of the driver's own; one that spins takes thousands. */
#define assert_sleeps() assert_in_range(driver_idle(rig), 0, 10)

record *start_send(int fd, size_t len, int flags);

/* Fills the socket, and returns a send that waits for room. */
record *start_stuck_send(int fd);

/* A receive that receive_on() starts again whenever the contract lets it end early. */
record *start_reading(int fd);
void receive_on(record *receive, const struct completion *completion);
void stop_reading(record *receive);

/* Closes each connection, and counts it in `received`. */
record *start_accepting(int listener);

#endif
