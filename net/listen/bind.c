#include "net/listen/bind.h"

#include "net/address/socket_options.h"
#include "runtime/loop/group.h"
#include "runtime/util/error.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/stat.h>

enum { RETRY_MS = 5, RETRIES = 50, PORT_DRAWS = 16 };

struct binding {
    lull_runtime *runtime;
    int type;
    const lull_handler *options;
    struct bind_addresses addresses;
    struct listen_socket *got[BIND_ADDRESSES_MAX]; /* for each address, or NULL */
    unsigned count, most;
};

/* The ring of a process that was killed keeps its sockets for some milliseconds more. A worker does
 * not wait for that: it has connections to serve. */
static int bind_patiently(const struct kernel *kernel, int fd, const struct address *address)
{
    for (unsigned retries = here.worker ? 0 : RETRIES;; retries--) {
        int error = unix_file_remove_stale(kernel, address);
        if (!error)
            error = kernel->bind(fd, (const struct sockaddr *)&address->storage, address->len);
        if (error != -EADDRINUSE || !retries)
            return error;
        poll(NULL, 0, RETRY_MS);
    }
}

static int prepare(const struct kernel *kernel, const struct listen_socket *sock)
{
    const int family = sock->address.storage.ss_family;
    int error = options_apply(kernel, sock->fd, family, sock->type, &sock->options);
    if (error || family == AF_UNIX)
        return error;
    if (sock->type == SOCK_STREAM)
        error = kernel->set_option(sock->fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (!error && sock->options.reuse_port)
        error = kernel->set_option(sock->fd, SOL_SOCKET, SO_REUSEPORT, 1);
    if (!error && family == AF_INET6)
        error = kernel->set_option(sock->fd, IPPROTO_IPV6, IPV6_V6ONLY, !sock->address.any_host);
    return error;
}

static int set_up(const struct kernel *kernel, struct listen_socket *sock)
{
    struct address *address = &sock->address;
    int error = prepare(kernel, sock);
    if (!error)
        error = bind_patiently(kernel, sock->fd, address);
    if (error)
        return error;
    sock->provenance.file = unix_file_id(address);
    /* Nobody can connect before it listens, so the umask's permissions let nobody in. */
    error = unix_file_permit(address, sock->options.unix_mode);
    if (!error && sock->type != SOCK_DGRAM)
        error = kernel->listen(sock->fd);
    return error ? error : kernel->local_address(sock->fd, &address->storage, &address->len);
}

static int make(struct binding *binding, unsigned index, uint16_t port)
{
    const struct kernel *kernel = binding->runtime->kernel;
    const struct address *address = &binding->addresses.at[index];
    const int fd = kernel->socket(address->storage.ss_family, binding->type);
    if (fd < 0)
        return fd;
    struct listen_socket *sock = listen_socket_new(binding->runtime, fd, binding->type);
    if (!sock)
        return -ENOMEM;
    sock->address = *address;
    sock->options = *binding->options;
    sock->any_port = address_port(address) == 0;
    address_set_port(&sock->address, port);
    const int error = set_up(kernel, sock);
    if (error) {
        unix_file_remove(address, sock->provenance.file);
        kernel->close(fd);
        mem_free(sock);
        return error;
    }
    listen_socket_enter(sock);
    binding->got[index] = sock;
    binding->count++;
    return 0;
}

/* True if a service manager has chosen the sockets, so that none is to be added. */
static bool inherit(struct binding *binding)
{
    bool chosen = false;
    for (unsigned i = 0; i < binding->addresses.count && binding->count < binding->most; i++) {
        struct listen_socket *sock = listen_table_inherit(
            binding->runtime, &binding->addresses.at[i], binding->type, binding->options);
        binding->got[i] = sock;
        binding->count += sock != NULL;
        chosen |= sock && sock->provenance.foreign;
    }
    return chosen;
}

/* Whether a socket that was inherited for "every interface" hears one family alone. */
static bool has_one_family(const struct binding *binding)
{
    const struct listen_socket *ipv6 = binding->got[0];
    int only = 0;
    if (ipv6)
        binding->runtime->kernel->get_option(ipv6->fd, IPPROTO_IPV6, IPV6_V6ONLY, &only,
                                             sizeof only);
    return only || binding->got[1];
}

/* A name may also have addresses that are not this host's, and a host may lack IPv6. */
static int make_the_rest(struct binding *binding)
{
    if (binding->addresses.at[0].any_host && has_one_family(binding))
        binding->addresses.at[0].any_host = false; /* so each family gets a socket of its own */
    const unsigned enough = binding->addresses.at[0].any_host ? 1 : binding->most;
    uint16_t port = address_port(binding->addresses.at);
    int error = -EADDRNOTAVAIL;
    for (unsigned i = 0; i < binding->addresses.count && binding->count < enough; i++) {
        error = binding->got[i] ? 0 : make(binding, i, port);
        if (!error)
            port = address_port(&binding->got[i]->address);
        else if (error != -EADDRNOTAVAIL && error != -EAFNOSUPPORT)
            return error;
    }
    return binding->count ? 0 : error;
}

static void undo(struct binding *binding)
{
    for (unsigned i = 0; i < binding->addresses.count; i++) {
        if (binding->got[i])
            listen_socket_close(binding->got[i]);
        binding->got[i] = NULL;
    }
    binding->count = 0;
}

/* The free port that the first address draws may be taken at the second. */
static int obtain(struct binding *binding)
{
    const struct address *first = binding->addresses.at;
    const bool draws = !address_is_unix(first) && address_port(first) == 0;
    for (unsigned tries = draws ? PORT_DRAWS : 1;; tries--) {
        const int error = inherit(binding) ? 0 : make_the_rest(binding);
        if (error)
            undo(binding);
        if (error != -EADDRINUSE || tries == 1)
            return error;
    }
}

static int check_mode(const struct address *address, unsigned mode, const char *text)
{
    if (mode & ~(unsigned)ACCESSPERMS)
        return error_set(-EINVAL, "the handler's unix_mode is %u; write it in octal, as in 0660",
                         mode);
    if (mode && address_is_unix(address) && !address_path(address))
        return error_set(-EINVAL,
                         "cannot listen on %s: an abstract socket has no permissions, so unix_mode "
                         "would keep nobody out",
                         text);
    return 0;
}

int bind_open_all(struct listen_socket **out, unsigned most, lull_runtime *runtime,
                  const char *address, int type, const lull_handler *options)
{
    struct binding binding = {.runtime = runtime, .type = type, .options = options, .most = most};
    int error = bind_addresses_find(&binding.addresses, address);
    if (!error)
        error = check_mode(binding.addresses.at, options->unix_mode, address);
    if (error)
        return error;
    const bool any_host = binding.addresses.at[0].any_host;
    error = obtain(&binding);
    if (error == -EEXIST)
        return error_set(error, "cannot listen on %s: a file that is not a socket is there",
                         address);
    if (error)
        return error_set_errno(error, "cannot listen on %s", address);
    if (binding.got[0]) /* it is reported as it was asked for, even with a socket for each family */
        binding.got[0]->address.any_host = any_host;
    for (unsigned i = 0; i < binding.addresses.count; i++)
        if (binding.got[i])
            *out++ = binding.got[i];
    return (int)binding.count;
}

int bind_open(struct listen_socket **out, lull_runtime *runtime, const char *address, int type,
              const lull_handler *options)
{
    const int count = bind_open_all(out, 1, runtime, address, type, options);
    return count < 0 ? count : 0;
}
