#include "examples/kv/store.h"

#include "examples/kv/table.h"

#include <ck_hs.h>
#include <errno.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { SHARD_BITS = 8, SHARDS = 1 << SHARD_BITS, CACHE_LINE = 64, VALUE_STEP = 8, FIRST_SLOTS = 8 };

struct entry {
    struct bytes key; /* first: the tables hold pointers to keys */
    uint32_t value_len, value_room;
    char data[]; /* the key, then the value */
};

/* Workers seldom meet on one of this many locks, and no two locks share a cache line. */
static struct shard {
    alignas(CACHE_LINE) pthread_mutex_t lock;
    ck_hs_t entries;
} shards[SHARDS];

/* Where a key lives or would live. Its shard is locked from enter() to leave(). */
struct place {
    struct shard *shard;
    struct entry *entry;
    struct bytes key;
    uint64_t hash;
};

/* A table holds only pointers, and following one to compare keys is a cache miss. So each has a few
 * bits of the hash added, below its alignment, and most wrong ones are never followed. */
static const void *tagged(const struct bytes *key, uint64_t hash)
{
    return (const char *)key + (hash >> 32) % alignof(struct bytes);
}

static size_t tag_of(const void *slot)
{
    return (uintptr_t)slot % alignof(struct bytes);
}

static const struct bytes *key_of(const void *slot)
{
    return (const void *)((const char *)slot - tag_of(slot));
}

static struct entry *entry_of(void *slot)
{
    return slot ? (void *)((char *)slot - tag_of(slot)) : NULL;
}

static unsigned long hash_key(const void *slot, unsigned long seed)
{
    (void)seed;
    return table_hash(*key_of(slot));
}

static bool same_key(const void *left, const void *right)
{
    const struct bytes *a = key_of(left), *b = key_of(right);

    return tag_of(left) == tag_of(right) && a->len == b->len &&
           memcmp(a->data, b->data, a->len) == 0;
}

/* Nobody reads a table without its lock, so nothing has to be kept for readers. */
static void free_slots(void *slots, size_t size, bool has_readers)
{
    (void)size;
    (void)has_readers;
    free(slots);
}

static void enter(struct place *place, struct bytes key)
{
    place->key = key;
    place->hash = table_hash(key);
    /* The tables use the low bits, so the shard takes the high ones. */
    place->shard = &shards[place->hash >> (64 - SHARD_BITS)];
    pthread_mutex_lock(&place->shard->lock);
    place->entry =
        entry_of(ck_hs_get(&place->shard->entries, place->hash, tagged(&place->key, place->hash)));
}

static void leave(const struct place *place)
{
    pthread_mutex_unlock(&place->shard->lock);
}

static struct bytes value_of(const struct entry *entry)
{
    return (struct bytes){entry->data + entry->key.len, entry->value_len};
}

static int replace_entry(struct place *place, size_t room)
{
    const struct bytes key = place->key;
    struct entry *entry = malloc(sizeof *entry + key.len + room);
    void *old;

    if (!entry)
        return -ENOMEM;
    entry->key = (struct bytes){memcpy(entry->data, key.data, key.len), key.len};
    entry->value_room = (uint32_t)room;
    if (!ck_hs_set(&place->shard->entries, place->hash, tagged(&entry->key, place->hash), &old)) {
        free(entry);
        return -ENOMEM;
    }
    free(entry_of(old));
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

int store_init(void)
{
    static struct ck_malloc allocator = {.malloc = malloc, .free = free_slots};

    for (size_t i = 0; i < SHARDS; i++) {
        pthread_mutex_init(&shards[i].lock, NULL);
        if (!ck_hs_init(&shards[i].entries, CK_HS_MODE_SPMC | CK_HS_MODE_OBJECT, hash_key, same_key,
                        &allocator, FIRST_SLOTS, 0))
            return -ENOMEM;
    }
    return 0;
}

void store_free(void)
{
    for (size_t i = 0; i < SHARDS; i++) {
        ck_hs_iterator_t at = CK_HS_ITERATOR_INITIALIZER;

        for (void *slot; ck_hs_next(&shards[i].entries, &at, &slot);)
            free(entry_of(slot));
        ck_hs_destroy(&shards[i].entries);
        pthread_mutex_destroy(&shards[i].lock);
    }
}

bool store_get(struct bytes key, store_visit_fn *visit, void *arg)
{
    struct place place;

    enter(&place, key);
    if (place.entry)
        visit(arg, key, value_of(place.entry));
    leave(&place);
    return place.entry != NULL;
}

bool store_delete(struct bytes key)
{
    struct place place;

    enter(&place, key);
    const bool found = place.entry != NULL;

    if (found)
        free(entry_of(ck_hs_remove(&place.shard->entries, place.hash, tagged(&key, place.hash))));
    leave(&place);
    return found;
}

int store_set(struct bytes key, struct bytes value)
{
    struct place place;

    enter(&place, key);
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
    struct place place;

    enter(&place, key);
    const int error = increment(&place, out);

    leave(&place);
    return error;
}

void store_each(store_visit_fn *visit, void *arg)
{
    for (size_t i = 0; i < SHARDS; i++) {
        ck_hs_iterator_t at = CK_HS_ITERATOR_INITIALIZER;

        pthread_mutex_lock(&shards[i].lock);
        for (void *slot; ck_hs_next(&shards[i].entries, &at, &slot);)
            visit(arg, *key_of(slot), value_of(entry_of(slot)));
        pthread_mutex_unlock(&shards[i].lock);
    }
}
