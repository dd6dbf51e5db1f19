#include "net/listen/listen_socket.h"

#include "net/address/socket_options.h"
#include "net/listen/activation.h"
#include "net/parts.h"
#include "runtime/loop/group.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

enum { HIGHEST_TTL = 255 };

static struct listen_socket *socket_of(struct list *link)
{
    return container_of(link, struct listen_socket, link);
}

static struct listen_table *lock_table(const lull_runtime *runtime)
{
    struct listen_table *table = net_of(runtime)->listen_table;
    pthread_mutex_lock(&table->lock);
    return table;
}

static void discard(struct listen_socket *sock)
{
    sock->runtime->kernel->close(sock->fd);
    mem_free(sock);
}

static void discard_offered(struct listen_table *table)
{
    while (!list_empty(&table->offered))
        discard(socket_of(list_shift(&table->offered)));
}

void listen_table_init(struct listen_table *table)
{
    pthread_mutex_init(&table->lock, NULL);
    list_init(&table->in_use);
    list_init(&table->offered);
}

void listen_table_destroy(struct listen_table *table)
{
    discard_offered(table);
    pthread_mutex_destroy(&table->lock);
}

struct listen_socket *listen_socket_new(lull_runtime *runtime, int fd, int type)
{
    struct listen_socket *sock = mem_alloc(sizeof *sock);
    if (sock)
        *sock = (struct listen_socket){.runtime = runtime, .fd = fd, .type = type};
    else
        runtime->kernel->close(fd);
    return sock;
}

void listen_socket_enter(struct listen_socket *sock)
{
    struct listen_table *table = lock_table(sock->runtime);
    list_append(&table->in_use, &sock->link);
    pthread_mutex_unlock(&table->lock);
}

/* Fills in what a socket that was made elsewhere says about itself. */
static int inspect(const struct kernel *kernel, int fd, struct listen_socket *out)
{
    int listening = 0;
    int error = kernel->get_option(fd, SOL_SOCKET, SO_TYPE, &out->type, sizeof out->type);
    if (!error)
        error = kernel->get_option(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, sizeof listening);
    if (!error && !listening && out->type != SOCK_DGRAM)
        error = -EINVAL;
    return error ? error : kernel->local_address(fd, &out->address.storage, &out->address.len);
}

static bool inspect_activated(const struct kernel *kernel, int fd, struct listen_socket *out)
{
    *out = (struct listen_socket){.fd = fd, .provenance.foreign = true};
    if (inspect(kernel, fd, out))
        return false;
    out->provenance.file = unix_file_id(&out->address);
    return true;
}

struct socket_key {
    const struct address *address;
    struct file_id file;
    int type;
};

/* One file may have several paths, and one path may have come to name another file. */
static bool matches(const struct listen_socket *sock, const struct socket_key *key)
{
    if (sock->type != key->type)
        return false;
    if (sock->provenance.file.inode)
        return unix_file_same(sock->provenance.file, key->file);
    return address_equal(&sock->address, key->address);
}

static bool is_tcp(const struct listen_socket *sock)
{
    return sock->type == SOCK_STREAM && !address_is_unix(&sock->address);
}

/* Hardly any packet arrives with a TTL of 255, so an IP_MINTTL of 255 drops new SYNs. Unlike a BPF
 * filter it needs no privilege. An IPv6 socket may hear IPv4 too. */
static void require_ttl(const struct listen_socket *sock, int fd, int least)
{
    const struct kernel *kernel = sock->runtime->kernel;
    kernel->set_option(fd, IPPROTO_IP, IP_MINTTL, least);
    if (sock->address.storage.ss_family == AF_INET6)
        kernel->set_option(fd, IPPROTO_IPV6, IPV6_MINHOPCOUNT, least);
}

static struct listen_socket *take_offered(struct listen_table *table, const struct socket_key *key)
{
    list_each (link, &table->offered) {
        if (matches(socket_of(link), key)) {
            list_unlink(link);
            return socket_of(link);
        }
    }
    return NULL;
}

static struct listen_socket *copy_of(lull_runtime *runtime, const struct listen_socket *original)
{
    const int fd = runtime->kernel->duplicate(original->fd);
    struct listen_socket *copy = fd < 0 ? NULL : listen_socket_new(runtime, fd, original->type);
    if (copy) {
        copy->address = original->address;
        copy->provenance = original->provenance;
    }
    return copy;
}

void listen_table_mark_unwanted(lull_runtime *runtime)
{
    struct listen_table *table = lock_table(runtime);
    table->some_may_be_unwanted = true;
    pthread_mutex_unlock(&table->lock);
}

/* Closing takes a turn of another thread's loop, which a caller that listens again at once cannot
 * wait for. So the socket passes from one listener to the next. */
