/* The io_uring driver. */
#ifndef RUNTIME_DRIVER_RING_H
#define RUNTIME_DRIVER_RING_H

#include "runtime/driver/driver.h"
#include "runtime/util/log.h"

#include <lull/config.h>

int ring_open(struct driver **out, const lull_config *config, struct log *log, int wake_fd);

#endif
