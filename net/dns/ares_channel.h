/* Sending a query to one server, through c-ares on the worker.
 *
 * A c-ares channel with several servers chooses among them, and gives up, by rules that differ from
 * glibc's and from release to release. So each channel here has one server and one transport, and
 * leaves the timeout to its caller. */
#ifndef NET_DNS_ARES_CHANNEL_H
#define NET_DNS_ARES_CHANNEL_H

#include "net/dns/dns.h"
#include "net/dns/resolv_conf.h"

/* The second UDP transport has a socket of its own, and so another source port. */
enum transport { TRANSPORT_UDP, TRANSPORT_OTHER_UDP, TRANSPORT_TCP };

struct channels {
    struct list open;
    unsigned count;
    lull_worker *worker;
    struct deferred *after; /* deferred whenever c-ares has run; it calls channels_tend() */
};

struct query {
    /* The caller's. */
    struct list link;
    void *owner;
    unsigned server; /* an index into the settings' servers */
    enum transport transport;
    /* Called once, perhaps from within channels_send(), and must start no query. Without a reply,
     * `error` is -ETIMEDOUT, -ECONNREFUSED, -EINVAL for a name that no host can have, or what this
     * host lacked. */
    void (*done)(struct query *query, int error, const unsigned char *reply, size_t len);

    /* The channel's. */
    struct list sibling;
    struct channel *channel;
    uint16_t id; /* over UDP, in network order */
};

/* Takes over a query from mem_alloc(), and frees it after `done` or query_abandon(). */
void channels_send(struct channels *channels, const struct dns_conf *conf, struct query *query,
                   const char *name, enum dns_family family);

/* `done` will not be called. */
void query_abandon(struct query *query);

/* Later queries get new channels, and the present ones close when nobody waits for them. */
void channels_retire(struct channels *channels);

/* Cancels what has failed or is unwanted. */
void channels_tend(struct channels *channels);

#endif
