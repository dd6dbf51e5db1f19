#include "net/dns/ares_channel.h"

#include "net/dns/file.h"
#include "runtime/memory/alloc.h"

#include <lull/watch.h>

/* The calls that replace the ones used here are missing from 1.18. */
#define CARES_NO_DEPRECATED
#include <ares.h>
#include <arpa/nameser.h>
#include <string.h>
#include <unistd.h>

/* c-ares cannot cancel a single query, so abandoned ones stay until their channel is idle. One that
 * never is gets replaced when it holds MAX_QUERIES. */
enum { MAX_CHANNELS = 64, MAX_QUERIES = 4096 };
/* The caller keeps the time. The tries are for reconnecting, and for the early timeouts of 1.32 and
 * 1.33, after each of which a reply to the first try still counts. */
enum { TIMEOUT_MS = 10 * 60 * 1000, TRIES = 8 };
enum { EDNS_SIZE = 1200 /* glibc's */ };

struct channel {
    struct list link;
    struct channels *channels;
    ares_channel ares;
    struct address server;
    enum transport transport;
    bool edns, retired;
    struct list queries;
    unsigned count, wanted; /* of the queries: all, and those that are not abandoned */
    struct query *sending;  /* while ares_query() runs */
    struct list sockets;
    int error; /* of a socket; channels_tend() fails every query with it */
};

struct watched {
    struct list link;
    struct channel *channel;
    lull_watch *watch;
    int fd;
};

static void tend_soon(const struct channels *channels)
{
    worker_defer(channels->worker, channels->after);
}

static void fail(struct channel *channel, int error)
{
    if (!channel->error)
        channel->error = error;
    tend_soon(channel->channels);
}

void query_abandon(struct query *query)
{
    assert(query->done);
    query->done = NULL;
    if (--query->channel->wanted == 0)
        tend_soon(query->channel->channels);
}

static void finish(struct query *query, int error, const unsigned char *reply, size_t len)
{
    void (*done)(struct query *, int, const unsigned char *, size_t) = query->done;
    if (!done)
        return;
    query_abandon(query);
    done(query, error, reply, len);
}

/* The socket calls are made here for c-ares. Left to itself, 1.18 sets close-on-exec only after a
 * child may have been started, and raises SIGPIPE when a server resets its TCP connection. Nor can
 * every release be given a server such as fe80::1%eth0 or 0.0.0.0. So c-ares knows each server by
 * this placeholder, and the socket is connected to the real one. */
static struct sockaddr_in placeholder(void)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

/* Passes on a call's result. c-ares deals with a reset by connecting again. After any other error
 * it would spend all its tries at once, and then blame the server for a lack of descriptors. */
static ssize_t checked(struct channel *channel, ssize_t result)
{
    if (result < 0 && errno != EAGAIN && errno != EINTR && errno != EINPROGRESS &&
        errno != ECONNRESET && errno != EPIPE)
        fail(channel, is_scarcity(errno) ? -errno : -ECONNREFUSED);
    return result;
}

static int open_socket(int family, int type, int protocol, void *arg)
{
    struct channel *channel = arg;
    (void)family;
    return (int)checked(channel, socket(channel->server.storage.ss_family,
                                        type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol));
}

static int close_socket(int fd, void *arg)
{
    (void)arg;
    return close(fd);
}

static int connect_socket(int fd, const struct sockaddr *address, socklen_t len, void *arg)
{
    struct channel *channel = arg;
    const struct address *server = &channel->server;
    (void)address;
    (void)len;
    return (int)checked(channel,
                        connect(fd, (const struct sockaddr *)&server->storage, server->len));
}

/* Deals with two kinds of datagram that glibc accepts and c-ares does not. False if it is spent. */
static bool screen_datagram(struct channel *channel, unsigned char *data, size_t len)
{
    HEADER header;
    if (len < sizeof header)
        return false;
    memcpy(&header, data, sizeof header);
    if (len > sizeof header) {
        /* Newer releases reject a whole reply for a flaw in records that are of no use here. */
        if (header.tc || !channel->edns)
            header.nscount = header.arcount = 0;
        if (header.tc)
            header.ancount = 0;
        memcpy(data, &header, sizeof header);
        return true;
    }
    /* Some servers refuse with a bare header, which c-ares cannot match to a question. */
    if (header.rcode == ns_r_noerror || header.rcode == ns_r_nxdomain)
        return false;
    list_each (link, &channel->queries) {
        struct query *query = container_of(link, struct query, sibling);
        if (query->id == header.id)
            finish(query, 0, data, len);
    }
    return false;
}

