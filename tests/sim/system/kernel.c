#include "tests/sim/system/kernel.h"

#include "tests/sim/system/driver.h"
#include "tests/sim/world.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

/* Above any real descriptor, so that a call which bypasses the seam fails. */
enum { FIRST_FD = 1 << 24, FIRST_FREE_PORT = 40000, CLOCK_READING_NS = 40, DATAGRAM_CHARGE = 768 };

static struct end *table[TCP_MAX_ENDS];
static unsigned open_count;

struct end *kernel_end(int fd)
{
    REQUIRE(fd >= FIRST_FD && fd < FIRST_FD + TCP_MAX_ENDS && table[fd - FIRST_FD],
            "descriptor %d is not open", fd);
    return table[fd - FIRST_FD];
}

unsigned kernel_descriptors_open(void)
{
    return open_count;
}

union name {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

uint16_t kernel_port_of(const struct sockaddr *address, socklen_t len)
{
    union name name = {.local = {0}};
    memcpy(&name, address, len);
    if (address->sa_family == AF_UNIX)
        return (uint16_t)strtoul(name.local.sun_path + 1, NULL, 10);
    const unsigned host = address->sa_family == AF_INET ? ntohl(name.v4.sin_addr.s_addr) & 0xff
                                                        : name.v6.sin6_addr.s6_addr[15];
    return host == HOST_THAT_REFUSES     ? PORT_THAT_REFUSES
           : host == HOST_THAT_IS_SILENT ? PORT_THAT_IS_SILENT
                                         : ntohs(name.v4.sin_port);
}

int kernel_install(struct end *end)
{
    int index = 0;
    while (table[index])
        index++;
    table[index] = end;
    end->descriptors++;
    open_count++;
    return FIRST_FD + index;
}

static struct end *remove_fd(int fd)
{
    struct end *end = kernel_end(fd);
    REQUIRE(!driver_uses(fd), "a descriptor was closed with an operation pending");
    table[fd - FIRST_FD] = NULL;
    end->descriptors--;
    open_count--;
    return end;
}

static uint64_t now(void)
{
    return world.now_ns += CLOCK_READING_NS;
}

static int open_socket(int family, int type)
{
    struct end *end = one_in(world.no_descriptor) ? NULL : tcp_new(family);
    if (!end)
        return -EMFILE;
    end->datagrams = type == SOCK_DGRAM;
    return kernel_install(end);
}

static int accept_queued(int listener)
{
    if (one_in(world.no_descriptor))
        return -EMFILE;
    struct end *end = tcp_accept(kernel_end(listener));
    return end ? kernel_install(end) : -EAGAIN;
}

static int set_option(int fd, int level, int name, int value)
{
    (void)level, (void)name, (void)value;
    kernel_end(fd);
    return 0;
}

static int get_option(int fd, int level, int name, void *out, socklen_t len)
{
    const struct end *end = kernel_end(fd);
    memset(out, 0, len);
    if (level == SOL_SOCKET && name == SO_TYPE)
        *(int *)out = end->datagrams ? SOCK_DGRAM : SOCK_STREAM;
    if (level == SOL_SOCKET && name == SO_MEMINFO)
        ((uint32_t *)out)[SK_MEMINFO_RMEM_ALLOC] = end->datagrams_waiting * DATAGRAM_CHARGE;
    return 0;
}

static int duplicate(int fd)
{
    return one_in(world.no_descriptor) ? -EMFILE : kernel_install(kernel_end(fd));
}

static int set_default_flags(int fd)
{
    kernel_end(fd);
    return 0;
}

static int bind_socket(int fd, const struct sockaddr *address, socklen_t len)
{
    const uint16_t port = kernel_port_of(address, len);
    kernel_end(fd)->port = port ? port : (uint16_t)(FIRST_FREE_PORT + fd - FIRST_FD);
    return 0;
}

static int connect_now(int fd, const struct sockaddr *address, socklen_t len)
{
    if (kernel_end(fd)->datagrams)
        return 0;
    if (address->sa_family == AF_UNIX && one_in(world.cut_short))
        return -EAGAIN; /* the backlog is full */
    return tcp_connect(kernel_end(fd), kernel_port_of(address, len));
}

static int listen_socket(int fd)
{
    return tcp_listen(kernel_end(fd), kernel_end(fd)->port);
}

static int describe(const struct end *end, struct sockaddr_storage *out, socklen_t *len)
{
    union name name = {.local.sun_family = (sa_family_t)end->family};
    name.v4.sin_port = htons(end->port);
    if (end->family == AF_INET) {
        name.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        *len = sizeof name.v4;
    } else if (end->family == AF_INET6) {
        name.v6.sin6_addr = in6addr_loopback;
        *len = sizeof name.v6;
    } else {
        name.local.sun_path[0] = '\0';
        const int digits =
            snprintf(name.local.sun_path + 1, sizeof name.local.sun_path - 1, "%u", end->port);
        *len = offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)digits;
    }
    memcpy(out, &name, *len);
    return 0;
}

