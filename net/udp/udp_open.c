/* Opening UDP sockets. */
#include "net/address/socket_options.h"
#include "net/listen/bind.h"
#include "net/udp/udp_options.h"
#include "net/udp/udp_peer.h"
#include "net/udp/udp_reconcile.h"
#include "runtime/loop/post.h"
#include "runtime/util/error.h"
#include "runtime/util/sized.h"

#include <errno.h>

static lull_handler socket_options(const lull_udp *udp)
{
    return (lull_handler){.reuse_port = udp->handler.reuse_port,
                          .socket_send_buffer = udp->handler.socket_send_buffer,
                          .socket_recv_buffer = udp->handler.socket_recv_buffer};
}

static int open_bound(lull_udp *udp, const char *address)
{
    struct address parsed;
    struct host_name name;
    if (address_parse_or_name(&parsed, &name, address, ADDRESS_LISTEN) == 0 &&
        address_is_unix(&parsed))
        return peer_refuse_unix(address);
    const lull_handler options = socket_options(udp);
    int error = bind_open(&udp->sock, udp->worker->runtime, address, SOCK_DGRAM, &options);
    if (error)
        return error;
    udp->fd = udp->sock->fd;
    udp->family = udp->sock->address.storage.ss_family;
    address_format(&udp->sock->address, udp->address);
    error = udp_options_set(udp);
    if (!error)
        return 0;
    udp_options_restore(udp);
    listen_socket_close(udp->sock);
    return error_set_errno(error, "cannot set up UDP on %s", address);
}

static int connect_to(lull_udp *udp, const union peer_name *name, socklen_t len)
{
    const struct kernel *kernel = udp->kernel;
    const lull_handler options = socket_options(udp);
    struct address local = {0};
    int error = options_apply(kernel, udp->fd, udp->family, SOCK_DGRAM, &options);
    if (!error)
        error = udp_options_set(udp);
    if (!error)
        error = kernel->connect_now(udp->fd, &name->any, len);
    if (!error)
        error = kernel->local_address(udp->fd, &local.storage, &local.len);
    if (error)
        kernel->close(udp->fd);
    else
        address_format(&local, udp->address);
    return error;
}

static int open_connected(lull_udp *udp, const char *address)
{
    union peer_name name = {0};
    socklen_t len = 0;
    int error = peer_parse_name(&name, &len, address);
    if (error)
        return error;
    peer_from_name(&udp->peer, &name);
    udp->family = name.any.sa_family;
    udp->fd = udp->kernel->socket(udp->family, SOCK_DGRAM);
    error = udp->fd < 0 ? udp->fd : connect_to(udp, &name, len);
    return error ? error_set_errno(error, "cannot open UDP to %s", address) : 0;
}

static int take_handler(lull_udp *udp, const lull_udp_handler *given, size_t size)
{
    if (!given)
        return error_set(-EINVAL, "the handler is NULL");
    if (sized_sets_unknown_field(given, size, sizeof *given))
        return error_set(-EINVAL, "the handler sets a field that lull " LULL_VERSION " lacks");
    lull_udp_handler *handler = &udp->handler;
    sized_copy(handler, sizeof *handler, given, size);
    handler->client |= udp->connected;
    if (!handler->max_size)
        handler->max_size = SIZE_MAX;
    if (!handler->send_limit)
        handler->send_limit = udp->worker->runtime->config.send_limit;
    return 0;
}

static bool too_late(const lull_udp *udp)
{
    const lull_worker *worker = udp->worker;
    return worker_refuses(worker) || worker->registry.order.command >=
                                         (udp->handler.client ? COMMAND_FINISH_ALL : COMMAND_DRAIN);
}

static int open_udp(lull_udp draft, const char *address, const lull_udp_handler *handler,
                    size_t size, lull_udp **out)
{
    if (out)
        *out = NULL;
    draft.kernel = draft.worker->runtime->kernel;
    int error = take_handler(&draft, handler, size);
    if (error)
        return error;
    if (too_late(&draft))
        return error_set(-ESHUTDOWN, "cannot open a UDP socket: the runtime is stopping");
    lull_udp *udp = mem_alloc(sizeof *udp);
    if (!udp)
        return error_set_errno(-ENOMEM, "cannot open a UDP socket");
    *udp = draft;
    error = udp->connected ? open_connected(udp, address) : open_bound(udp, address);
    if (error) {
        mem_free(udp);
        return error;
    }
    udp_adopt(udp);
    if (out)
        *out = udp;
    return 0;
}

int lull_udp_bind_sized(lull_worker *worker, const char *address, const lull_udp_handler *handler,
                        size_t size, void *data, lull_udp **out)
{
    return open_udp((lull_udp){.worker = worker, .data = data}, address, handler, size, out);
}

int lull_udp_connect_sized(lull_worker *worker, const char *address,
                           const lull_udp_handler *handler, size_t size, void *data, lull_udp **out)
{
    return open_udp((lull_udp){.worker = worker, .data = data, .connected = true}, address, handler,
                    size, out);
}
