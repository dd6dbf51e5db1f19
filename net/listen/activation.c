#include "net/listen/activation.h"

#include "runtime/config/scan.h"
#include "sched/base.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1 << 16 };

/* The variables stay set, since changing them would race with the host's threads. LISTEN_PID
 * tells a child that they are not meant for it. */
int activation_end(void)
{
    const uint64_t count =
        scan_variable("LISTEN_PID") == (uint64_t)getpid() ? scan_variable("LISTEN_FDS") : 0;
    return ACTIVATION_FIRST + (int)min_u64(count, MOST_DESCRIPTORS);
}

void activation_hide_from_children(void)
{
    for (int fd = activation_end(); fd-- > ACTIVATION_FIRST;)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
}
