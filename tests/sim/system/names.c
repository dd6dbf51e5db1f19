#include "tests/sim/system/names.h"

#include "net/dns/dns.h"
#include "tests/sim/program/program.h"
#include "tests/sim/system/kernel.h"

#include <errno.h>
#include <stdlib.h>

enum { MOST_ADDRESSES = 3 };

static struct question {
    struct list asked; /* the lookup, for as long as it awaits anything */
    lull_worker *worker;
    uint64_t due_ns[DNS_FAMILIES];
    enum dns_family right; /* DNS_FAMILIES: the peer is in neither */
} questions[MAX_SESSIONS];

int dns_check_settings(const lull_config *config)
{
    (void)config;
    return 0;
}

void dns_lookup(struct lookup *lookup, lull_worker *worker, const char *host,
                void (*changed)(struct lookup *))
{
    *lookup = (struct lookup){.changed = changed};
    struct question *question = &questions[strtoul(host + sizeof "peer" - 1, NULL, 10)];
    question->worker = worker;
    question->right = (enum dns_family)below(DNS_FAMILIES + !program.calm);
    list_init(&question->asked);
    list_append(&question->asked, &lookup->link);
    for (enum dns_family family = 0; family < DNS_FAMILIES; family++) {
        lookup->answer.of[family].awaited = true;
        question->due_ns[family] =
            family != question->right && one_in(8) ? NEVER : world.now_ns + up_to(LULL_MS(80));
    }
}

static void answer(const struct question *question, struct lookup *lookup, enum dns_family family)
{
    const bool right = family == question->right;
    const unsigned count = right + (unsigned)below(MOST_ADDRESSES);
    const unsigned peer_at = right ? (unsigned)below(count) : count;
    for (unsigned i = 0; i < count; i++) {
        const uint8_t host = i == peer_at ? HOST_THAT_ANSWERS
                             : one_in(3)  ? HOST_THAT_IS_SILENT
                                          : HOST_THAT_REFUSES;
        union dns_ip *ip = &lookup->answer.of[family].ips[i];
        if (family == DNS_IPV6)
            ip->v6.s6_addr[15] = host;
        else
            ip->v4.s_addr = htonl(INADDR_LOOPBACK - 1 + host);
    }
    lookup->answer.of[family].count = count;
    lookup->answer.of[family].awaited = false;
    lookup->answer.error = -EHOSTUNREACH;
    lookup->answer.reason = "the name has no address";
    if (!dns_awaited(&lookup->answer))
        list_unlink(&lookup->link);
    here = (struct context){.runtime = program.runtime, .worker = question->worker};
    lookup->changed(lookup);
    here = (struct context){0};
}

bool names_step(void)
{
    for (struct question *question = questions; question < questions + MAX_SESSIONS; question++) {
        if (!question->worker || list_empty(&question->asked))
            continue;
        struct lookup *lookup = container_of(question->asked.next, struct lookup, link);
        for (enum dns_family family = 0; family < DNS_FAMILIES; family++) {
            if (lookup->answer.of[family].awaited && reached(question->due_ns[family])) {
                answer(question, lookup, family);
                return true;
            }
        }
    }
    return false;
}
