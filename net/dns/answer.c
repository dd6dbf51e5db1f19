#include "net/dns/answer.h"

#include "runtime/memory/alloc.h"

#include <string.h>
#include <strings.h>

/* Addresses are only appended, so each answer that shares this reads up to its own count. */
struct dns_overflow {
    unsigned refs, capacity;
    union dns_ip ips[];
};

static void unref(struct dns_overflow *overflow)
{
    if (overflow && --overflow->refs == 0)
        mem_free(overflow);
}

/* The place for the address at `index`; NULL without memory. */
static union dns_ip *overflow_slot(struct dns_overflow **overflow, unsigned index)
{
    if (!*overflow || index == (*overflow)->capacity) {
        const unsigned capacity = 2 * index + DNS_INLINE_ADDRESSES;
        struct dns_overflow *larger = mem_alloc(sizeof *larger + capacity * sizeof(union dns_ip));
        if (!larger)
            return NULL;
        *larger = (struct dns_overflow){.refs = 1, .capacity = capacity};
        if (*overflow)
            memcpy(larger->ips, (*overflow)->ips, index * sizeof(union dns_ip));
        unref(*overflow);
        *overflow = larger;
    }
    return &(*overflow)->ips[index];
}

bool dns_add(struct dns_answer *answer, enum dns_family family, const void *ip)
{
    const unsigned count = answer->of[family].count;
    if (count == DNS_MAX_ADDRESSES)
        return true;
    union dns_ip *slot = count < DNS_INLINE_ADDRESSES ? &answer->of[family].ips[count]
                                                      : overflow_slot(&answer->of[family].overflow,
                                                                      count - DNS_INLINE_ADDRESSES);
    if (!slot)
        return false;
    memcpy(slot, ip, family == DNS_IPV6 ? sizeof slot->v6 : sizeof slot->v4);
    answer->of[family].count++;
    return true;
}

void dns_copy(struct dns_answer *to, const struct dns_answer *from)
{
    assert(to != from);
    dns_clear(to);
    *to = *from;
    for (enum dns_family family = 0; family < DNS_FAMILIES; family++)
        if (to->of[family].overflow)
            to->of[family].overflow->refs++;
}

void dns_clear(struct dns_answer *answer)
{
    for (enum dns_family family = 0; family < DNS_FAMILIES; family++) {
        unref(answer->of[family].overflow);
        answer->of[family].overflow = NULL;
        answer->of[family].count = 0;
    }
}

static const union dns_ip *ip_at(const struct dns_answer *answer, enum dns_family family,
                                 unsigned index)
{
    assert(index < answer->of[family].count);
    return index < DNS_INLINE_ADDRESSES
               ? &answer->of[family].ips[index]
               : &answer->of[family].overflow->ips[index - DNS_INLINE_ADDRESSES];
}

static bool is_localhost(const char *host)
{
    static const char label[] = "localhost";
    const char *end = host + strlen(host);
    end -= end > host && end[-1] == '.';
    const char *dot = memrchr(host, '.', (size_t)(end - host));
    const char *last = dot ? dot + 1 : host;
    return end - last == sizeof label - 1 && strncasecmp(last, label, sizeof label - 1) == 0;
}

bool dns_answer_localhost(struct dns_answer *answer, const char *host)
{
    const struct in_addr v4 = {htonl(INADDR_LOOPBACK)};
    if (!is_localhost(host))
        return false;
    for (unsigned i = 0; i < answer->of[DNS_IPV6].count; i++)
        if (!IN6_IS_ADDR_LOOPBACK(&ip_at(answer, DNS_IPV6, i)->v6))
            return true;
    for (unsigned i = 0; i < answer->of[DNS_IPV4].count; i++)
        if (ip_at(answer, DNS_IPV4, i)->v4.s_addr != v4.s_addr)
            return true;
    dns_clear(answer);
    return dns_add(answer, DNS_IPV6, &in6addr_loopback) && dns_add(answer, DNS_IPV4, &v4);
}

void dns_address(struct address *out, const struct dns_answer *answer, enum dns_family family,
                 unsigned index, uint16_t port)
{
    const union dns_ip *ip = ip_at(answer, family, index);
    if (family == DNS_IPV6) {
        const struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_addr = ip->v6};
        address_set(out, (const struct sockaddr *)&v6, sizeof v6);
    } else {
        const struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_addr = ip->v4};
        address_set(out, (const struct sockaddr *)&v4, sizeof v4);
    }
    address_set_port(out, port);
}
