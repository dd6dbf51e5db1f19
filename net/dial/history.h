/* The hosts and ports that a worker has lately reached over IPv4 after IPv6 had its chance. A
 * mistake, as when two share a key, only changes the order of the attempts. A zeroed history is
 * empty. */
#ifndef NET_DIAL_HISTORY_H
#define NET_DIAL_HISTORY_H

#include <lull/base.h>

#define HISTORY_NS LULL_SECONDS(10)

enum { HISTORY_ENTRIES = 64 };

struct history {
    struct history_entry {
        uint64_t key, until_ns;
    } entries[HISTORY_ENTRIES];
};

/* FNV-1a. */
static inline uint64_t history_key(const char *name)
{
    uint64_t key = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        key = (key ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return key;
}

static inline void history_note(struct history *history, const char *name, uint64_t now_ns)
{
    const uint64_t key = history_key(name);
    history->entries[key % HISTORY_ENTRIES] = (struct history_entry){key, now_ns + HISTORY_NS};
}

static inline bool history_has(const struct history *history, const char *name, uint64_t now_ns)
{
    const uint64_t key = history_key(name);
    const struct history_entry *entry = &history->entries[key % HISTORY_ENTRIES];
    return entry->key == key && now_ns < entry->until_ns;
}

#endif
