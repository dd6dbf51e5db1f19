#include "net/listen/listen_socket.h"

#include "net/address/socket_options.h"
#include "net/listen/activation.h"
#include "net/net.h"
#include "runtime/loop/group.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

enum { HIGHEST_TTL = 255 };

static struct bound *bound_of(struct list *link)
{
    return container_of(link, struct bound, link);
}

static struct bound_table *lock_table(const lull_runtime *runtime)
{
    struct bound_table *table = &net_of(runtime)->bound;
    pthread_mutex_lock(&table->lock);
    return table;
}

static void discard(struct bound *bound)
{
    bound->runtime->kernel->close(bound->fd);
    mem_free(bound);
}

static void discard_offered(struct bound_table *table)
{
    while (!list_empty(&table->offered))
        discard(bound_of(list_shift(&table->offered)));
}

void bound_table_init(struct bound_table *table)
{
    pthread_mutex_init(&table->lock, NULL);
    list_init(&table->in_use);
    list_init(&table->offered);
}

void bound_table_destroy(struct bound_table *table)
{
    discard_offered(table);
    pthread_mutex_destroy(&table->lock);
}

struct bound *bound_new(lull_runtime *runtime, int fd, int type)
{
    struct bound *bound = mem_alloc(sizeof *bound);
    if (bound)
        *bound = (struct bound){.runtime = runtime, .fd = fd, .type = type};
    else
        runtime->kernel->close(fd);
    return bound;
}

void bound_enter(struct bound *bound)
{
    struct bound_table *table = lock_table(bound->runtime);
    list_append(&table->in_use, &bound->link);
    pthread_mutex_unlock(&table->lock);
}

/* Fills in what a socket that was made elsewhere says about itself. */
static int inspect(const struct kernel *kernel, int fd, struct bound *out)
{
    int listening = 0;
    int error = kernel->get_option(fd, SOL_SOCKET, SO_TYPE, &out->type, sizeof out->type);
    if (!error)
        error = kernel->get_option(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, sizeof listening);
    if (!error && !listening && out->type != SOCK_DGRAM)
        error = -EINVAL;
    return error ? error : kernel->local_address(fd, &out->address.storage, &out->address.len);
}

static bool inspect_activated(const struct kernel *kernel, int fd, struct bound *out)
{
    *out = (struct bound){.fd = fd, .provenance.foreign = true};
    if (inspect(kernel, fd, out))
        return false;
    out->provenance.file = unix_file_id(&out->address);
    return true;
}

struct wish {
    const struct address *address;
    struct file_id file;
    int type;
};

/* One file may have several paths, and one path may have come to name another file. */
static bool matches(const struct bound *bound, const struct wish *wish)
{
    if (bound->type != wish->type)
        return false;
    if (bound->provenance.file.inode)
        return unix_file_same(bound->provenance.file, wish->file);
    return address_equal(&bound->address, wish->address);
}

static bool is_tcp(const struct bound *bound)
{
    return bound->type == SOCK_STREAM && !address_is_unix(&bound->address);
}

/* Hardly any packet arrives with the highest TTL, so asking for that drops new SYNs. Unlike a BPF
 * filter it needs no privilege. An IPv6 socket may hear IPv4 too. */
static void require_ttl(const struct bound *bound, int fd, int least)
{
    const struct kernel *kernel = bound->runtime->kernel;
    kernel->set_option(fd, IPPROTO_IP, IP_MINTTL, least);
    if (bound->address.storage.ss_family == AF_INET6)
        kernel->set_option(fd, IPPROTO_IPV6, IPV6_MINHOPCOUNT, least);
}

static struct bound *take_offered(struct bound_table *table, const struct wish *wish)
{
    list_each (link, &table->offered) {
        if (matches(bound_of(link), wish)) {
            list_unlink(link);
            return bound_of(link);
        }
    }
    return NULL;
}

static struct bound *copy_of(lull_runtime *runtime, const struct bound *original)
{
    const int fd = runtime->kernel->duplicate(original->fd);
    struct bound *copy = fd < 0 ? NULL : bound_new(runtime, fd, original->type);
    if (copy) {
        copy->address = original->address;
        copy->provenance = original->provenance;
    }
    return copy;
}

void bound_note_unwanted(lull_runtime *runtime)
{
    struct bound_table *table = lock_table(runtime);
    table->some_may_be_unwanted = true;
    pthread_mutex_unlock(&table->lock);
}

/* Closing takes a turn of another thread's loop, which a caller that listens again at once cannot
 * wait for. So the socket passes from one listener to the next. */