static struct listen_socket *take_unwanted(lull_runtime *runtime, struct listen_table *table,
                                           const struct socket_key *key)
{
    if (!table->some_may_be_unwanted)
        return NULL;
    table->some_may_be_unwanted = false;
    list_each (link, &table->in_use) {
        struct listen_socket *old = socket_of(link);
        const atomic_bool *unwanted = old->unwanted;
        if (!unwanted || !*unwanted)
            continue;
        table->some_may_be_unwanted = true;
        if (old->ownership == SOCKET_GIVEN || !matches(old, key))
            continue;
        struct listen_socket *copy = copy_of(runtime, old);
        if (copy) {
            copy->ownership = atomic_exchange(&old->ownership, SOCKET_GIVEN);
            copy->offer_index = old->offer_index;
            old->withdrawn = true;
            if (old->filtered)
                require_ttl(old, old->fd, 0);
        }
        return copy;
    }
    return NULL;
}

static bool uses_activated(struct listen_table *table, const struct listen_socket *activated)
{
    const struct socket_key key = {&activated->address, activated->provenance.file,
                                   activated->type};
    list_each (link, &table->in_use)
        if (socket_of(link)->provenance.foreign && matches(socket_of(link), &key))
            return true;
    return false;
}

/* The original stays open, for another runtime of this process or a later listener. */
static struct listen_socket *take_activated(lull_runtime *runtime, struct listen_table *table,
                                            const struct socket_key *key, bool may_share)
{
    const int end = activation_end();
    struct listen_socket found;
    for (int fd = ACTIVATION_FIRST; fd < end; fd++)
        if (inspect_activated(runtime->kernel, fd, &found) && matches(&found, key) &&
            (may_share || !uses_activated(table, &found)) &&
            (found.type == SOCK_DGRAM || !runtime->kernel->set_default_flags(fd)))
            return copy_of(runtime, &found);
    return NULL;
}

/* The socket was set up for another handler. */
static void renew(struct listen_socket *sock)
{
    if (listen_socket_is_shared(sock))
        return;
    options_renew(sock->runtime->kernel, sock->fd, sock->address.storage.ss_family, sock->type,
                  &sock->options);
    unix_file_permit(&sock->address, sock->options.unix_mode);
}

struct listen_socket *listen_table_inherit(lull_runtime *runtime, const struct address *address,
                                           int type, const lull_handler *options)
{
    const struct socket_key key = {address, unix_file_id(address), type};
    struct listen_table *table = lock_table(runtime);
    struct listen_socket *sock = take_offered(table, &key);
    if (!sock)
        sock = take_unwanted(runtime, table, &key);
    if (!sock)
        sock = take_activated(runtime, table, &key, options->reuse_port);
    if (sock) {
        sock->address = *address;
        sock->options = *options;
        renew(sock);
        list_append(&table->in_use, &sock->link);
    }
    pthread_mutex_unlock(&table->lock);
    return sock;
}

bool listen_socket_port_is_handed_over(const struct listen_socket *sock)
{
    const struct socket_key key = {&sock->address, sock->provenance.file, sock->type};
    struct listen_table *table = lock_table(sock->runtime);
    bool found = false;
    if (table->some_were_taken)
        list_each (link, &table->in_use)
            found |= socket_of(link)->ownership == SOCKET_GIVEN && matches(socket_of(link), &key);
    pthread_mutex_unlock(&table->lock);
    return found;
}

static void withdraw(struct listen_socket *sock)
{
    if (!sock->withdrawn && !listen_socket_is_shared(sock) && address_is_unix(&sock->address)) {
        unix_file_remove(&sock->address, sock->provenance.file);
        sock->runtime->kernel->shutdown(sock->fd, SHUT_RD);
        sock->unwanted = NULL; /* it is of no use to another listener now */
    }
    sock->withdrawn = true;
}

void listen_socket_withdraw(struct listen_socket *sock)
{
    struct listen_table *table = lock_table(sock->runtime);
    withdraw(sock);
    pthread_mutex_unlock(&table->lock);
}

void listen_socket_filter(struct listen_socket *sock)
{
    struct listen_table *table = lock_table(sock->runtime);
    sock->filtered = is_tcp(sock) && !listen_socket_is_shared(sock);
    if (sock->filtered)
        require_ttl(sock, sock->fd, HIGHEST_TTL);
    pthread_mutex_unlock(&table->lock);
}

void listen_socket_unfilter_client(const struct listen_socket *sock, int fd)
{
    if (is_tcp(sock))
        require_ttl(sock, fd, 0);
}

int listen_socket_queued(const struct listen_socket *sock)
{
    struct tcp_info info = {0};
    const int error = is_tcp(sock) ? sock->runtime->kernel->get_option(sock->fd, IPPROTO_TCP,
                                                                       TCP_INFO, &info, sizeof info)
                                   : -ENOTSUP;
    return error ? error : (int)info.tcpi_unacked; /* which means this on a listening socket */
}

void listen_socket_close(struct listen_socket *sock)
{
    struct listen_table *table = lock_table(sock->runtime);
    withdraw(sock);
    if (!listen_socket_is_shared(sock)) /* a forked child may hold the socket open */
        sock->runtime->kernel->shutdown(sock->fd, SHUT_RD);
    list_unlink(&sock->link);
    discard(sock);
    pthread_mutex_unlock(&table->lock);
}

