/* Peers, to and from the kernel's forms of them. */
#ifndef NET_UDP_UDP_PEER_H
#define NET_UDP_UDP_PEER_H

#include <lull/udp.h>

#include <netinet/in.h>
#include <string.h>

enum { PEER_IPV4_OFFSET = 12 };

/* As the local_zone of an IPv4 local_host: it is the request's destination, whatever that was. */
enum { PEER_MAYBE_BROADCAST = 1 };

union peer_name {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static inline void host_from_ipv4(uint8_t host[16], struct in_addr v4)
{
    const uint32_t words[] = {0, 0, htonl(0xffff), v4.s_addr};
    memcpy(host, words, sizeof words);
}

static inline bool host_is_ipv4(const uint8_t host[16])
{
    static const uint8_t prefix[PEER_IPV4_OFFSET] = {[10] = 0xff, 0xff};
    return memcmp(host, prefix, sizeof prefix) == 0;
}

static inline bool host_is_unset(const uint8_t host[16])
{
    static const uint8_t unset[16];
    return memcmp(host, unset, sizeof unset) == 0;
}

void peer_from_name(lull_peer *peer, const union peer_name *name);

/* For a socket of the given family. Returns the name's length. */
socklen_t peer_to_name(const lull_peer *peer, int family, union peer_name *name);

/* -EINVAL, with lull_error() set. */
int peer_refuse_unix(const char *text);

/* As lull_peer_parse(). */
int peer_parse_name(union peer_name *name, socklen_t *len, const char *text);

#endif
