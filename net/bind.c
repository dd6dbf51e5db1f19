#include "net/bind.h"

#include "net/options.h"
#include "runtime/error.h"
#include "runtime/group.h"

#include <errno.h>
#include <netinet/in.h>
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

static int set_up(const struct kernel *kernel, int fd, struct address *address, int type,
                  const lull_handler *options)
{
    int error = options_apply(kernel, fd, address->storage.ss_family, type, options);
    if (!error && type == SOCK_STREAM)
        error = kernel->set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (!error && options->reuse_port)
        error = kernel->set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
    if (!error && address->storage.ss_family == AF_INET6)
        error = kernel->set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, !address->any_host);
    if (!error)
        error = bind_patiently(kernel, fd, address);
    if (!error && type == SOCK_STREAM)
        error = kernel->listen(fd);
    return error ? error : kernel->local_address(fd, &address->storage, &address->len);
}

int bind_open(struct bound **out, lull_runtime *runtime, const char *address, int type,
              const lull_handler *options)
{
    const struct kernel *kernel = runtime->kernel;
    struct address parsed;
    int error = address_parse(&parsed, address, ADDRESS_LISTEN);
    if (error)
        return error;
    int fd = kernel->socket(parsed.storage.ss_family, type);
    if (fd == -EAFNOSUPPORT && parsed.any_host) {
        address_narrow_to_ipv4(&parsed);
        fd = kernel->socket(AF_INET, type);
    }
    error = fd < 0 ? fd : set_up(kernel, fd, &parsed, type, options);
    if (!error && (*out = mem_alloc(sizeof **out))) {
        **out = (struct bound){.runtime = runtime, .fd = fd, .address = parsed};
        return 0;
    }
    if (fd >= 0)
        kernel->close(fd);
    return error_set_errno(error ? error : -ENOMEM, "cannot listen on %s", address);
}

void bind_close(struct bound *bound)
{
    const struct kernel *kernel = bound->runtime->kernel;
    kernel->shutdown(bound->fd, SHUT_RD); /* a forked child may hold the socket open */
    kernel->close(bound->fd);
    mem_free(bound);
}
