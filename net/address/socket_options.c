#include "net/address/socket_options.h"

#include "sched/base.h"

#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

enum { LONGEST_KEEPALIVE_S = 32767 /* the kernel's limit */ };

/* TCP_RTO_MAX_MS, from Linux 6.15 on, and its default. */
enum { OPTION_RTO_MAX_MS = 44, LONGEST_RTO_S = 120 };

/* The kernel may hold this fraction of the send limit unsent. Above the second figure that is
 * no tighter than its own default limit. */
enum { UNSENT_FRACTION = 4, USUAL_SEND_BUFFER = 4 << 20 };

static int whole_seconds(uint64_t ns)
{
    return (int)min_u64((ns - 1) / LULL_SECONDS(1) + 1, LONGEST_KEEPALIVE_S);
}

uint64_t options_keepalive_ns(const lull_handler *handler)
{
    const uint64_t ns = handler->keepalive_ns;

    return ns && ns != NEVER ? LULL_SECONDS((unsigned)whole_seconds(ns)) : 0;
}

/* The probes take as long again as the silence, in place of the kernel's eleven minutes. */
static int keep_alive(const struct kernel *kernel, int fd, uint64_t silence_ns)
{
    const int interval_s = whole_seconds(silence_ns / KEEPALIVE_PROBES);
    int error = kernel->set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, whole_seconds(silence_ns));

    if (!error)
        error = kernel->set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval_s);
    if (!error)
        error = kernel->set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    /* It makes the probes of a closed window as frequent. Without it they are only slower. */
    if (!error && interval_s < LONGEST_RTO_S)
        kernel->set_option(fd, IPPROTO_TCP, OPTION_RTO_MAX_MS, interval_s * 1000);
    return error ? error : kernel->set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

static int size_buffer(const struct kernel *kernel, int fd, int name, size_t size)
{
    return size ? kernel->set_option(fd, SOL_SOCKET, name, (int)min_u64(size, INT_MAX)) : 0;
}

/* 0 leaves it to the kernel. */
static int most_unsent(const lull_handler *handler)
{
    const size_t most = (handler->send_limit + UNSENT_FRACTION - 1) / UNSENT_FRACTION;

    return most < USUAL_SEND_BUFFER ? (int)most : 0;
}

int options_apply(const struct kernel *kernel, int fd, int family, int type,
                  const lull_handler *handler)
{
    const uint64_t keepalive_ns = options_keepalive_ns(handler);
    int error = size_buffer(kernel, fd, SO_SNDBUF, handler->socket_send_buffer);

    if (!error)
        error = size_buffer(kernel, fd, SO_RCVBUF, handler->socket_recv_buffer);
    if (error || family == AF_UNIX || type != SOCK_STREAM)
        return error;
    if (most_unsent(handler)) /* a sandbox that lacks it can still serve */
        kernel->set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, most_unsent(handler));
    error = kernel->set_option(fd, IPPROTO_TCP, TCP_NODELAY, !handler->nagle);
    return error || !keepalive_ns ? error : keep_alive(kernel, fd, keepalive_ns);
}

void options_renew(const struct kernel *kernel, int fd, int family, int type,
                   const lull_handler *handler)
{
    kernel->set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 0);
    kernel->set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 0);
    kernel->set_option(fd, IPPROTO_TCP, OPTION_RTO_MAX_MS, LONGEST_RTO_S * 1000);
    options_apply(kernel, fd, family, type, handler);
}
