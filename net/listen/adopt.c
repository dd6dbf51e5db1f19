/* Connections from sockets that the program made or was given. */
#include "net/address/address.h"
#include "net/address/socket_options.h"
#include "net/conn/drive.h"
#include "net/conn/origin.h"
#include "net/listen/admission.h"
#include "net/parts.h"
#include "runtime/loop/post.h"
#include "runtime/util/error.h"

#include <lull/listener.h>

#include <errno.h>
#include <netinet/in.h>

static void free_origin(struct conn_origin *origin)
{
    origin_destroy(origin);
    mem_free(origin);
}

static void release(struct conn_origin *origin)
{
    admission_make_room(net_of(origin->worker->runtime)->admission);
    free_origin(origin);
}

/* Returns its family. */
static int examine(const struct kernel *kernel, int fd)
{
    struct address peer;
    int type = 0;
    int error = kernel->get_option(fd, SOL_SOCKET, SO_TYPE, &type, sizeof type);
    if (!error && type != SOCK_STREAM)
        return error_set(-EINVAL, "cannot adopt descriptor %d: it is not a stream socket", fd);
    if (!error)
        error = kernel->peer_address(fd, &peer.storage, &peer.len);
    if (error)
        return error_set_errno(error, "cannot adopt descriptor %d", fd);
    const int family = peer.storage.ss_family;
    if (family != AF_INET && family != AF_INET6 && family != AF_UNIX)
        return error_set(-EINVAL, "cannot adopt descriptor %d: it is neither TCP nor Unix", fd);
    return family;
}

static int make(lull_conn **out, struct conn_origin *origin, int fd, void *data)
{
    const struct kernel *kernel = origin->worker->runtime->kernel;
    const int family = examine(kernel, fd);
    if (family < 0)
        return family;
    origin->local = family == AF_UNIX;

    int error = options_apply(kernel, fd, family, SOCK_STREAM, &origin->handler);
    if (!error)
        error = kernel->set_default_flags(fd);
    if (!error && !(*out = drive_new(origin, fd, data)))
        error = -ENOMEM;
    return error ? error_set_errno(error, "cannot adopt descriptor %d", fd) : 0;
}

int lull_adopt_sized(lull_worker *worker, int fd, const lull_handler *handler, size_t size,
                     void *data, lull_conn **out)
{
    static const struct origin_ops ops = {.release = release};
    lull_conn *conn = NULL;
    if (out)
        *out = NULL;
    if (worker_refuses(worker) || worker->registry.order.command >= COMMAND_FINISH)
        return error_set(-ESHUTDOWN, "cannot adopt descriptor %d: the runtime is stopping", fd);
    struct conn_origin *origin = mem_zalloc(sizeof *origin);
    if (!origin)
        return error_set_errno(-ENOMEM, "cannot adopt descriptor %d", fd);
    int error = origin_init(origin, worker, ROLE_ADOPTED, &ops, handler, size);
    if (!error)
        error = make(&conn, origin, fd, data);
    if (error) {
        free_origin(origin);
        return error;
    }
    atomic_fetch_add_explicit(&origin->set->load, 1, memory_order_relaxed);
    drive_start(conn);
    if (out)
        *out = conn;
    return 0;
}
