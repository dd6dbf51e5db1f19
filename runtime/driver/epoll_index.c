#include "runtime/driver/epoll_index.h"

#include "runtime/memory/alloc.h"

enum { FEWEST_BITS = 6 };

static size_t bucket_count(const struct index *index)
{
    return index->buckets ? (size_t)1 << index->bits : 0;
}

static void link_entry(struct index_entry *entry, void *index)
{
    struct index_entry **bucket = index_bucket(index, entry->key);
    entry->next = *bucket;
    *bucket = entry;
}

static bool resize(struct index *index, unsigned bits)
{
    struct index resized = {mem_zalloc(sizeof(void *) << bits), index->count, bits};
    if (!resized.buckets)
        return false;
    index_each(index, link_entry, &resized);
    index_close(index);
    *index = resized;
    return true;
}

bool index_open(struct index *index)
{
    *index = (struct index){0};
    return resize(index, FEWEST_BITS);
}

void index_close(struct index *index)
{
    mem_free(index->buckets);
}

void index_add(struct index *index, struct index_entry *entry)
{
    link_entry(entry, index);
    if (unlikely(++index->count > bucket_count(index)))
        resize(index, index->bits + 1);
}

void index_remove(struct index *index, const struct index_entry *entry)
{
    struct index_entry **link = index_bucket(index, entry->key);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    index->count--;
}

void index_each(struct index *index, void (*visit)(struct index_entry *, void *arg), void *arg)
{
    for (size_t i = 0; i < bucket_count(index); i++) {
        for (struct index_entry *entry = index->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            visit(entry, arg);
        }
    }
}

void index_trim(struct index *index)
{
    unsigned bits = FEWEST_BITS;
    while ((size_t)1 << bits < 2 * index->count)
        bits++;
    if (bits < index->bits)
        resize(index, bits);
}
