/* The synchronous half of the seam to the kernel: the clock, the socket calls that never block, and
 * the way to a driver. Any thread may call these. Errors are negative errnos. */
#ifndef RUNTIME_DRIVER_KERNEL_H
#define RUNTIME_DRIVER_KERNEL_H

#include "runtime/driver/driver.h"
#include "runtime/util/log.h"

#include <lull/config.h>

/* What TCP_INFO says of a socket's peer. */
struct socket_silence {
    uint32_t sent_ms, heard_ms; /* since it last put data on the wire, and last got some */
    uint32_t acknowledged_ms;   /* since the last segment of any kind */
    bool unanswered;            /* several retransmissions or window probes in a row */
    bool fin_acknowledged;      /* for certain; once it is `closed`, the state does not tell */
    bool closed;
};

struct kernel {
    uint64_t (*now)(void);

    /* The one that config->backend names. A write to `wake_fd`, an eventfd, ends its sleep. On
     * failure, sets lull_error(). */
    int (*open_driver)(struct driver **out, const lull_config *config, struct log *log,
                       int wake_fd);

    /* Descriptors from these two are non-blocking and close-on-exec. */
    int (*socket)(int family, int type);
    int (*accept_queued)(int listener);
    /* The copy is close-on-exec. */
    int (*duplicate)(int fd);
    /* Makes a socket from elsewhere non-blocking and close-on-exec, and its close not linger. */
    int (*set_default_flags)(int fd);

    int (*set_option)(int fd, int level, int name, int value);
    int (*get_option)(int fd, int level, int name, void *out, socklen_t len);
    int (*bind)(int fd, const struct sockaddr *address, socklen_t len);
    int (*listen)(int fd);
    int (*local_address)(int fd, struct sockaddr_storage *out, socklen_t *len);
    int (*peer_address)(int fd, struct sockaddr_storage *out, socklen_t *len);

    /* For datagram and Unix sockets, where nothing is waited for. The last two return how many
     * messages they moved. */
    int (*connect_now)(int fd, const struct sockaddr *address, socklen_t len);
    int (*receive_many)(int fd, struct mmsghdr *messages, unsigned count);
    int (*send_many)(int fd, struct mmsghdr *messages, unsigned count);

    int (*unread)(int fd);
    /* Bytes taken from sends and not yet acknowledged, plus 1 for such a FIN. It keeps its value
     * after a reset. */
    int (*unacknowledged)(int fd);
    int (*silence)(int fd, struct socket_silence *out);
    /* POLLERR and POLLHUP, as far as they hold. It takes no error. */
    int (*failure)(int fd);
    /* Takes the socket's pending error. */
    int (*take_error)(int fd);

    int (*shutdown)(int fd, int how);
    void (*close)(int fd);
    /* Closes with a reset, dropping what is unsent. */
    void (*reset)(int fd);
};

extern const struct kernel linux_kernel;

#endif
