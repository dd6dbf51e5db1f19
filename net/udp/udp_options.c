#include "net/udp/udp_options.h"

#include "net/listen/listen_socket.h"
#include "net/udp/udp_peer.h"

#include <errno.h>
#include <netinet/udp.h>

enum { ROOMY_SEND_BUFFER = 512 << 10 }; /* the kernel doubles it */

/* All that this file may set on a socket that another process keeps. */
static const struct {
    int level, name;
} restored[] = {{SOL_SOCKET, SO_BROADCAST},
                {SOL_SOCKET, SO_SNDBUF},
                {IPPROTO_IP, IP_PKTINFO},
                {IPPROTO_IP, IP_FREEBIND},
                {IPPROTO_IPV6, IPV6_RECVPKTINFO}};

enum { RESTORED = sizeof restored / sizeof restored[0] };

/* How a socket was found. Several workers and runtimes may use one activated socket, so the list is
 * the process's, and the last user restores the options. */
struct udp_original {
    struct list link;
    struct address address;
    uint64_t cookie; /* tells the reuse_port sockets of one address apart */
    unsigned users;
    bool keep_options; /* a handover has left the socket with a process that relies on them */
    int values[RESTORED];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list originals = {&originals, &originals};

/* 0 for an option that the socket's family lacks. */
static int read_option(const lull_udp *udp, unsigned index)
{
    int value = 0;
    udp->kernel->get_option(udp->fd, restored[index].level, restored[index].name, &value,
                            sizeof value);
    return value;
}

static struct udp_original *find_or_add_locked(const lull_udp *udp)
{
    uint64_t cookie = 0;
    udp->kernel->get_option(udp->fd, SOL_SOCKET, SO_COOKIE, &cookie, sizeof cookie);
    list_each (link, &originals) {
        struct udp_original *known = container_of(link, struct udp_original, link);
        if (known->cookie == cookie && address_equal(&known->address, &udp->sock->address))
            return known;
    }
    struct udp_original *original = mem_alloc(sizeof *original);
    if (!original)
        return NULL;
    *original = (struct udp_original){.address = udp->sock->address, .cookie = cookie};
    for (unsigned i = 0; i < RESTORED; i++)
        original->values[i] = read_option(udp, i);
    list_append(&originals, &original->link);
    return original;
}

static int remember(lull_udp *udp)
{
    pthread_mutex_lock(&lock);
    udp->original = find_or_add_locked(udp);
    if (udp->original)
        udp->original->users++;
    pthread_mutex_unlock(&lock);
    return udp->original ? 0 : -ENOMEM;
}

static void put_back(const lull_udp *udp, const int values[RESTORED])
{
    for (unsigned i = 0; i < RESTORED; i++) {
        const bool doubled = restored[i].level == SOL_SOCKET && restored[i].name == SO_SNDBUF;
        if (read_option(udp, i) != values[i])
            udp->kernel->set_option(udp->fd, restored[i].level, restored[i].name,
                                    doubled ? values[i] / 2 : values[i]);
    }
}

static void release_original(lull_udp *udp, bool keep_options)
{
    struct udp_original *original = udp->original;
    pthread_mutex_lock(&lock);
    original->keep_options |= keep_options;
    if (--original->users == 0) {
        if (!original->keep_options)
            put_back(udp, original->values);
        list_unlink(&original->link);
        mem_free(original);
    }
    pthread_mutex_unlock(&lock);
    udp->original = NULL;
}

void udp_options_restore(lull_udp *udp)
{
    if (!udp->original)
        return;
    const enum ownership ownership = udp->sock->ownership;
    release_original(udp, ownership == SOCKET_LENT || ownership == SOCKET_GIVEN);
}

/* A kernel without UDP_SEGMENT would ignore it in a message, and send a run as one datagram.
 *
 * UDP_GRO only saves time, so it may fail. A service manager's socket goes without: what the kernel
 * has joined stays joined in the queue, and the next owner would read it as one datagram. */
static void use_batching(lull_udp *udp)
{
    const struct kernel *kernel = udp->kernel;
    int segment_size;
    udp->segments =
        kernel->get_option(udp->fd, SOL_UDP, UDP_SEGMENT, &segment_size, sizeof segment_size) == 0;
    if (!udp->sock || !udp->sock->provenance.foreign)
        kernel->set_option(udp->fd, SOL_UDP, UDP_GRO, 1);
}

static bool is_wildcard(const struct address *address)
{
    union peer_name name;
    memcpy(&name, &address->storage, sizeof name);
    return name.any.sa_family == AF_INET ? name.v4.sin_addr.s_addr == htonl(INADDR_ANY)
                                         : IN6_IS_ADDR_UNSPECIFIED(&name.v6.sin6_addr);
}

/* An IPv6 socket needs both kinds of PKTINFO, since it hears IPv4 too. Without IP_FREEBIND, IPv6
 * refuses a source that is local only by a route (AnyIP); a sandbox's kernel may lack that option.
 */
static int reply_from_destinations(const lull_udp *udp)
{
    const int error = udp->kernel->set_option(udp->fd, IPPROTO_IP, IP_PKTINFO, 1);
    if (error || udp->family == AF_INET)
        return error;
    udp->kernel->set_option(udp->fd, IPPROTO_IP, IP_FREEBIND, 1);
    return udp->kernel->set_option(udp->fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
}

/* Datagrams for a neighbour that does not answer ARP are charged to the socket for seconds, and by
 * default one such peer may hold nearly a whole buffer's worth. */
static int outgrow_dead_neighbours(const lull_udp *udp)
{
    int size = 0;
    const int error = udp->kernel->get_option(udp->fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    return error || size >= ROOMY_SEND_BUFFER
               ? error
               : udp->kernel->set_option(udp->fd, SOL_SOCKET, SO_SNDBUF, ROOMY_SEND_BUFFER);
}

int udp_options_set(lull_udp *udp)
{
    const struct listen_socket *sock = udp->sock;
    int error = sock && listen_socket_is_shared(sock) ? remember(udp) : 0;
    if (error)
        return error;
    use_batching(udp);
    if (udp->handler.broadcast)
        error = udp->kernel->set_option(udp->fd, SOL_SOCKET, SO_BROADCAST, 1);
    if (!error && sock && !udp->handler.socket_send_buffer)
        error = outgrow_dead_neighbours(udp);
    if (!error && sock && is_wildcard(&sock->address))
        error = reply_from_destinations(udp);
    return error;
}

void udp_options_settle(lull_udp *udp)
{
    if (likely(!udp->original) || listen_socket_is_shared(udp->sock))
        return;
    release_original(udp, true);
    udp->kernel->set_option(udp->fd, SOL_SOCKET, SO_BROADCAST, udp->handler.broadcast);
}
