#include "net/net.h"

#include "net/dns.h"
#include "net/listener.h"
#include "runtime/error.h"
#include "runtime/group.h"

#include <errno.h>

int net_init(lull_runtime *runtime)
{
    if (dns_check_settings(&runtime->config))
        return -EINVAL;
    const unsigned count = group_size(runtime);
    struct net *net = mem_zalloc_aligned(sizeof *net + count * sizeof net->sets[0], CACHE_LINE);
    if (!net)
        return error_set_errno(-ENOMEM, "cannot create a runtime");
    runtime->net = net;
    for (unsigned i = 0; i < count; i++) {
        conn_set_init(&net->sets[i], &runtime->members[i]);
        runtime->members[i].net = &net->sets[i];
    }
    net->sets[runtime->config.workers].aside = true;
    return 0;
}

void net_destroy(lull_runtime *runtime)
{
    struct net *net = runtime->net;
    if (!net)
        return;
    listener_free_all(atomic_load(&net->listeners));
    for (unsigned i = 0; i < group_size(runtime); i++)
        conn_set_destroy(&net->sets[i]);
    mem_free(net);
}
