/* The io_uring driver. */
#ifndef RUNTIME_RING_H
#define RUNTIME_RING_H

#include "runtime/driver.h"
#include "runtime/log.h"

#include <lull/config.h>

int ring_open(struct driver **out, const lull_config *config, struct log *log, int wake_fd);

#endif