static ssize_t receive_from(int fd, void *data, size_t size, int flags, struct sockaddr *from,
                            socklen_t *from_len, void *arg)
{
    struct channel *channel = arg;
    const ssize_t len = checked(channel, recv(fd, data, size, flags));
    if (len < 0 || channel->transport == TRANSPORT_TCP)
        return len;
    if (!screen_datagram(channel, data, (size_t)len)) {
        errno = EAGAIN;
        return -1;
    }
    const struct sockaddr_in server = placeholder();
    if (from)
        memcpy(from, &server, *from_len = sizeof server);
    return len;
}

static ssize_t send_pieces(int fd, const struct iovec *pieces, int count, void *arg)
{
    struct channel *channel = arg;
    const union {
        const struct iovec *given;
        struct iovec *taken;
    } iov = {pieces};
    const struct msghdr message = {.msg_iov = iov.taken, .msg_iovlen = (size_t)count};
    if (channel->sending && pieces->iov_len >= sizeof channel->sending->id)
        memcpy(&channel->sending->id, pieces->iov_base, sizeof channel->sending->id);
    return checked(channel, sendmsg(fd, &message, MSG_NOSIGNAL));
}

/* From 1.32 on, c-ares replaces the timeout that it was given with one that it learns from earlier
 * replies, as short as 250 ms. From 1.34 on it can be told to leave timeouts alone. */
#if ARES_VERSION >= 0x012200
static void process(struct channel *channel, int fd, bool readable, bool writable)
{
    const ares_fd_events_t event = {fd, (readable ? ARES_FD_EVENT_READ : 0U) |
                                            (writable ? ARES_FD_EVENT_WRITE : 0U)};
    if (ares_process_fds(channel->ares, &event, 1, ARES_PROCESS_FLAG_SKIP_NON_FD) == ARES_ENOMEM)
        fail(channel, -ENOMEM);
}
#else
static void process(struct channel *channel, int fd, bool readable, bool writable)
{
    ares_process_fd(channel->ares, readable ? fd : ARES_SOCKET_BAD,
                    writable ? fd : ARES_SOCKET_BAD);
}
#endif

static void on_ready(void *arg, int ready)
{
    const struct watched *watched = arg;
    struct channel *channel = watched->channel;
    if (ready > 0)
        process(channel, watched->fd, ready & LULL_READABLE, ready & LULL_WRITABLE);
    else if (ready != -ECANCELED)
        fail(channel, ready);
    tend_soon(channel->channels);
}

static struct watched *find_or_add(struct channel *channel, int fd)
{
    list_each (link, &channel->sockets) {
        struct watched *watched = container_of(link, struct watched, link);
        if (watched->fd == fd)
            return watched;
    }
    struct watched *watched = mem_alloc(sizeof *watched);
    if (!watched || lull_watch_new(&watched->watch, channel->channels->worker, on_ready, watched)) {
        mem_free(watched);
        return NULL;
    }
    watched->channel = channel;
    watched->fd = fd;
    list_append(&channel->sockets, &watched->link);
    return watched;
}

static void on_socket_state(void *arg, int fd, int readable, int writable)
{
    const unsigned events = (readable ? LULL_READABLE : 0U) | (writable ? LULL_WRITABLE : 0U);
    struct watched *watched = find_or_add(arg, fd);
    if (!watched && events)
        fail(arg, -ENOMEM);
    if (!watched || (events && lull_watch_start(watched->watch, fd, events) == 0))
        return;
    lull_watch_free(watched->watch);
    list_unlink(&watched->link);
    mem_free(watched);
}

