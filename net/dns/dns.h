/* Looking up a host name on a worker, without blocking it. A lookup never counts as work.
 * ares.c implements this, or absent.c under WITH_DNS=0. */
#ifndef NET_DNS_DNS_H
#define NET_DNS_DNS_H

#include "net/dns/answer.h"
#include "runtime/loop/worker.h"

struct lookup {
    struct dns_answer answer;
    /* The answer has changed. It may abandon this lookup, but must not touch or start another. */
    void (*changed)(struct lookup *lookup);
    struct list link; /* in one of the resolver's lists, while anything is awaited */
};

/* Fills in what is known at once. `changed` is called later, for as long as anything is awaited. */
void dns_lookup(struct lookup *lookup, lull_worker *worker, const char *host,
                void (*changed)(struct lookup *));

/* Ends every lookup, and drops its addresses. No call follows. Harmless on a zeroed one. */
static inline void dns_abandon(struct lookup *lookup)
{
    if (dns_awaited(&lookup->answer))
        list_unlink(&lookup->link);
    lookup->answer.of[DNS_IPV6].awaited = lookup->answer.of[DNS_IPV4].awaited = false;
    dns_clear(&lookup->answer);
}

/* -EINVAL, with lull_error() set, if the setting is no list of servers. */
int dns_check_settings(const lull_config *config);

#endif
