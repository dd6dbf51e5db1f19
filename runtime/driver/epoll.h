/* The epoll driver, for where io_uring cannot be had. */
#ifndef RUNTIME_DRIVER_EPOLL_H
#define RUNTIME_DRIVER_EPOLL_H

#include "runtime/driver/kernel.h"

#include <lull/config.h>

int epoll_open(struct driver **out, const struct kernel *kernel, const lull_config *config,
               int wake_fd);

#endif
