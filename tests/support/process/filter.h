/* Seccomp filters such as containers have. One binds the calling thread and all that it starts, for
 * good, so these are for a thread or a child of their own. They need nothing from cmocka. */
#ifndef TESTS_SUPPORT_FILTER_H
#define TESTS_SUPPORT_FILTER_H

#include <stdbool.h>

/* Makes the system call of that number fail with the errno. False if it could not. */
bool filter_refuse(long call, int error);

/* The same for io_uring's three calls, and for epoll_pwait2, which older profiles lack. */
bool filter_refuse_io_uring(int error);

#endif
