#include "net/dns.h"

#include <string.h>
#include <strings.h>

/* RFC 6761: this name and all below it mean loopback, and are never sent to a server. */
static bool is_localhost(const char *host)
{
    static const char label[] = "localhost";
    const char *end = host + strlen(host);
    end -= end > host && end[-1] == '.';
    const char *dot = memrchr(host, '.', (size_t)(end - host));
    const char *last = dot ? dot + 1 : host;
    return end - last == sizeof label - 1 && strncasecmp(last, label, sizeof label - 1) == 0;
}

void dns_lookup(struct lookup *lookup, lull_worker *worker, const char *host,
                void (*changed)(struct lookup *))
{
    *lookup = (struct lookup){.changed = changed};
    if (!is_localhost(host)) {
        dns_resolve(lookup, worker, host);
        return;
    }
    lookup->answer.of[DNS_IPV6].count = lookup->answer.of[DNS_IPV4].count = 1;
    lookup->answer.of[DNS_IPV6].ips[0].v6 = in6addr_loopback;
    lookup->answer.of[DNS_IPV4].ips[0].v4.s_addr = htonl(INADDR_LOOPBACK);
}

void dns_abandon(struct lookup *lookup)
{
    if (dns_awaited(&lookup->answer))
        list_unlink(&lookup->link);
    lookup->answer.of[DNS_IPV6].awaited = lookup->answer.of[DNS_IPV4].awaited = false;
}

void dns_address(struct address *out, const struct dns_answer *answer, enum dns_family family,
                 unsigned index, uint16_t port)
{
    const union dns_ip *ip = &answer->of[family].ips[index];
    if (family == DNS_IPV6) {
        const struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_addr = ip->v6};
        address_set(out, (const struct sockaddr *)&v6, sizeof v6);
    } else {
        const struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_addr = ip->v4};
        address_set(out, (const struct sockaddr *)&v4, sizeof v4);
    }
    address_set_port(out, port);
}
