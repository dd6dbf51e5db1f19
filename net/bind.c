#include "net/bind.h"

#include "net/address.h"
#include "runtime/error.h"
#include "runtime/worker.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

enum { RETRY_MS = 5, RETRIES = 50 };

/* The ring of a process that was killed keeps its port for some milliseconds more. A worker does
 * not wait for that: it has connections to serve. */
static int bind_patiently(const struct kernel *kernel, int fd, const struct address *address)
{
    for (unsigned retries = here.worker ? 0 : RETRIES;; retries--) {
        const int error =
            kernel->bind(fd, (const struct sockaddr *)&address->storage, address->len);
        if (error != -EADDRINUSE || !retries)
            return error;
        poll(NULL, 0, RETRY_MS);
    }
}

static int set_up(const struct kernel *kernel, int fd, struct address *address)
{
    int error = kernel->set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (!error) /* accepted sockets inherit it */
        error = kernel->set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (!error && address->storage.ss_family == AF_INET6)
        error = kernel->set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, !address->any_host);
    if (!error)
        error = bind_patiently(kernel, fd, address);
    if (!error)
        error = kernel->listen(fd);
    return error ? error : kernel->local_address(fd, &address->storage, &address->len);
}

int bind_listener(const struct kernel *kernel, const char *address, char bound[LULL_ADDRESS_MAX])
{
    struct address parsed;
    int error = address_parse(&parsed, address, ADDRESS_LISTEN);
    if (error)
        return error;
    int fd = kernel->socket(parsed.storage.ss_family, SOCK_STREAM);
    if (fd == -EAFNOSUPPORT && parsed.any_host) {
        address_narrow_to_ipv4(&parsed);
        fd = kernel->socket(AF_INET, SOCK_STREAM);
    }
    error = fd < 0 ? fd : set_up(kernel, fd, &parsed);
    if (!error) {
        address_format(&parsed, bound);
        return fd;
    }
    if (fd >= 0)
        kernel->close(fd);
    return error_set_errno(error, "cannot listen on %s", address);
}
