/* A worker's resolver: the hosts file, then an exchange with the servers for each name of the
 * search list, until one has an address. c-ares may call back from within any call, so callbacks
 * only record facts, and a deferred callback acts on them. */
#include "net/conn/set.h"
#include "net/dns/ares_exchange.h"
#include "net/dns/dns.h"
#include "net/dns/hosts.h"
#include "net/dns/search_list.h"
#include "runtime/loop/group.h"
#include "runtime/memory/alloc.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

/* A lookup that joined an older search would be left too little of its timeout. */
#define JOINABLE_NS LULL_MS(100)

enum { MAX_SEARCHES = 1024 };

struct search {
    struct list link;
    struct queue_link queued;
    struct resolver *resolver;
    struct dns_conf *conf;
    struct list lookups;
    struct dns_answer answer;
    struct search_list names;
    struct exchange exchange;
    uint64_t began_ns;
    bool has_news; /* it is queued */
    char host[HOST_NAME_SIZE];
};

struct resolver {
    struct resource resource;
    struct deferred deferred;
    lull_worker *worker;
    struct list searches; /* newest first */
    unsigned count, rotation;
    struct queue news;
    struct channels channels;
    struct hosts hosts;
    struct dns_conf *conf; /* NULL until it is needed */
    struct dns_file conf_file;
};

int dns_check_settings(const lull_config *config)
{
    struct dns_conf conf;
    return config->dns_servers ? dns_conf_use_servers(&conf, config->dns_servers) : 0;
}

static bool ending(const lull_worker *worker)
{
    return worker->registry.order.command == COMMAND_ABORT;
}

static void set_stopping(struct dns_answer *answer)
{
    dns_set_error(answer, -ESHUTDOWN, "the runtime is stopping");
}

static void set_no_memory(struct dns_answer *answer)
{
    dns_set_error(answer, -ENOMEM, "there is no memory to look it up");
}

static void on_news(struct exchange *exchange)
{
    struct search *search = container_of(exchange, struct search, exchange);
    if (search->has_news)
        return;
    search->has_news = true;
    queue_push(&search->resolver->news, &search->queued);
    worker_defer(search->resolver->worker, &search->resolver->deferred);
}

static void free_search(struct search *search)
{
    exchange_stop(&search->exchange);
    dns_clear(&search->answer);
    dns_conf_unref(search->conf);
    search->resolver->count--;
    list_unlink(&search->link);
    mem_free(search);
}

static void walk_search_list(struct search *search)
{
    struct exchange *exchange = &search->exchange;
    char name[FULL_NAME_SIZE];
    while (!dns_awaited(&search->answer) && !dns_has_addresses(&search->answer) &&
           !exchange_failed_locally(exchange)) {
        search_list_note(&search->names, exchange_result(exchange));
        if (!search_list_next(&search->names, name))
            return;
        exchange_begin(exchange, name);
    }
}

static void advance(struct search *search)
{
    search->has_news = false;
    if (ending(search->resolver->worker) || list_empty(&search->lookups)) {
        exchange_stop(&search->exchange);
        set_stopping(&search->answer);
    } else {
        exchange_advance(&search->exchange);
        walk_search_list(search);
    }
    if (search->has_news) /* c-ares has called back already */
        return;
    list_each (link, &search->lookups) {
        struct lookup *lookup = container_of(link, struct lookup, link);
        dns_copy(&lookup->answer, &search->answer);
        lookup->changed(lookup);
    }
    if (!dns_awaited(&search->answer))
        free_search(search);
}

static void close_resolver(struct resolver *resolver)
{
    struct conn_set *set = resolver->worker->net;
    assert(resolver->count == 0 && resolver->channels.count == 0);
    set->resolver = NULL;
    hosts_forget(&resolver->hosts);
    dns_conf_unref(resolver->conf);
    registry_remove(&resolver->resource);
    mem_free(resolver);
}

static void reconcile(struct deferred *deferred)
{
    struct resolver *resolver = container_of(deferred, struct resolver, deferred);
    if (ending(resolver->worker)) {
        list_each (link, &resolver->searches)
            on_news(&container_of(link, struct search, link)->exchange);
        channels_retire(&resolver->channels);
    }
    for (struct queue_link *link; (link = queue_pop(&resolver->news));)
        advance(container_of(link, struct search, queued));
    channels_tend(&resolver->channels);
    if (ending(resolver->worker) && !deferred->queued)
        close_resolver(resolver);
}

static void tell(struct resource *resource, const struct order *order)
{
    struct resolver *resolver = container_of(resource, struct resolver, resource);
    if (order->command == COMMAND_ABORT)
        worker_defer(resolver->worker, &resolver->deferred);
}

