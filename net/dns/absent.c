/* The resolver of a build without c-ares. */
#include "net/dns/dns.h"

#include <errno.h>

int dns_check_settings(const lull_config *config)
{
    (void)config;
    return 0;
}

void dns_lookup(struct lookup *lookup, lull_worker *worker, const char *host,
                void (*changed)(struct lookup *))
{
    *lookup = (struct lookup){.changed = changed};
    (void)worker;
    if (!dns_answer_localhost(&lookup->answer, host))
        dns_set_error(&lookup->answer, -ENOTSUP,
                      "this lull was built with WITH_DNS=0 and looks up no names");
}