/* ares_library_init() does nothing on Linux, and could race with the program's own call. */
static int start_ares(struct channel *channel)
{
    static const struct ares_socket_functions calls = {open_socket, close_socket, connect_socket,
                                                       receive_from, send_pieces};
    char no_file[] = "/dev/null", dns_only[] = "b";
    struct sockaddr_in server = placeholder();
    struct ares_options options = {
        .flags = ARES_FLAG_NOCHECKRESP | ARES_FLAG_IGNTC | (channel->edns ? ARES_FLAG_EDNS : 0) |
                 (channel->transport == TRANSPORT_TCP ? ARES_FLAG_USEVC : 0),
        .timeout = TIMEOUT_MS,
        .tries = TRIES,
        .servers = &server.sin_addr,
        .nservers = 1,
        .lookups = dns_only,
        .ednspsz = EDNS_SIZE,
        .resolvconf_path = no_file,
        .sock_state_cb = on_socket_state,
        .sock_state_cb_data = channel};
    int given = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SERVERS |
                ARES_OPT_LOOKUPS | ARES_OPT_EDNSPSZ | ARES_OPT_RESOLVCONF | ARES_OPT_SOCK_STATE_CB;
#ifdef ARES_OPT_QUERY_CACHE
    given |= ARES_OPT_QUERY_CACHE; /* with a longest TTL of 0, which turns it off */
#endif
    const int status = ares_init_options(&channel->ares, &options, given);
    if (status != ARES_SUCCESS)
        return status == ARES_ENOMEM ? -ENOMEM : -EIO;
    ares_set_socket_functions(channel->ares, &calls, channel);
    return 0;
}

static int find_or_open(struct channels *channels, const struct dns_conf *conf, struct query *query)
{
    const struct address *server = &conf->servers[query->server];
    const bool edns = conf->options & DNS_EDNS0;
    list_each (link, &channels->open) {
        struct channel *channel = container_of(link, struct channel, link);
        if (!channel->retired && channel->transport == query->transport && channel->edns == edns &&
            address_equal(&channel->server, server)) {
            query->channel = channel;
            return 0;
        }
    }
    if (channels->count == MAX_CHANNELS)
        return -EAGAIN;
    struct channel *channel = mem_alloc(sizeof *channel);
    if (!channel)
        return -ENOMEM;
    *channel = (struct channel){
        .channels = channels, .server = *server, .transport = query->transport, .edns = edns};
    list_init(&channel->queries);
    list_init(&channel->sockets);
    const int error = start_ares(channel);
    if (error) {
        mem_free(channel);
        return error;
    }
    list_append(&channels->open, &channel->link);
    channels->count++;
    query->channel = channel;
    return 0;
}

static int error_of(const struct channel *channel, int status)
{
    switch (status) {
    case ARES_ENOMEM:
        return -ENOMEM;
    case ARES_ETIMEOUT:
        return -ETIMEDOUT;
    case ARES_EBADNAME:
    case ARES_EBADQUERY:
    case ARES_ENOTFOUND: /* under .onion, which RFC 7686 keeps out of the DNS */
        return -EINVAL;
    default:
        return channel->error ? channel->error : -ECONNREFUSED;
    }
}

static void on_result(void *arg, int status, int timeouts, unsigned char *reply, int len)
{
    struct query *query = arg;
    struct channel *channel = query->channel;
    (void)timeouts;
    finish(query, reply ? 0 : error_of(channel, status), reply, (size_t)len);
    if (channel->sending == query)
        channel->sending = NULL;
    channel->count--;
    list_unlink(&query->sibling);
    mem_free(query);
}

void channels_send(struct channels *channels, const struct dns_conf *conf, struct query *query,
                   const char *name, enum dns_family family)
{
    const int error = find_or_open(channels, conf, query);
    if (error) {
        query->done(query, error, NULL, 0);
        mem_free(query);
        return;
    }
    struct channel *channel = query->channel;
    list_append(&channel->queries, &query->sibling);
    channel->wanted++;
    channel->retired = ++channel->count == MAX_QUERIES;
    channel->sending = query;
    ares_query(channel->ares, name, ns_c_in, family == DNS_IPV6 ? ns_t_aaaa : ns_t_a, on_result,
               query);
    channel->sending = NULL;
    tend_soon(channels);
}

void channels_retire(struct channels *channels)
{
    list_each (link, &channels->open)
        container_of(link, struct channel, link)->retired = true;
}

static void close_channel(struct channel *channel)
{
    ares_destroy(channel->ares);
    assert(channel->count == 0 && list_empty(&channel->sockets));
    channel->channels->count--;
    list_unlink(&channel->link);
    mem_free(channel);
}

void channels_tend(struct channels *channels)
{
    list_each (link, &channels->open) {
        struct channel *channel = container_of(link, struct channel, link);
        const bool is_idle = !channel->count && list_empty(&channel->sockets);
        if (!is_idle && (channel->error || !channel->wanted))
            ares_cancel(channel->ares); /* which also closes the sockets */
        channel->error = 0;
        if (channel->retired && !channel->wanted)
            close_channel(channel);
    }
}