/* NULL without memory. */
static struct resolver *resolver_of(lull_worker *worker)
{
    static const struct resource_kind kind = {tell, resource_obeys_by_leaving, NULL};
    struct conn_set *set = worker->net;
    if (set->resolver)
        return set->resolver;
    struct resolver *resolver = set->resolver = mem_alloc(sizeof *resolver);
    if (!resolver)
        return NULL;
    *resolver = (struct resolver){.deferred.run = reconcile,
                                  .worker = worker,
                                  .channels = {.worker = worker, .after = &resolver->deferred}};
    list_init(&resolver->searches);
    list_init(&resolver->channels.open);
    list_init(&resolver->hosts.entries);
    registry_add(&worker->registry, &resolver->resource, &kind);
    return resolver;
}

/* Searches that are under way keep the settings that they began with. */
static int refresh_conf(struct resolver *resolver)
{
    struct dns_conf *conf;
    if (!dns_file_changed(&resolver->conf_file, DNS_CONF_PATH))
        return 0;
    const int error = dns_conf_load(&conf, resolver->worker->runtime->config.dns_servers);
    if (error) {
        resolver->conf_file = (struct dns_file){0};
        return error;
    }
    if (resolver->conf && dns_conf_equal(conf, resolver->conf)) {
        dns_conf_unref(conf);
        return 0;
    }
    dns_conf_unref(resolver->conf);
    resolver->conf = conf;
    channels_retire(&resolver->channels);
    return 0;
}

static struct search *find_joinable(const struct resolver *resolver, const char *host)
{
    const uint64_t now_ns = resolver->worker->now();
    list_each (link, &resolver->searches) {
        struct search *search = container_of(link, struct search, link);
        if (now_ns - search->began_ns > JOINABLE_NS || search->conf != resolver->conf)
            break;
        if (dns_awaited(&search->answer) && strcasecmp(search->host, host) == 0)
            return search;
    }
    return NULL;
}

/* A search learns only at its next event that its lookups have left. Where a server ignores AAAA
 * queries, that is a whole timeout after each dial has connected. */
static bool make_room(struct resolver *resolver)
{
    if (resolver->count < MAX_SEARCHES)
        return true;
    list_each (link, &resolver->searches) {
        struct search *search = container_of(link, struct search, link);
        if (list_empty(&search->lookups) && !search->has_news)
            free_search(search);
    }
    return resolver->count < MAX_SEARCHES;
}

/* NULL without memory. */
static struct search *begin_search(struct resolver *resolver, const char *host)
{
    struct dns_conf *conf = resolver->conf;
    struct search *search = mem_alloc(sizeof *search);
    if (!search)
        return NULL;
    const unsigned turn = conf->options & DNS_ROTATE ? resolver->rotation++ : 0;
    *search = (struct search){.resolver = resolver,
                              .conf = conf,
                              .exchange = {.channels = &resolver->channels,
                                           .conf = conf,
                                           .answer = &search->answer,
                                           .first_server = turn % conf->server_count,
                                           .on_news = on_news},
                              .began_ns = resolver->worker->now()};
    conf->refs++;
    dns_set_error(&search->answer, -ENXIO, "there is no such host");
    memccpy(search->host, host, '\0', sizeof search->host - 1);
    search_list_init(&search->names, conf, search->host);
    list_init(&search->lookups);
    list_prepend(&resolver->searches, &search->link);
    resolver->count++;
    walk_search_list(search);
    return search;
}

static void ask_servers(struct resolver *resolver, struct lookup *lookup, const char *host)
{
    struct dns_answer *answer = &lookup->answer;
    const int error = refresh_conf(resolver);
    if (error) {
        dns_set_error(answer, error, DNS_CONF_PATH " cannot be read just now");
        return;
    }
    struct search *search = find_joinable(resolver, host);
    if (!search && !make_room(resolver)) {
        dns_set_error(answer, -EAGAIN, "this worker is looking up 1024 names already");
        return;
    }
    if (!search && !(search = begin_search(resolver, host))) {
        set_no_memory(answer);
        return;
    }
    dns_copy(answer, &search->answer);
    if (dns_awaited(answer))
        list_append(&search->lookups, &lookup->link);
    else
        on_news(&search->exchange); /* it has failed on the spot, and reconcile() frees it */
}

/* The DNS must not overrule the hosts file. So an entry of either family stands for the whole name,
 * and a passing failure to read is no proof that there is none. */
void dns_lookup(struct lookup *lookup, lull_worker *worker, const char *host,
                void (*changed)(struct lookup *))
{
    *lookup = (struct lookup){.changed = changed};
    struct dns_answer *answer = &lookup->answer;
    if (ending(worker)) {
        set_stopping(answer);
        return;
    }
    struct resolver *resolver = resolver_of(worker);
    if (!resolver) {
        set_no_memory(answer);
        return;
    }
    const int error = hosts_find(&resolver->hosts, host, answer);
    if (error)
        dns_set_error(answer, error, "the hosts file cannot be read just now");
    else if (!dns_answer_localhost(answer, host) && !dns_has_addresses(answer))
        ask_servers(resolver, lookup, host);
}