static int local_address(int fd, struct sockaddr_storage *out, socklen_t *len)
{
    return describe(kernel_end(fd), out, len);
}

static int peer_address(int fd, struct sockaddr_storage *out, socklen_t *len)
{
    const struct end *end = kernel_end(fd);
    const bool over = end->dead || (tcp_hung_up(end) && end->out.fin_acknowledged);
    return end->other && (!over || end->family == AF_UNIX) ? describe(end->other, out, len)
                                                           : -ENOTCONN;
}

static int unread(int fd)
{
    return (int)tcp_unread(kernel_end(fd));
}

static int unacknowledged(int fd)
{
    const struct flow *flow = &kernel_end(fd)->out;
    if (world.sandboxed)
        return -ENOTTY;
    return (int)(flow->written - flow->acknowledged) + (flow->fin && !flow->fin_acknowledged);
}

static int silence(int fd, struct socket_silence *out)
{
    const struct end *end = kernel_end(fd);
    *out = (struct socket_silence){.closed = end->dead ||
                                             (tcp_hung_up(end) && end->out.fin_acknowledged)};
    out->fin_acknowledged = !out->closed && end->out.fin_acknowledged;
    out->sent_ms = (uint32_t)((world.now_ns - end->out.last_arrival_ns) / LULL_MS(1));
    out->heard_ms = (uint32_t)((world.now_ns - end->other->out.last_arrival_ns) / LULL_MS(1));
    return 0;
}

static int failure(int fd)
{
    const struct end *end = kernel_end(fd);

    return (end->error ? POLLERR : 0) | (tcp_hung_up(end) ? POLLHUP : 0);
}

static int take_error(int fd)
{
    return tcp_take_error(kernel_end(fd));
}

static int shutdown_socket(int fd, int how)
{
    REQUIRE(how == (kernel_end(fd)->listening ? SHUT_RD : SHUT_WR) || !kernel_end(fd)->other,
            "a shutdown of the wrong kind");
    TRACE("shutdown(%d)", fd - FIRST_FD);
    return tcp_shutdown(kernel_end(fd));
}

static void close_socket(int fd)
{
    TRACE("close(%d)", fd - FIRST_FD);
    struct end *end = remove_fd(fd);
    if (!end->descriptors)
        tcp_close(end);
}

static void reset(int fd)
{
    TRACE("reset(%d)", fd - FIRST_FD);
    tcp_reset(remove_fd(fd));
}

const struct kernel sim_kernel = {
    .now = now,
    .open_driver = driver_open,
    .socket = open_socket,
    .accept_queued = accept_queued,
    .duplicate = duplicate,
    .set_default_flags = set_default_flags,
    .connect_now = connect_now,
    .set_option = set_option,
    .get_option = get_option,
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
