/* Connections from sockets that the program made or was given. */
#include "net/address/address.h"
#include "net/address/socket_options.h"
#include "net/conn/conn.h"
#include "net/listen/admission.h"
#include "net/parts.h"
#include "runtime/loop/post.h"
#include "runtime/util/error.h"

#include <lull/listener.h>

#include <errno.h>
#include <netinet/in.h>

static void free_terms(struct terms *terms)
{
    terms_destroy(terms);
    mem_free(terms);
}

static void release(struct terms *terms)
{
    admission_make_room(net_of(terms->worker->runtime)->admission);
    free_terms(terms);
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

static int make(lull_conn **out, struct terms *terms, int fd, void *data)
{
    const struct kernel *kernel = terms->worker->runtime->kernel;
    const int family = examine(kernel, fd);
    if (family < 0)
        return family;
    terms->local = family == AF_UNIX;
    terms->known = true;
    terms->release = release;
    int error = options_apply(kernel, fd, family, SOCK_STREAM, &terms->handler);
    if (!error)
        error = kernel->set_default_flags(fd);
    if (!error && !(*out = conn_new(terms, fd, data)))
        error = -ENOMEM;
    return error ? error_set_errno(error, "cannot adopt descriptor %d", fd) : 0;
}

int lull_adopt_sized(lull_worker *worker, int fd, const lull_handler *handler, size_t size,
                     void *data, lull_conn **out)
{
    lull_conn *conn = NULL;
    if (out)
        *out = NULL;
    if (worker_refuses(worker) || worker->registry.order.command >= COMMAND_FINISH)
        return error_set(-ESHUTDOWN, "cannot adopt descriptor %d: the runtime is stopping", fd);
    struct terms *terms = mem_zalloc(sizeof *terms);
    if (!terms)
        return error_set_errno(-ENOMEM, "cannot adopt descriptor %d", fd);
    int error = terms_init(terms, worker, handler, size);
    if (!error)
        error = make(&conn, terms, fd, data);
    if (error) {
        free_terms(terms);
        return error;
    }
    atomic_fetch_add_explicit(&terms->set->load, 1, memory_order_relaxed);
    conn_adopt(conn);
    if (out)
        *out = conn;
    return 0;
}