static struct bound *take_unwanted(lull_runtime *runtime, struct bound_table *table,
                                   const struct wish *wish)
{
    if (!table->some_may_be_unwanted)
        return NULL;
    table->some_may_be_unwanted = false;
    list_each (link, &table->in_use) {
        struct bound *old = bound_of(link);
        const atomic_bool *unwanted = old->unwanted;
        if (!unwanted || !*unwanted)
            continue;
        table->some_may_be_unwanted = true;
        if (old->tenure == TENURE_GIVEN || !matches(old, wish))
            continue;
        struct bound *copy = copy_of(runtime, old);
        if (copy) {
            copy->tenure = atomic_exchange(&old->tenure, TENURE_GIVEN);
            copy->place = old->place;
            old->withdrawn = true;
            if (old->filtered)
                require_ttl(old, old->fd, 0);
        }
        return copy;
    }
    return NULL;
}

static bool uses_activated(struct bound_table *table, const struct bound *activated)
{
    const struct wish wish = {&activated->address, activated->provenance.file, activated->type};
    list_each (link, &table->in_use)
        if (bound_of(link)->provenance.foreign && matches(bound_of(link), &wish))
            return true;
    return false;
}

/* The original stays open, for another runtime of this process or a later listener. */
static struct bound *take_activated(lull_runtime *runtime, struct bound_table *table,
                                    const struct wish *wish, bool may_share)
{
    const int end = activation_end();
    struct bound found;
    for (int fd = ACTIVATION_FIRST; fd < end; fd++)
        if (inspect_activated(runtime->kernel, fd, &found) && matches(&found, wish) &&
            (may_share || !uses_activated(table, &found)) &&
            (found.type == SOCK_DGRAM || !runtime->kernel->domesticate(fd)))
            return copy_of(runtime, &found);
    return NULL;
}

/* The socket was set up for another handler. */
static void renew(struct bound *bound)
{
    if (bound_is_shared(bound))
        return;
    options_renew(bound->runtime->kernel, bound->fd, bound->address.storage.ss_family, bound->type,
                  &bound->options);
    unix_file_permit(&bound->address, bound->options.unix_mode);
}

struct bound *bound_inherit(lull_runtime *runtime, const struct address *address, int type,
                            const lull_handler *options)
{
    const struct wish wish = {address, unix_file_id(address), type};
    struct bound_table *table = lock_table(runtime);
    struct bound *bound = take_offered(table, &wish);
    if (!bound)
        bound = take_unwanted(runtime, table, &wish);
    if (!bound)
        bound = take_activated(runtime, table, &wish, options->reuse_port);
    if (bound) {
        bound->address = *address;
        bound->options = *options;
        renew(bound);
        list_append(&table->in_use, &bound->link);
    }
    pthread_mutex_unlock(&table->lock);
    return bound;
}

bool bound_port_is_handed_over(const struct bound *bound)
{
    const struct wish wish = {&bound->address, bound->provenance.file, bound->type};
    struct bound_table *table = lock_table(bound->runtime);
    bool found = false;
    if (table->some_were_taken)
        list_each (link, &table->in_use)
            found |= bound_of(link)->tenure == TENURE_GIVEN && matches(bound_of(link), &wish);
    pthread_mutex_unlock(&table->lock);
    return found;
}

static void withdraw(struct bound *bound)
{
    if (!bound->withdrawn && !bound_is_shared(bound) && address_is_unix(&bound->address)) {
        unix_file_remove(&bound->address, bound->provenance.file);
        bound->runtime->kernel->shutdown(bound->fd, SHUT_RD);
        bound->unwanted = NULL; /* it is of no use to another listener now */
    }
    bound->withdrawn = true;
}

void bound_withdraw(struct bound *bound)
{
    struct bound_table *table = lock_table(bound->runtime);
    withdraw(bound);
    pthread_mutex_unlock(&table->lock);
}

void bound_filter(struct bound *bound)
{
    struct bound_table *table = lock_table(bound->runtime);
    bound->filtered = is_tcp(bound) && !bound_is_shared(bound);
    if (bound->filtered)
        require_ttl(bound, bound->fd, HIGHEST_TTL);
    pthread_mutex_unlock(&table->lock);
}

void bound_unfilter_client(const struct bound *bound, int fd)
{
    if (is_tcp(bound))
        require_ttl(bound, fd, 0);
}

int bound_queued(const struct bound *bound)
{
    struct tcp_info info = {0};
    const int error = is_tcp(bound) ? bound->runtime->kernel->get_option(
                                          bound->fd, IPPROTO_TCP, TCP_INFO, &info, sizeof info)
                                    : -ENOTSUP;
    return error ? error : (int)info.tcpi_unacked; /* which means this on a listening socket */
}

