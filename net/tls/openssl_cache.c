/* A client's session tickets, by the name that was verified. */
#include "net/tls/openssl.h"

#include "runtime/memory/alloc.h"
#include "sched/list.h"

#include <pthread.h>
#include <string.h>

struct entry {
    struct list link;
    SSL_SESSION *ticket;
    char name[];
};

struct tls_cache {
    pthread_mutex_t lock;
    struct list entries; /* the latest first */
    unsigned count;
};

struct tls_cache *tls_cache_new(void)
{
    struct tls_cache *cache = mem_zalloc(sizeof *cache);

    if (cache) {
        pthread_mutex_init(&cache->lock, NULL);
        list_init(&cache->entries);
    }
    return cache;
}

static void drop(struct tls_cache *cache, struct entry *entry)
{
    list_unlink(&entry->link);
    cache->count--;
    SSL_SESSION_free(entry->ticket);
    mem_free(entry);
}

void tls_cache_free(struct tls_cache *cache)
{
    if (!cache)
        return;
    list_each (link, &cache->entries)
        drop(cache, container_of(link, struct entry, link));
    pthread_mutex_destroy(&cache->lock);
    mem_free(cache);
}

/* The entry that has to go before the name can have another, or NULL. */
static struct entry *in_the_way(const struct tls_cache *cache, const char *name)
{
    unsigned same = 0;

    list_each (link, &cache->entries) {
        struct entry *entry = container_of(link, struct entry, link);
        if (!strcmp(entry->name, name) && ++same == TLS_TICKETS_PER_NAME)
            return entry;
    }
    return cache->count == TLS_TICKETS ? container_of(cache->entries.prev, struct entry, link)
                                       : NULL;
}

/* Without memory the ticket is lost, which costs one full handshake. */
void tls_cache_put(struct tls_cache *cache, const char *name, const SSL_SESSION *ticket)
{
    size_t size = strlen(name) + 1;
    struct entry *entry = mem_alloc(sizeof *entry + size);

    if (entry)
        entry->ticket = SSL_SESSION_dup(ticket);
    if (!entry || !entry->ticket) {
        mem_free(entry);
        return;
    }
    memcpy(entry->name, name, size);

    pthread_mutex_lock(&cache->lock);
    struct entry *stale = in_the_way(cache, name);
    if (stale)
        drop(cache, stale);
    list_prepend(&cache->entries, &entry->link);
    cache->count++;
    pthread_mutex_unlock(&cache->lock);
}

static struct entry *latest(const struct tls_cache *cache, const char *name)
{
    list_each (link, &cache->entries) {
        struct entry *entry = container_of(link, struct entry, link);
        if (!strcmp(entry->name, name))
            return entry;
    }
    return NULL;
}

/* Shown twice, a ticket tells an onlooker that two connections have one client (RFC 8446, C.4). But
 * a TLS 1.2 server need not give a new one when it resumes. */
SSL_SESSION *tls_cache_take(struct tls_cache *cache, const char *name)
{
    SSL_SESSION *ticket = NULL;

    pthread_mutex_lock(&cache->lock);
    struct entry *entry = latest(cache, name);
    if (entry && !tls_ticket_outlived_peer(entry->ticket))
        ticket = SSL_SESSION_dup(entry->ticket);
    if (ticket && SSL_SESSION_get_protocol_version(ticket) < TLS1_3_VERSION) {
        list_unlink(&entry->link);
        list_prepend(&cache->entries, &entry->link);
    } else if (entry) {
        drop(cache, entry);
    }
    pthread_mutex_unlock(&cache->lock);
    return ticket;
}
