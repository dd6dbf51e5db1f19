#include "net/net.h"

#include "net/conn/drive.h"
#include "net/conn/exit.h"
#include "net/conn/relay.h"
#include "net/dns/dns.h"
#include "net/listen/activation.h"
#include "net/listen/listener.h"
#include "net/listen/newcomers.h"
#include "net/memory/throttle.h"
#include "net/parts.h"
#include "net/remote/id.h"

#include "runtime/loop/group.h"
#include "runtime/util/error.h"

#include <errno.h>

/* One allocation. The workers' `struct newcomers` follow the sets. */
struct storage {
    struct net net;
    struct listener_list listeners;
    struct listen_table listen_table;
    struct admission admission, internal_admission;
    struct memory_budget budget;
    struct conn_set sets[];
};

static struct net *net_new(unsigned count)
{
    struct storage *storage = mem_zalloc_aligned(
        sizeof *storage + count * (sizeof(struct conn_set) + sizeof(struct newcomers)), CACHE_LINE);
    if (!storage)
        return NULL;
    storage->net = (struct net){.listeners = &storage->listeners,
                                .listen_table = &storage->listen_table,
                                .admission = &storage->admission,
                                .internal_admission = &storage->internal_admission,
                                .budget = &storage->budget,
                                .newcomers = (void *)&storage->sets[count],
                                .sets = storage->sets};
    return &storage->net;
}

static struct budget_share *budget_share_of(const lull_runtime *runtime, unsigned worker)
{
    return &net_of(runtime)->sets[worker].throttle.share;
}

static void accept_again(lull_runtime *runtime)
{
    admission_make_room(net_of(runtime)->admission);
}

int net_init(lull_runtime *runtime)
{
    if (dns_check_settings(&runtime->config))
        return -EINVAL;
    const unsigned count = group_size(runtime);
    struct net *net = net_new(count);
    if (!net)
        return error_set_errno(-ENOMEM, "cannot create a runtime");
    runtime->net = net;
    listener_list_init(net->listeners);
    listen_table_init(net->listen_table);
    admission_init(net->admission, runtime, false);
    admission_init(net->internal_admission, runtime, true);
    activation_hide_from_children();
    budget_init(net->budget, runtime);
    net->budget->share_of = budget_share_of;
    net->budget->on_room = accept_again;
    for (unsigned i = 0; i < count; i++) {
        drive_init(&net->sets[i], &runtime->members[i]);
        conn_exit_register(&net->sets[i]);
        net->sets[i].tracker = &relay_tracker;
        net->sets[i].internal = i == runtime->config.workers;
        throttle_init(&net->sets[i], net->budget);

        newcomers_init(&net->newcomers[i], &runtime->members[i]);
        runtime->members[i].net = &net->sets[i];
        runtime->members[i].owner_calls = &id_owner_calls;
    }

    return 0;
}

void net_destroy(lull_runtime *runtime)
{
    struct net *net = runtime->net;
    if (!net)
        return;
    listener_list_destroy(net->listeners);
    listen_table_destroy(net->listen_table);
    for (unsigned i = 0; i < group_size(runtime); i++)
        drive_destroy(&net->sets[i]);
    mem_free(net);
}

void net_hold_borrowed(lull_runtime *runtime)
{
    net_of(runtime)->admission->holds_borrowed = true;
    net_of(runtime)->internal_admission->holds_borrowed = true;
}

void net_release_borrowed(lull_runtime *runtime)
{
    admission_release_borrowed(net_of(runtime)->admission);
    admission_release_borrowed(net_of(runtime)->internal_admission);
}
