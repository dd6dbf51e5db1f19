/* The real kernel: each call of kernel.h as its system call. */
#include "runtime/driver/epoll.h"
#include "runtime/driver/kernel.h"
#include "runtime/driver/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { ANSWER_MS = 100 /* beyond the round trip, for a live peer's ACK */ };

static int checked(int result)
{
    return result < 0 ? -errno : result;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return LULL_SECONDS(time.tv_sec) + (uint64_t)time.tv_nsec;
}

static int open_driver(struct driver **out, const lull_config *config, struct log *log, int wake_fd)
{
    return config->backend == LULL_BACKEND_EPOLL ? epoll_open(out, &linux_kernel, config, wake_fd)
                                                 : ring_open(out, config, log, wake_fd);
}

static int open_socket(int family, int type)
{
    return checked(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

static int accept_queued(int listener)
{
    return checked(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

static int duplicate(int fd)
{
    return checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static int set_default_flags(int fd)
{
    const struct linger not_at_all = {0};
    if (setsockopt(fd, SOL_SOCKET, SO_LINGER, &not_at_all, sizeof not_at_all) < 0 ||
        ioctl(fd, FIONBIO, &(int){1}) < 0)
        return -errno;
    return checked(fcntl(fd, F_SETFD, FD_CLOEXEC));
}

static int set_option(int fd, int level, int name, int value)
{
    return checked(setsockopt(fd, level, name, &value, sizeof value));
}

static int bind_socket(int fd, const struct sockaddr *address, socklen_t len)
{
    return checked(bind(fd, address, len));
}

static int listen_socket(int fd)
{
    return checked(listen(fd, INT_MAX)); /* the kernel cuts it to net.core.somaxconn */
}

static int local_address(int fd, struct sockaddr_storage *out, socklen_t *len)
{
    *len = sizeof *out;
    return checked(getsockname(fd, (struct sockaddr *)out, len));
}

static int peer_address(int fd, struct sockaddr_storage *out, socklen_t *len)
{
    *len = sizeof *out;
    return checked(getpeername(fd, (struct sockaddr *)out, len));
}

static int get_option(int fd, int level, int name, void *out, socklen_t len)
{
    return checked(getsockopt(fd, level, name, out, &len));
}

static int connect_now(int fd, const struct sockaddr *address, socklen_t len)
{
    return checked(connect(fd, address, len));
}

static int receive_many(int fd, struct mmsghdr *messages, unsigned count)
{
    return checked(recvmmsg(fd, messages, count, MSG_DONTWAIT | MSG_TRUNC, NULL));
}

static int send_many(int fd, struct mmsghdr *messages, unsigned count)
{
    return checked(sendmmsg(fd, messages, count, MSG_DONTWAIT | MSG_NOSIGNAL));
}

static int queue_length(int fd, unsigned long request)
{
    int count = 0;
    return ioctl(fd, request, &count) < 0 ? -errno : count;
}

static int unread(int fd)
{
    return queue_length(fd, SIOCINQ);
}

static int unacknowledged(int fd)
{
    return queue_length(fd, SIOCOUTQ);
}

static int silence(int fd, struct socket_silence *out)
{
    struct tcp_info info;
    socklen_t len = sizeof info;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &len) < 0)
        return -errno;
    /* A live peer that drops data for want of room makes the count of retransmissions grow too, but
     * it answers each of them. */
    const bool resent_in_vain = info.tcpi_retransmits >= 2 &&
                                info.tcpi_last_data_sent < info.tcpi_last_ack_recv &&
                                info.tcpi_last_data_sent > ANSWER_MS + 2 * info.tcpi_rtt / 1000;
    *out = (struct socket_silence){.sent_ms = info.tcpi_last_data_sent,
                                   .heard_ms = info.tcpi_last_data_recv,
                                   .acknowledged_ms = info.tcpi_last_ack_recv,
                                   .unanswered = resent_in_vain || info.tcpi_probes >= 3,
                                   .fin_acknowledged = info.tcpi_state == TCP_FIN_WAIT2 ||
                                                       info.tcpi_state == TCP_TIME_WAIT,
                                   .closed = info.tcpi_state == TCP_CLOSE};
    return 0;
}

static int failure(int fd)
{
    struct pollfd socket = {.fd = fd};

    return poll(&socket, 1, 0) > 0 ? socket.revents & (POLLERR | POLLHUP) : 0;
}

static int take_error(int fd)
{
    int error = 0;
    socklen_t len = sizeof error;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &len) < 0 ? -errno : -error;
}

static int shutdown_socket(int fd, int how)
{
    return checked(shutdown(fd, how));
}

static void close_socket(int fd)
{
    close(fd);
}

static void reset(int fd)
{
    /* Disconnecting acts on the socket, where SO_LINGER waits for its last descriptor, which a
     * forked child may hold. */
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    const struct linger at_once = {.l_onoff = 1};
    if (connect(fd, &nowhere, sizeof nowhere) < 0)
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(fd);
}

const struct kernel linux_kernel = {
    .now = now,
    .open_driver = open_driver,
    .socket = open_socket,
    .accept_queued = accept_queued,
    .duplicate = duplicate,
    .set_default_flags = set_default_flags,
    .set_option = set_option,
    .get_option = get_option,
    .connect_now = connect_now,
    .receive_many = receive_many,
    .send_many = send_many,
    .bind = bind_socket,
    .listen = listen_socket,
    .local_address = local_address,
    .peer_address = peer_address,
    .unread = unread,
    .unacknowledged = unacknowledged,
    .silence = silence,
    .failure = failure,
    .take_error = take_error,
    .shutdown = shutdown_socket,
    .close = close_socket,
    .reset = reset,
};
