/* How the owner of an operation tracks it and its cancel. */
#ifndef RUNTIME_DRIVER_OP_H
#define RUNTIME_DRIVER_OP_H

#include "runtime/driver/driver.h"

/* The owner sets OP_ARMED when it starts the operation, and OP_IDLE at the last completion. Only
 * then may it start another, or free the operation's memory. */
enum op_state { OP_IDLE, OP_ARMED, OP_CANCELLING };

/* Cancels the operation, unless it is idle or has been cancelled. Returns its new state. */
__attribute__((warn_unused_result)) static inline enum op_state
op_cancel(struct driver *driver, struct op *op, enum op_state state)
{
    if (state != OP_ARMED)
        return state;
    driver->call->cancel(driver, op);
    return OP_CANCELLING;
}

#endif
