#include "tests/support/peer.h"

#include "tests/support/client.h"
#include "tests/support/guard.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

/* NULL if the address cannot be had. */
static peer *bind_to(socket_address address, const char *host)
{
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    socklen_t len = sizeof address;
    if (fd < 0 || bind(guard_fd(fd), &address.any, len) < 0)
        return NULL;
    assert_int_equal(getsockname(fd, &address.any, &len), 0);
    client_prepare(fd);

    peer *bound = guard_alloc(sizeof *bound);
    bound->fd = fd;
    /* The port lies at the same place in both families. */
    (void)snprintf(bound->address, sizeof bound->address, "%s:%d", host,
                   ntohs(address.v4.sin_port));
    return bound;
}

static peer *start_listening(peer *bound)
{
    assert_true(bound && listen(bound->fd, SOMAXCONN) == 0);
    return bound;
}

peer *peer_refusing(void)
{
    socket_address address = {.v4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    peer *bound = bind_to(address, "127.0.0.1");
    assert_non_null(bound);
    return bound;
}

peer *peer_listen(void)
{
    return start_listening(peer_refusing());
}

peer *peer_listen_ipv6(void)
{
    socket_address address = {.v6 = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback}};
    peer *bound = bind_to(address, "[::1]");
    if (!bound)
        skip();
    return start_listening(bound);
}

/* The new socket inherits the listener's time limits. */
int peer_accept(const peer *listener)
{
    return guard_fd((int)TEMP_FAILURE_RETRY(accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)));
}