int listen_table_lend(lull_runtime *runtime, struct lent_socket *out, unsigned most)
{
    struct listen_table *table = lock_table(runtime);
    unsigned count = 0;
    int fd = 0;
    list_each (link, &table->in_use) {
        struct listen_socket *sock = socket_of(link);
        if (sock->withdrawn)
            continue;
        if ((fd = count < most ? runtime->kernel->duplicate(sock->fd) : -E2BIG) < 0)
            break;
        sock->ownership = SOCKET_LENT;
        sock->offer_index = count;
        out[count++] = (struct lent_socket){fd, sock->provenance};
    }
    pthread_mutex_unlock(&table->lock);
    while (fd < 0 && count)
        runtime->kernel->close(out[--count].fd);
    return fd < 0 ? fd : (int)count;
}

static bool is_among(unsigned offer_index, const uint64_t *indexes, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (indexes[i] == offer_index)
            return true;
    return false;
}

bool listen_table_service_is_left_behind(lull_runtime *runtime, const uint64_t *taken,
                                         unsigned count)
{
    struct listen_table *table = lock_table(runtime);
    bool some_lent = false, some_taken = false;
    list_each (link, &table->in_use) {
        const struct listen_socket *sock = socket_of(link);
        if (sock->internal || sock->ownership != SOCKET_LENT)
            continue;
        some_lent = true;
        some_taken = some_taken || is_among(sock->offer_index, taken, count);
    }
    pthread_mutex_unlock(&table->lock);
    return some_lent && !some_taken;
}

void listen_table_end_lending(lull_runtime *runtime, const uint64_t *taken, unsigned count)
{
    struct listen_table *table = lock_table(runtime);
    table->some_were_taken |= count > 0;
    list_each (link, &table->in_use) {
        struct listen_socket *sock = socket_of(link);
        if (sock->ownership == SOCKET_LENT)
            sock->ownership = is_among(sock->offer_index, taken, count) ? SOCKET_GIVEN : SOCKET_OWN;
    }
    pthread_mutex_unlock(&table->lock);
}

int listen_table_offer(lull_runtime *runtime, const struct lent_socket *socket,
                       unsigned offer_index)
{
    struct listen_socket *sock = listen_socket_new(runtime, socket->fd, 0);
    if (!sock)
        return -ENOMEM;
    sock->provenance = socket->provenance;
    sock->ownership = SOCKET_BORROWED;
    sock->offer_index = offer_index;
    struct listen_table *table = lock_table(runtime);
    list_append(&table->offered, &sock->link);
    const int error = inspect(runtime->kernel, sock->fd, sock);
    pthread_mutex_unlock(&table->lock);
    return error;
}

unsigned listen_table_end_offer(lull_runtime *runtime, uint64_t *taken)
{
    struct listen_table *table = lock_table(runtime);
    unsigned count = 0;
    discard_offered(table);
    list_each (link, &table->in_use)
        if (taken && socket_of(link)->ownership == SOCKET_BORROWED)
            taken[count++] = socket_of(link)->offer_index;
    pthread_mutex_unlock(&table->lock);
    return count;
}

void listen_table_keep_borrowed(lull_runtime *runtime)
{
    struct listen_table *table = lock_table(runtime);
    list_each (link, &table->in_use) {
        struct listen_socket *sock = socket_of(link);
        if (sock->ownership == SOCKET_BORROWED) {
            sock->ownership = SOCKET_OWN;
            renew(sock);
        }
    }
    pthread_mutex_unlock(&table->lock);
}

unsigned listen_table_count_service(lull_runtime *runtime, bool only_borrowed)
{
    struct listen_table *table = lock_table(runtime);
    unsigned count = 0;
    list_each (link, &table->in_use) {
        const struct listen_socket *sock = socket_of(link);
        count += !sock->internal && (!only_borrowed || sock->ownership == SOCKET_BORROWED);
    }
    pthread_mutex_unlock(&table->lock);
    return count;
}

bool listen_table_occupies_address(lull_runtime *runtime, int type)
{
    struct listen_table *table = lock_table(runtime);
    bool found = false;
    list_each (link, &table->in_use) {
        const struct listen_socket *sock = socket_of(link);
        found |= sock->type == type && !sock->any_port && !sock->options.reuse_port &&
                 !sock->provenance.foreign;
    }
    pthread_mutex_unlock(&table->lock);
    return found;
}

void listen_table_warn_of_unused(lull_runtime *runtime)
{
    const int end = activation_end();
    struct listen_socket found;
    char text[LULL_ADDRESS_MAX];
    for (int fd = ACTIVATION_FIRST; fd < end; fd++) {
        if (!inspect_activated(runtime->kernel, fd, &found))
            continue;
        struct listen_table *table = lock_table(runtime);
        const bool used = uses_activated(table, &found);
        pthread_mutex_unlock(&table->lock);
        address_format(&found.address, text);
        if (!used)
            log_line(&runtime->log, LULL_LOG_WARN,
                     "the service manager passed a socket for %s, but nothing listens on that "
                     "address yet",
                     text);
    }
}
