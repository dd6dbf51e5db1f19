/* The addresses that a name has been found to have, or why it has none. */
#ifndef NET_DNS_ANSWER_H
#define NET_DNS_ANSWER_H

#include "net/address/address.h"
#include "sched/base.h"

#include <netinet/in.h>

enum dns_family { DNS_IPV6, DNS_IPV4, DNS_FAMILIES };

/* Of each family. The limit is more than fit in a DNS message; further ones are dropped. */
enum { DNS_INLINE_ADDRESSES = 16, DNS_MAX_ADDRESSES = 4096 };

union dns_ip {
    struct in6_addr v6;
    struct in_addr v4;
};

/* What is known so far. Addresses that are here never change. */
struct dns_answer {
    struct {
        bool awaited;
        unsigned count;
        union dns_ip ips[DNS_INLINE_ADDRESSES];
        struct dns_overflow *overflow; /* the rest; copies of the answer share it */
    } of[DNS_FAMILIES];
    /* These two say why, once nothing is awaited and there is no address. */
    int error;
    const char *reason;
};

static inline bool dns_awaited(const struct dns_answer *answer)
{
    return answer->of[DNS_IPV6].awaited || answer->of[DNS_IPV4].awaited;
}

static inline bool dns_has_addresses(const struct dns_answer *answer)
{
    return answer->of[DNS_IPV6].count || answer->of[DNS_IPV4].count;
}

static inline void dns_set_error(struct dns_answer *answer, int error, const char *reason)
{
    answer->error = error;
    answer->reason = reason;
}

/* Appends an in6_addr or in_addr, to an answer that is not a copy. False without memory. */
bool dns_add(struct dns_answer *answer, enum dns_family family, const void *ip);

/* `to` is zeroed, or an answer that is replaced. */
void dns_copy(struct dns_answer *to, const struct dns_answer *from);

/* Drops the addresses, and frees what they took. */
void dns_clear(struct dns_answer *answer);

/* RFC 6761: `localhost` and the names below it mean loopback, and are never sent to a server. Gives
 * such a name ::1 and 127.0.0.1, unless the answer has another address. False for other names. */
bool dns_answer_localhost(struct dns_answer *answer, const char *host);

void dns_address(struct address *out, const struct dns_answer *answer, enum dns_family family,
                 unsigned index, uint16_t port);

#endif
