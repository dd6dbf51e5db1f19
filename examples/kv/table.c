/* Most of what a command costs is waiting for memory. So a short key and its value lie in the slot
 * itself, and a look-up need not follow a pointer. A key whose slot is taken gets the next free
 * one, which lies beside it in memory. */
#include "examples/kv/table.h"

#include <assert.h>
#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { SMALL = 48, FEWEST_SLOTS = 4, LIKELY_PROBES = 2 };

struct slot {
    alignas(CACHE_LINE) bool used;
    bool shared;
    uint32_t hash, key_len, value_len;
    union {
        char small[SMALL]; /* the key, then the value */
        struct {
            char *large; /* the same, but only the key if the value is shared */
            char *shared_value;
            lull_buf *buf;
        };
    };
};

static bool is_large(const struct slot *slot)
{
    return (size_t)slot->key_len + slot->value_len > SMALL;
}

static char *data_of(struct slot *slot)
{
    return is_large(slot) ? slot->large : slot->small;
}

static struct key key_of(struct slot *slot)
{
    return (struct key){{data_of(slot), slot->key_len}, slot->hash};
}

static struct value value_of(struct slot *slot)
{
    return slot->shared ? (struct value){slot->shared_value, slot->value_len, slot->buf}
                        : (struct value){data_of(slot) + slot->key_len, slot->value_len, NULL};
}

static void free_data(struct slot *slot)
{
    if (is_large(slot))
        free(slot->large);
    if (slot->shared)
        lull_buf_unref(slot->buf);
}

/* The key's slot, or the free one that it would get. The table must have slots. */
static inline struct slot *probe(const struct table *table, struct key key)
{
    for (size_t i = key.hash;; i++) {
        struct slot *slot = &table->slots[i & (table->capacity - 1)];

        if (!slot->used || (slot->hash == key.hash && slot->key_len == key.name.len &&
                            memcmp(data_of(slot), key.name.data, key.name.len) == 0))
            return slot;
    }
}

static struct slot *find(const struct table *table, struct key key)
{
    struct slot *slot = table->count > 0 ? probe(table, key) : NULL;

    return slot && slot->used ? slot : NULL;
}

static bool resize(struct table *table, size_t capacity)
{
    const size_t size = capacity * sizeof(struct slot);
    const struct table resized = {.slots = aligned_alloc(CACHE_LINE, size), .capacity = capacity};

    if (!resized.slots)
        return false;
    memset(resized.slots, 0, size);
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].used)
            *probe(&resized, key_of(&table->slots[i])) = table->slots[i];
    free(table->slots);
    table->slots = resized.slots;
    table->capacity = capacity;
    return true;
}

/* Past three quarters full, searches grow long. */
static bool make_room(struct table *table)
{
    return table->count < table->capacity / 4 * 3 ||
           resize(table, table->capacity > 0 ? 2 * table->capacity : FEWEST_SLOTS);
}

/* A slot for the key and a value of this length, neither of which it holds yet. */
static struct slot draft(struct key key, size_t value_len)
{
    return (struct slot){.used = true,
                         .hash = key.hash,
                         .key_len = (uint32_t)key.name.len,
                         .value_len = (uint32_t)value_len};
}

/* Puts `filled` in place of `old` or, if that is NULL, in a free slot. Frees it on failure. */
static inline int install(struct table *table, struct slot *old, struct slot *filled)
{
    if (old) {
        free_data(old);
        *old = *filled;
    } else if (make_room(table)) {
        *probe(table, key_of(filled)) = *filled;
        table->count++;
    } else {
        free_data(filled);
        return -ENOMEM;
    }
    return 0;
}

struct value table_get(const struct table *table, struct key key)
{
    struct slot *slot = find(table, key);

    return slot ? value_of(slot) : (struct value){0};
}

/* A prefetch never faults, so a stale address does no harm. */
void table_prefetch(const struct table *table, uint32_t hash)
{
    const uintptr_t slot =
        (uintptr_t)table->slots + (hash & (table->capacity - 1)) * sizeof(struct slot);

    for (uintptr_t i = 0; i < LIKELY_PROBES; i++)
        __builtin_prefetch((void *)(slot + i * sizeof(struct slot))); // NOLINT(*-int-to-ptr)
}

int table_set(struct table *table, struct key key, struct bytes value)
{
    struct slot *slot = find(table, key);

    if (slot && slot->value_len == value.len && !slot->shared) {
        memcpy(data_of(slot) + slot->key_len, value.data, value.len);
        return 0;
    }

    struct slot filled = draft(key, value.len);
    if (is_large(&filled) && !(filled.large = malloc(key.name.len + value.len)))
        return -ENOMEM;
    memcpy(mempcpy(data_of(&filled), key.name.data, key.name.len), value.data, value.len);
    return install(table, slot, &filled);
}

int table_share(struct table *table, struct key key, struct value value)
{
    struct slot filled = draft(key, value.len);

    assert(is_large(&filled));
    filled.large = malloc(key.name.len + 1); /* malloc(0) may return NULL */
    if (!filled.large)
        return -ENOMEM;
    memcpy(filled.large, key.name.data, key.name.len);
    filled.shared = true;
    filled.shared_value = value.data;
    filled.buf = lull_buf_ref(value.shared);
    return install(table, find(table, key), &filled);
}

/* A search ends at a free slot, so each key that had to step over the gap moves back into it. */
static void close_gap(struct table *table, size_t gap)
{
    const size_t mask = table->capacity - 1;

    for (size_t i = (gap + 1) & mask; table->slots[i].used; i = (i + 1) & mask) {
        const size_t steps_taken = (i - table->slots[i].hash) & mask;

        if (steps_taken >= ((i - gap) & mask)) {
            table->slots[gap] = table->slots[i];
            gap = i;
        }
    }
    table->slots[gap] = (struct slot){0};
}

bool table_delete(struct table *table, struct key key)
{
    struct slot *slot = find(table, key);

    if (!slot)
        return false;
    free_data(slot);
    close_gap(table, (size_t)(slot - table->slots));
    if (--table->count < table->capacity / 8)
        resize(table, table->capacity / 2); /* if it fails, the table only stays large */
    return true;
}

void table_each(const struct table *table, table_visit_fn *visit, void *arg)
{
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].used) {
            const struct value value = value_of(&table->slots[i]);

            visit(arg, key_of(&table->slots[i]).name, (struct bytes){value.data, value.len});
        }
    }
}

void table_free(struct table *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free_data(&table->slots[i]);
    free(table->slots);
    *table = (struct table){.slots = NULL};
}
