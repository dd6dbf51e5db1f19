#include "net/net.h"

#include "net/dns/dns.h"
#include "net/listen/activation.h"
#include "net/listen/listener.h"
#include "net/memory/throttle.h"
#include "net/remote/ids.h"
#include "net/stream/share.h"
#include "runtime/loop/group.h"
#include "runtime/util/error.h"

#include <errno.h>

static struct budget_share *budget_share_of(const lull_runtime *runtime, unsigned worker)
{
    return &net_of(runtime)->sets[worker].throttle.share;
}

static void accept_again(lull_runtime *runtime)
{
    admission_make_room(&net_of(runtime)->admission);
}

int net_init(lull_runtime *runtime)
{
    if (dns_check_settings(&runtime->config))
        return -EINVAL;
    const unsigned count = group_size(runtime);
    struct net *net = mem_zalloc_aligned(sizeof *net + count * sizeof net->sets[0], CACHE_LINE);
    if (!net)
        return error_set_errno(-ENOMEM, "cannot create a runtime");
    runtime->net = net;
    pthread_mutex_init(&net->lock, NULL);
    list_init(&net->listeners);
    bound_table_init(&net->bound);
    admission_init(&net->admission, runtime, false);
    admission_init(&net->aside_admission, runtime, true);
    activation_hide_from_children();
    budget_init(&net->budget, runtime);
    net->budget.share_of = budget_share_of;
    net->budget.on_room = accept_again;
    for (unsigned i = 0; i < count; i++) {
        conn_set_init(&net->sets[i], &runtime->members[i]);
        net->sets[i].aside = i == runtime->config.workers;
        throttle_init(&net->sets[i], &net->budget);
        share_init(&net->sets[i]);
        runtime->members[i].net = &net->sets[i];
        runtime->members[i].owner_calls = &ids_owner_calls;
    }

    return 0;
}

void net_destroy(lull_runtime *runtime)
{
    struct net *net = runtime->net;
    if (!net)
        return;
    listener_free_all(&net->listeners);
    bound_table_destroy(&net->bound);
    pthread_mutex_destroy(&net->lock);
    for (unsigned i = 0; i < group_size(runtime); i++)
        conn_set_destroy(&net->sets[i]);
    mem_free(net);
}

void net_hold_borrowed(lull_runtime *runtime)
{
    net_of(runtime)->admission.holds_borrowed = true;
    net_of(runtime)->aside_admission.holds_borrowed = true;
}

void net_release_borrowed(lull_runtime *runtime)
{
    admission_release_borrowed(&net_of(runtime)->admission);
    admission_release_borrowed(&net_of(runtime)->aside_admission);
}
