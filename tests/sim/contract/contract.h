/* Runs a suite on epoll, on io_uring and on the simulation, which keeps the model true to Linux. */
#ifndef TESTS_SIM_CONTRACT_H
#define TESTS_SIM_CONTRACT_H

#include "tests/support/runtime/driver_rig.h"

/* The running test's. */
extern driver_rig *rig;

int contract_set_up(void **state);

/* Moves on to the next driver that can be had here. False after the last. */
bool contract_next_driver(void);

#define RIGGED(test)                                                                               \
    cmocka_unit_test_prestate_setup_teardown(test, contract_set_up, guard_teardown, (char[]){#test})

#define RUN_ON_EVERY_DRIVER(tests)                                                                 \
    __extension__({                                                                                \
        int failed = 0;                                                                            \
        while (contract_next_driver())                                                             \
            failed |= RUN_SUITE(tests);                                                            \
        failed;                                                                                    \
    })

#endif
