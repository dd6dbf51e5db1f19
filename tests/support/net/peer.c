#include "tests/support/net/peer.h"

#include "net/address/address.h"
#include "tests/support/guard.h"
#include "tests/support/net/client.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int peer_try_bind(const char *address, int type)
{
    struct address parsed;
    const int error = address_parse(&parsed, address, ADDRESS_LISTEN);
    if (error)
        return error;
    const int fd = socket(parsed.storage.ss_family, type | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (bind(fd, (struct sockaddr *)&parsed.storage, parsed.len) == 0)
        return fd;
    const int refusal = -errno;
    close(fd);
    return refusal;
}

int peer_bind(const char *address, int type)
{
    return guard_fd(peer_try_bind(address, type));
}

static peer *peer_of(int fd)
{
    peer *bound = guard_alloc(sizeof *bound);
    bound->fd = fd;
    client_prepare(fd);
    (void)snprintf(bound->address, sizeof bound->address, "%s", client_address(fd));
    return bound;
}

static peer *start_listening(int fd)
{
    assert_int_equal(listen(fd, SOMAXCONN), 0);
    return peer_of(fd);
}

peer *peer_listen_at(const char *address)
{
    return start_listening(peer_bind(address, SOCK_STREAM));
}

peer *peer_listen(void)
{
    return peer_listen_at("127.0.0.1:0");
}

peer *peer_listen_ipv6(void)
{
    const int fd = peer_try_bind("[::1]:0", SOCK_STREAM);
    if (fd < 0)
        skip();
    return start_listening(guard_fd(fd));
}

peer *peer_refusing(void)
{
    return peer_of(peer_bind("127.0.0.1:0", SOCK_STREAM));
}

bool peer_has_caller(const peer *listener)
{
    return !client_is_silent(listener->fd);
}

const peer *peer_stall(const peer *listener)
{
    assert_int_equal(listen(listener->fd, 0), 0);
    client_connect(listener->address);
    WAIT_UNTIL(peer_has_caller(listener));
    return listener;
}

/* The new socket inherits the listener's time limits. */
int peer_accept(const peer *listener)
{
    return guard_fd((int)TEMP_FAILURE_RETRY(accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)));
}
