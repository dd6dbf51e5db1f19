#include "net/listen/bind_addresses.h"

#include "runtime/loop/worker.h"
#include "runtime/util/error.h"

#include <errno.h>
#include <netdb.h>
#include <strings.h>

static bool add(struct bind_addresses *addresses, const struct address *address, uint16_t port)
{
    struct address with_port = *address;
    address_set_port(&with_port, port);
    for (unsigned i = 0; i < addresses->count; i++)
        if (address_equal(&addresses->at[i], &with_port))
            return true;
    if (addresses->count == BIND_ADDRESSES_MAX)
        return false;
    addresses->at[addresses->count++] = with_port;
    return true;
}

/* Clients differ in which of the two they try, whatever this host's files say. */
static void add_loopbacks(struct bind_addresses *addresses, uint16_t port)
{
    static const char *const loopbacks[] = {"127.0.0.1:0", "[::1]:0"};
    struct address address;
    for (size_t i = 0; i < sizeof loopbacks / sizeof loopbacks[0]; i++)
        if (address_parse(&address, loopbacks[i], ADDRESS_LISTEN) == 0)
            add(addresses, &address, port);
}

static bool add_family(struct bind_addresses *addresses, const struct addrinfo *found, int family,
                       uint16_t port)
{
    for (struct address address; found; found = found->ai_next) {
        address_set(&address, found->ai_addr, found->ai_addrlen);
        if (found->ai_family == family && !add(addresses, &address, port))
            return false;
    }
    return true;
}

static int look_up(struct bind_addresses *addresses, const struct host_name *name)
{
    if (here.worker)
        return error_set(-EINVAL,
                         "cannot listen on %s: looking a name up would block this worker; give an "
                         "IP address, or listen from another thread",
                         name->text);
    struct addrinfo *found;
    const int fault =
        getaddrinfo(name->text, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (fault)
        return error_set(-EADDRNOTAVAIL, "cannot listen on %s: %s", name->text,
                         gai_strerror(fault));
    const bool fit = add_family(addresses, found, AF_INET, name->port) &&
                     add_family(addresses, found, AF_INET6, name->port);
    freeaddrinfo(found);
    return fit ? 0
               : error_set(-EINVAL, "cannot listen on %s: it has more than %d addresses",
                           name->text, BIND_ADDRESSES_MAX);
}

int bind_addresses_find(struct bind_addresses *out, const char *text)
{
    struct host_name name;
    const int result = address_parse_or_name(out->at, &name, text, ADDRESS_LISTEN);
    out->count = result == 0;
    if (result == 0 && out->at[0].any_host) {
        out->at[out->count++] = out->at[0];
        address_narrow_to_ipv4(&out->at[1]);
    }
    if (result != ADDRESS_IS_NAME)
        return result;
    if (strcasecmp(name.text, "localhost") != 0 && strcasecmp(name.text, "localhost.") != 0)
        return look_up(out, &name);
    add_loopbacks(out, name.port);
    return 0;
}
