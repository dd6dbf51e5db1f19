/* The resolver of a build without c-ares. */
#include "net/dns.h"

#include <errno.h>

int dns_check_settings(const lull_config *config)
{
    (void)config;
    return 0;
}

void dns_resolve(struct lookup *lookup, lull_worker *worker, const char *host)
{
    (void)worker;
    (void)host;
    lookup->answer.error = -ENOTSUP;
    lookup->answer.reason = "this lull was built with WITH_DNS=0 and looks up no names";
}
