#include "tests/sim/kernel.h"

#include "tests/sim/driver.h"
#include "tests/sim/world.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>

/* Above any real descriptor, so that a call which bypasses the seam fails. */
enum { FIRST_FD = 1 << 24, CLOCK_READING_NS = 40 };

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

uint16_t kernel_port_of(const struct sockaddr *address)
{
    return ntohs(((const struct sockaddr_in *)(const void *)address)->sin_port);
}

static int install(struct end *end)
{
    int index = 0;
    while (table[index])
        index++;
    table[index] = end;
    open_count++;
    return FIRST_FD + index;
}

static struct end *remove_fd(int fd)
{
    struct end *end = kernel_end(fd);
    REQUIRE(!driver_uses(fd), "a descriptor was closed with an operation pending");
    table[fd - FIRST_FD] = NULL;
    open_count--;
    return end;
}

static uint64_t now(void)
{
    return world.now_ns += CLOCK_READING_NS;
}

static int open_socket(int family, int type)
{
    if (family != AF_INET || type != SOCK_STREAM)
        return -EAFNOSUPPORT;
    struct end *end = one_in(world.no_descriptor) ? NULL : tcp_new();
    return end ? install(end) : -EMFILE;
}

static int accept_queued(int listener)
{
    if (one_in(world.no_descriptor))
        return -EMFILE;
    struct end *end = tcp_accept(kernel_end(listener));
    return end ? install(end) : -EAGAIN;
}

static int set_option(int fd, int level, int name, int value)
{
    (void)level, (void)name, (void)value;
    kernel_end(fd);
    return 0;
}

static int get_option(int fd, int level, int name, void *out, socklen_t len)
{
    (void)level, (void)name, (void)out, (void)len;
    kernel_end(fd);
    return -ENOPROTOOPT;
}

static int bind_socket(int fd, const struct sockaddr *address, socklen_t len)
{
    (void)len;
    kernel_end(fd)->port = kernel_port_of(address);
    return 0;
}

static int listen_socket(int fd)
{
    return tcp_listen(kernel_end(fd), kernel_end(fd)->port);
}

static int describe(const struct end *end, struct sockaddr_storage *out, socklen_t *len)
{
    const struct sockaddr_in address = {AF_INET, htons(end->port), {htonl(INADDR_LOOPBACK)}, {0}};
    memcpy(out, &address, *len = sizeof address);
    return 0;
}

static int local_address(int fd, struct sockaddr_storage *out, socklen_t *len)
{
    return describe(kernel_end(fd), out, len);
}

static int peer_address(int fd, struct sockaddr_storage *out, socklen_t *len)
{
    const struct end *end = kernel_end(fd);
    return end->other && !end->dead ? describe(end->other, out, len) : -ENOTCONN;
}

static int unread(int fd)
{
    return (int)tcp_unread(kernel_end(fd));
}

static int unacknowledged(int fd)
{
    const struct flow *flow = &kernel_end(fd)->out;
    return (int)(flow->written - flow->acknowledged) + (flow->fin && !flow->fin_acknowledged);
}

static int silence(int fd, struct socket_silence *out)
{
    const struct end *end = kernel_end(fd);
    out->sent_ms = (uint32_t)((world.now_ns - end->out.last_arrival_ns) / LULL_MS(1));
    out->heard_ms = (uint32_t)((world.now_ns - end->other->out.last_arrival_ns) / LULL_MS(1));
    return 0;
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
    tcp_close(remove_fd(fd));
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
    .set_option = set_option,
    .get_option = get_option,
    .bind = bind_socket,
    .listen = listen_socket,
    .local_address = local_address,
    .peer_address = peer_address,
    .unread = unread,
    .unacknowledged = unacknowledged,
    .silence = silence,
    .take_error = take_error,
    .shutdown = shutdown_socket,
    .close = close_socket,
    .reset = reset,
};
