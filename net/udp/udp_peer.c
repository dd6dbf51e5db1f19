#include "net/udp/udp_peer.h"

#include "net/address/address.h"
#include "runtime/util/error.h"

#include <errno.h>

_Static_assert(offsetof(lull_peer, local_host) == LULL_PEER_KEY_SIZE, "the key has no padding");

void peer_from_name(lull_peer *peer, const union peer_name *name)
{
    *peer = (lull_peer){.port = ntohs(name->v4.sin_port)};
    if (name->any.sa_family == AF_INET) {
        host_from_ipv4(peer->host, name->v4.sin_addr);
    } else {
        memcpy(peer->host, &name->v6.sin6_addr, sizeof peer->host);
        peer->zone = name->v6.sin6_scope_id;
    }
}

socklen_t peer_to_name(const lull_peer *peer, int family, union peer_name *name)
{
    if (family == AF_INET) {
        name->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(peer->port)};
        memcpy(&name->v4.sin_addr, peer->host + PEER_IPV4_OFFSET, sizeof name->v4.sin_addr);
        return sizeof name->v4;
    }
    name->v6 = (struct sockaddr_in6){
        .sin6_family = AF_INET6, .sin6_port = htons(peer->port), .sin6_scope_id = peer->zone};
    memcpy(&name->v6.sin6_addr, peer->host, sizeof peer->host);
    return sizeof name->v6;
}

int peer_refuse_unix(const char *text)
{
    return error_set(-EINVAL, "bad address \"%s\": UDP needs an IP address and a port", text);
}

int peer_parse_name(union peer_name *name, socklen_t *len, const char *text)
{
    struct address address;
    const int error = address_parse(&address, text, ADDRESS_DIAL);
    if (error)
        return error;
    if (address_is_unix(&address))
        return peer_refuse_unix(text);
    memcpy(name, &address.storage, sizeof *name);
    *len = address.len;
    return 0;
}

int lull_peer_parse(lull_peer *out, const char *text)
{
    union peer_name name = {0};
    socklen_t len;
    const int error = peer_parse_name(&name, &len, text);
    if (!error)
        peer_from_name(out, &name);
    return error;
}

const char *lull_peer_format(const lull_peer *peer, char out[LULL_ADDRESS_MAX])
{
    union peer_name name;
    struct address address;
    address_set(&address, &name.any, peer_to_name(peer, AF_INET6, &name));
    address_format(&address, out);
    return out;
}