void bound_close(struct bound *bound)
{
    struct bound_table *table = lock_table(bound->runtime);
    withdraw(bound);
    if (!bound_is_shared(bound)) /* a forked child may hold the socket open */
        bound->runtime->kernel->shutdown(bound->fd, SHUT_RD);
    list_unlink(&bound->link);
    discard(bound);
    pthread_mutex_unlock(&table->lock);
}

int bound_lend(lull_runtime *runtime, struct loan *out, unsigned most)
{
    struct bound_table *table = lock_table(runtime);
    unsigned count = 0;
    int fd = 0;
    list_each (link, &table->in_use) {
        struct bound *bound = bound_of(link);
        if (bound->withdrawn)
            continue;
        if ((fd = count < most ? runtime->kernel->duplicate(bound->fd) : -E2BIG) < 0)
            break;
        bound->tenure = TENURE_LENT;
        bound->place = count;
        out[count++] = (struct loan){fd, bound->provenance};
    }
    pthread_mutex_unlock(&table->lock);
    while (fd < 0 && count)
        runtime->kernel->close(out[--count].fd);
    return fd < 0 ? fd : (int)count;
}

static bool is_among(unsigned place, const uint64_t *places, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (places[i] == place)
            return true;
    return false;
}

bool bound_service_is_left_behind(lull_runtime *runtime, const uint64_t *taken, unsigned count)
{
    struct bound_table *table = lock_table(runtime);
    bool some_lent = false, some_taken = false;
    list_each (link, &table->in_use) {
        const struct bound *bound = bound_of(link);
        if (bound->internal || bound->tenure != TENURE_LENT)
            continue;
        some_lent = true;
        some_taken = some_taken || is_among(bound->place, taken, count);
    }
    pthread_mutex_unlock(&table->lock);
    return some_lent && !some_taken;
}

void bound_end_loan(lull_runtime *runtime, const uint64_t *taken, unsigned count)
{
    struct bound_table *table = lock_table(runtime);
    table->some_were_taken |= count > 0;
    list_each (link, &table->in_use) {
        struct bound *bound = bound_of(link);
        if (bound->tenure == TENURE_LENT)
            bound->tenure = is_among(bound->place, taken, count) ? TENURE_GIVEN : TENURE_OWN;
    }
    pthread_mutex_unlock(&table->lock);
}

int bound_offer(lull_runtime *runtime, const struct loan *loan, unsigned place)
{
    struct bound *bound = bound_new(runtime, loan->fd, 0);
    if (!bound)
        return -ENOMEM;
    bound->provenance = loan->provenance;
    bound->tenure = TENURE_BORROWED;
    bound->place = place;
    struct bound_table *table = lock_table(runtime);
    list_append(&table->offered, &bound->link);
    const int error = inspect(runtime->kernel, bound->fd, bound);
    pthread_mutex_unlock(&table->lock);
    return error;
}

unsigned bound_end_offer(lull_runtime *runtime, uint64_t *taken)
{
    struct bound_table *table = lock_table(runtime);
    unsigned count = 0;
    discard_offered(table);
    list_each (link, &table->in_use)
        if (taken && bound_of(link)->tenure == TENURE_BORROWED)
            taken[count++] = bound_of(link)->place;
    pthread_mutex_unlock(&table->lock);
    return count;
}

void bound_keep_borrowed(lull_runtime *runtime)
{
    struct bound_table *table = lock_table(runtime);
    list_each (link, &table->in_use) {
        struct bound *bound = bound_of(link);
        if (bound->tenure == TENURE_BORROWED) {
            bound->tenure = TENURE_OWN;
            renew(bound);
        }
    }
    pthread_mutex_unlock(&table->lock);
}

unsigned bound_count_service(lull_runtime *runtime, bool only_borrowed)
{
    struct bound_table *table = lock_table(runtime);
    unsigned count = 0;
    list_each (link, &table->in_use) {
        const struct bound *bound = bound_of(link);
        count += !bound->internal && (!only_borrowed || bound->tenure == TENURE_BORROWED);
    }
    pthread_mutex_unlock(&table->lock);
    return count;
}

bool bound_occupies_address(lull_runtime *runtime, int type)
{
    struct bound_table *table = lock_table(runtime);
    bool found = false;
    list_each (link, &table->in_use) {
        const struct bound *bound = bound_of(link);
        found |= bound->type == type && !bound->any_port && !bound->options.reuse_port &&
                 !bound->provenance.foreign;
    }
    pthread_mutex_unlock(&table->lock);
    return found;
}

void bound_warn_of_unused(lull_runtime *runtime)
{
    const int end = activation_end();
    struct bound found;
    char text[LULL_ADDRESS_MAX];
    for (int fd = ACTIVATION_FIRST; fd < end; fd++) {
        if (!inspect_activated(runtime->kernel, fd, &found))
            continue;
        struct bound_table *table = lock_table(runtime);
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
