#include "runtime/driver/ring_setup.h"

#include "runtime/util/error.h"

#include <string.h>

enum { CQ_PER_SQ_ENTRY = 4 };

static const char *remedy(int error)
{
    switch (error) {
    case -EPERM:
    case -EACCES:
        return "; to enable it, allow io_uring_setup, io_uring_enter and io_uring_register in the "
               "seccomp profile (Docker's default does not) and in any security module, and set "
               "the sysctl kernel.io_uring_disabled to 0";
    case -ENOSYS:
        return "; to enable it, use a kernel that has it, and allow io_uring_setup, io_uring_enter "
               "and io_uring_register in the seccomp profile";
    case -EINVAL:
        return "; to enable it, use Linux 6.1 or later";
    case -ENOMEM:
        return "; to enable it, raise the locked-memory limit (ulimit -l, or LimitMEMLOCK=)";
    default:
        return "";
    }
}

static int refuse(const char *step, int error)
{
    return error_set(error, "io_uring is not available (%s: %s)%s", step, strerrordesc_np(-error),
                     remedy(error));
}

int ring_create(struct io_uring *uring, unsigned entries)
{
    struct io_uring_params params = {
        .cq_entries = entries * CQ_PER_SQ_ENTRY,
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                 IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE |
                 IORING_SETUP_CLAMP | IORING_SETUP_R_DISABLED};
    const int error = io_uring_queue_init_params(entries, uring, &params);
    return error ? refuse("io_uring_setup", error) : 0;
}

int ring_equip(struct io_uring *uring, struct ring_buffers *buffers)
{
    const int error = ring_buffers_register(buffers, uring);
    if (error)
        return refuse("io_uring_register", error);
    /* A filter may refuse this call alone. One that gets through finds the ring still disabled. */
    const int result = io_uring_enter((unsigned)uring->ring_fd, 0, 0, 0, NULL);
    return result >= 0 || result == -EBADFD ? 0 : refuse("io_uring_enter", result);
}
