#include "examples/kv/store.h"

#include "examples/kv/hash.h"
#include "examples/kv/reply.h"

#include <errno.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { SHARD_BITS = 8, SHARDS = 1 << SHARD_BITS, LONGEST_PREFETCHED = 128 };

/* A value of this size is stored as a ready reply, which all of its readers share. It never
 * changes: a reader keeps it alive when the key is overwritten or deleted. */
enum { SMALLEST_SHARED = 16 << 10 };

/* Workers seldom meet on one of this many locks, and no two locks share a cache line. A table that
 * grows holds up its worker for only its share of the keys. */
static struct shard {
    alignas(CACHE_LINE) pthread_mutex_t lock;
    struct table table;
} shards[SHARDS];

/* While several keys are being deleted, other commands wait, so that none sees only some gone. A
 * command that locks a shard after the deleter finds the flag set, or acquires its clearing. */
static pthread_mutex_t deletion_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool deleting;

/* Where a key lives or would live. Its shard is locked from enter() to leave(). */
struct place {
    struct shard *shard;
    struct key key;
};

static inline struct place place_of(struct bytes name)
{
    const uint64_t hash = hash_bytes(name);

    /* The tables use the low bits, so the shard takes the high ones. */
    return (struct place){&shards[hash >> (64 - SHARD_BITS)], {name, (uint32_t)hash}};
}

static __attribute__((cold, noinline)) void await_deletion(struct shard *locked)
{
    pthread_mutex_unlock(&locked->lock);
    pthread_mutex_lock(&deletion_lock);
    pthread_mutex_lock(&locked->lock);
    pthread_mutex_unlock(&deletion_lock);
}

static inline struct place enter(struct bytes name)
{
    const struct place place = place_of(name);

    pthread_mutex_lock(&place.shard->lock);
    if (atomic_load_explicit(&deleting, memory_order_acquire))
        await_deletion(place.shard);
    return place;
}

static void leave(struct place place)
{
    pthread_mutex_unlock(&place.shard->lock);
}

void store_prefetch(struct bytes key)
{
    if (key.len > LONGEST_PREFETCHED)
        return;

    const struct place place = place_of(key);
    table_prefetch(&place.shard->table, place.key.hash);
}

void store_init(void)
{
    for (size_t i = 0; i < SHARDS; i++)
        pthread_mutex_init(&shards[i].lock, NULL);
}

void store_free(void)
{
    for (size_t i = 0; i < SHARDS; i++) {
        table_free(&shards[i].table);
        pthread_mutex_destroy(&shards[i].lock);
    }
}

bool store_send(struct bytes key, lull_conn *conn)
{
    const struct place place = enter(key);
    const struct value value = table_get(&place.shard->table, place.key);

    if (value.shared)
        lull_send_buf(conn, value.shared);
    else if (value.data)
        reply_bulk(conn, (struct bytes){value.data, value.len});
    leave(place);
    return value.data != NULL;
}

static bool delete_and_leave(struct place place)
{
    const bool found = table_delete(&place.shard->table, place.key);

    leave(place);
    return found;
}

size_t store_delete(const struct bytes *keys, size_t count)
{
    size_t deleted = 0;

    if (count == 1)
        return delete_and_leave(enter(keys[0]));
    pthread_mutex_lock(&deletion_lock);
    deleting = true;
    for (size_t i = 0; i < count; i++) {
        const struct place place = place_of(keys[i]);

        pthread_mutex_lock(&place.shard->lock);
        deleted += delete_and_leave(place);
    }
    deleting = false;
    pthread_mutex_unlock(&deletion_lock);
    return deleted;
}

static __attribute__((noinline)) int set_shared(struct bytes key, struct bytes text)
{
    struct value value = {.len = text.len};

    value.shared = reply_shared_bulk(text, &value.data);
    if (!value.shared)
        return -ENOMEM;

    const struct place place = enter(key);
    const int error = table_share(&place.shard->table, place.key, value);
    leave(place);
    lull_buf_unref(value.shared);
    return error;
}

int store_set(struct bytes key, struct bytes value)
{
    if (value.len >= SMALLEST_SHARED)
        return set_shared(key, value);

    const struct place place = enter(key);
    const int error = table_set(&place.shard->table, place.key, value);
    leave(place);
    return error;
}

static int increment(struct table *table, struct key key, int64_t step, int64_t *out)
{
    char text[INTEGER_MAX_LEN];
    char *const end = text + sizeof text;
    const struct value value = table_get(table, key);
    int64_t old = 0;

    if (value.data && !parse_integer((struct bytes){value.data, value.len}, &old))
        return -EDOM;
    if (__builtin_add_overflow(old, step, out))
        return -ERANGE;
    /* With no sign and no carry, only the last digit changes. */
    if (step == 1 && old >= 0 && value.data && value.data[value.len - 1] != '9') {
        value.data[value.len - 1]++;
        return 0;
    }
    const char *start = format_integer(end, *out);
    return table_set(table, key, (struct bytes){start, (size_t)(end - start)});
}

int store_increment(struct bytes key, int64_t step, int64_t *out)
{
    const struct place place = enter(key);
    const int error = increment(&place.shard->table, place.key, step, out);

    leave(place);
    return error;
}

void store_each(table_visit_fn *visit, void *arg)
{
    for (size_t i = 0; i < SHARDS; i++) {
        pthread_mutex_lock(&shards[i].lock);
        table_each(&shards[i].table, visit, arg);
        pthread_mutex_unlock(&shards[i].lock);
    }
}
