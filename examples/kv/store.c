#include "examples/kv/store.h"

#include "examples/kv/table.h"

#include <errno.h>
#include <pthread.h>
#include <stdalign.h>

enum { SHARD_BITS = 8, SHARDS = 1 << SHARD_BITS, CACHE_LINE = 64, VALUE_STEP = 8 };

struct entry {
    UT_hash_handle hh;
    uint32_t value_len, value_room;
    char data[]; /* the key, then the value */
};

/* Workers seldom meet on one of this many locks, and no two locks share a cache line. */
static struct shard {
    alignas(CACHE_LINE) pthread_mutex_t lock;
    struct entry *entries;
} shards[SHARDS];

/* Where a key lives or would live. Its shard is locked from enter() to leave(). */
struct place {
    struct shard *shard;
    struct entry *entry;
    struct bytes key;
    unsigned hash;
};

static struct place enter(struct bytes key)
{
    const uint64_t hash = table_hash(key);
    /* The buckets use the low bits, so the shard takes the high ones. */
    struct place place = {&shards[hash >> (64 - SHARD_BITS)], NULL, key, (unsigned)hash};

    pthread_mutex_lock(&place.shard->lock);
    HASH_FIND_BYHASHVALUE(hh, place.shard->entries, key.data, key.len, place.hash, place.entry);
    return place;
}

static void leave(const struct place *place)
{
    pthread_mutex_unlock(&place->shard->lock);
}

static struct bytes value_of(const struct entry *entry)
{
    return (struct bytes){entry->data + entry->hh.keylen, entry->value_len};
}

static void remove_entry(struct shard *shard, struct entry *entry)
{
    HASH_DELETE(hh, shard->entries, entry);
    free(entry);
}

/* Adds before it removes, so that a failure loses nothing. */
static int replace_entry(struct place *place, size_t room)
{
    const struct bytes key = place->key;
    struct entry *entry = malloc(sizeof *entry + key.len + room);

    if (!entry)
        return -ENOMEM;
    entry->value_room = (uint32_t)room;
    memcpy(entry->data, key.data, key.len);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, place->shard->entries, entry->data, key.len, place->hash,
                                entry);
    if (TABLE_ADD_FAILED(entry)) {
        free(entry);
        return -ENOMEM;
    }
    if (place->entry)
        remove_entry(place->shard, place->entry);
    place->entry = entry;
    return 0;
}

/* Overwrites in place, unless the value has outgrown its room or would waste most of it. */
static int put(struct place *place, struct bytes value)
{
    const size_t room = (value.len / VALUE_STEP + 1) * VALUE_STEP;
    const struct entry *old = place->entry;

    if ((!old || old->value_room < value.len || old->value_room > 2 * room) &&
        replace_entry(place, room) < 0)
        return -ENOMEM;
    memcpy(place->entry->data + place->key.len, value.data, value.len);
    place->entry->value_len = (uint32_t)value.len;
    return 0;
}

void store_init(void)
{
    for (size_t i = 0; i < SHARDS; i++)
        pthread_mutex_init(&shards[i].lock, NULL);
}

void store_free(void)
{
    for (size_t i = 0; i < SHARDS; i++) {
        struct entry *entry = shards[i].entries;

        HASH_CLEAR(hh, shards[i].entries);
        while (entry) {
            struct entry *next = entry->hh.next;
            free(entry);
            entry = next;
        }
        pthread_mutex_destroy(&shards[i].lock);
    }
}

bool store_get(struct bytes key, store_visit_fn *visit, void *arg)
{
    const struct place place = enter(key);

    if (place.entry)
        visit(arg, key, value_of(place.entry));
    leave(&place);
    return place.entry != NULL;
}

bool store_delete(struct bytes key)
{
    const struct place place = enter(key);
    const bool found = place.entry != NULL;

    if (found)
        remove_entry(place.shard, place.entry);
    leave(&place);
    return found;
}

int store_set(struct bytes key, struct bytes value)
{
    struct place place = enter(key);
    const int error = put(&place, value);

    leave(&place);
    return error;
}

static int increment(struct place *place, int64_t *out)
{
    char text[INTEGER_MAX_LEN];
    char *const end = text + sizeof text;

    *out = 0;
    if (place->entry && !parse_integer(value_of(place->entry), out))
        return -EDOM;
    if (*out == INT64_MAX)
        return -ERANGE;
    const char *start = format_integer(end, ++*out);
    return put(place, (struct bytes){start, (size_t)(end - start)});
}

int store_increment(struct bytes key, int64_t *out)
{
    struct place place = enter(key);
    const int error = increment(&place, out);

    leave(&place);
    return error;
}

void store_each(store_visit_fn *visit, void *arg)
{
    for (size_t i = 0; i < SHARDS; i++) {
        pthread_mutex_lock(&shards[i].lock);
        for (const struct entry *entry = shards[i].entries; entry; entry = entry->hh.next)
            visit(arg, (struct bytes){entry->data, entry->hh.keylen}, value_of(entry));
        pthread_mutex_unlock(&shards[i].lock);
    }
}
