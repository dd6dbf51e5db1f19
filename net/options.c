#include "net/options.h"

#include "sched/base.h"

#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

enum { KEEPALIVE_PROBES = 3, LONGEST_KEEPALIVE_S = 32767 /* the kernel's limit */ };

static int whole_seconds(uint64_t ns)
{
    return (int)min_u64((ns - 1) / LULL_SECONDS(1) + 1, LONGEST_KEEPALIVE_S);
}

/* The probes take as long again as the silence, in place of the kernel's eleven minutes. */
static int keep_alive(const struct kernel *kernel, int fd, uint64_t silence_ns)
{
    const uint64_t interval_ns = silence_ns / KEEPALIVE_PROBES + !(silence_ns / KEEPALIVE_PROBES);
    int error = kernel->set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, whole_seconds(silence_ns));
    if (!error)
        error = kernel->set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, whole_seconds(interval_ns));
    if (!error)
        error = kernel->set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    return error ? error : kernel->set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

static int size_buffer(const struct kernel *kernel, int fd, int name, size_t size)
{
    return size ? kernel->set_option(fd, SOL_SOCKET, name, (int)min_u64(size, INT_MAX)) : 0;
}

int options_apply(const struct kernel *kernel, int fd, int family, int type,
                  const lull_handler *handler)
{
    int error = size_buffer(kernel, fd, SO_SNDBUF, handler->socket_send_buffer);
    if (!error)
        error = size_buffer(kernel, fd, SO_RCVBUF, handler->socket_recv_buffer);
    if (error || family == AF_UNIX || type != SOCK_STREAM)
        return error;
    error = kernel->set_option(fd, IPPROTO_TCP, TCP_NODELAY, !handler->nagle);
    return error || !handler->keepalive_ns ? error : keep_alive(kernel, fd, handler->keepalive_ns);
}

void options_renew(const struct kernel *kernel, int fd, int family, int type,
                   const lull_handler *handler)
{
    kernel->set_option(fd, SOL_SOCKET, SO_KEEPALIVE, handler->keepalive_ns != 0);
    options_apply(kernel, fd, family, type, handler);
}
