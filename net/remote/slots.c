#include "net/remote/slots.h"

#include "net/conn/set.h"
#include "runtime/config/settings.h"
#include "runtime/loop/group.h"

/* An id is a generation, never 0, then the worker's index, then the slot's. */
enum { INDEX_BITS = 24, WORKER_BITS = 10, FIRST_PAGE_BITS = 6 };
#define GENERATION (UINT64_C(1) << (INDEX_BITS + WORKER_BITS))

static_assert(SETTINGS_MAX_WORKERS <= 1 << WORKER_BITS, "every worker fits an id");
static_assert(FIRST_PAGE_BITS + SLOT_PAGES > INDEX_BITS, "every index has a page");

static unsigned page_of(unsigned index)
{
    return (unsigned)(31 - __builtin_clz(index + (1U << FIRST_PAGE_BITS))) - FIRST_PAGE_BITS;
}

static size_t page_len(unsigned page)
{
    return (size_t)1 << (page + FIRST_PAGE_BITS);
}

static struct slot *slot_at(const struct slot_table *table, unsigned index)
{
    const unsigned page = page_of(index);
    return &table->pages[page][index + page_len(0) - page_len(page)];
}

void slot_table_init(struct slot_table *table, lull_worker *worker)
{
    *table = (struct slot_table){.lock = PTHREAD_MUTEX_INITIALIZER, .worker = worker};
}

void slot_table_destroy(struct slot_table *table)
{
    for (unsigned i = 0; i < atomic_load(&table->made); i++) {
        pthread_mutex_lock(&slot_at(table, i)->lock);
        pthread_mutex_unlock(&slot_at(table, i)->lock);
        pthread_mutex_destroy(&slot_at(table, i)->lock);
        pthread_cond_destroy(&slot_at(table, i)->room);
    }
    for (unsigned page = 0; page < SLOT_PAGES; page++)
        mem_free(table->pages[page]);
    pthread_mutex_destroy(&table->lock);
}

static struct slot *make_slot(struct slot_table *table)
{
    const unsigned index = atomic_load_explicit(&table->made, memory_order_relaxed);
    if (index >> INDEX_BITS)
        return NULL;
    const unsigned page = page_of(index);
    if (!table->pages[page])
        table->pages[page] = mem_alloc(page_len(page) * sizeof(struct slot));
    if (!table->pages[page])
        return NULL;
    struct slot *slot = slot_at(table, index);
    *slot = (struct slot){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .room = PTHREAD_COND_INITIALIZER,
                          .worker = table->worker,
                          .id = GENERATION | (uint64_t)table->worker->index << INDEX_BITS | index};
    atomic_store_explicit(&table->made, index + 1, memory_order_release);
    return slot;
}

struct slot *slot_take(struct slot_table *table)
{
    pthread_mutex_lock(&table->lock);
    struct slot *slot = table->free;
    if (slot)
        table->free = slot->next_free;
    else
        slot = make_slot(table);
    pthread_mutex_unlock(&table->lock);
    return slot;
}

void slot_give(struct slot_table *table, struct slot *slot)
{
    pthread_mutex_lock(&slot->lock);
    slot->conn = NULL;
    slot->id += GENERATION;
    const bool worn_out = slot->id < GENERATION;
    pthread_mutex_unlock(&slot->lock);
    if (worn_out)
        return;
    pthread_mutex_lock(&table->lock);
    slot->next_free = table->free;
    table->free = slot;
    pthread_mutex_unlock(&table->lock);
}

struct slot *slot_find(const lull_runtime *runtime, lull_id id)
{
    const unsigned index = (unsigned)(id % (1U << INDEX_BITS));
    const unsigned worker = (unsigned)(id % GENERATION >> INDEX_BITS);
    if (id < GENERATION || worker >= runtime->config.workers)
        return NULL;
    const struct conn_set *set = runtime->members[worker].net;
    return index < atomic_load_explicit(&set->slots.made, memory_order_acquire)
               ? slot_at(&set->slots, index)
               : NULL;
}

void slot_await_lock(struct slot *slot)
{
    if (likely(pthread_mutex_trylock(&slot->lock) == 0))
        return;
    VISIT(slot->worker->runtime); /* or slot_table_destroy() might get the lock first */
    pthread_mutex_lock(&slot->lock);
}

struct slot *slot_lock(const lull_runtime *runtime, lull_id id)
{
    struct slot *slot = slot_find(runtime, id);
    if (!slot)
        return NULL;
    slot_await_lock(slot);
    if (slot_is_current(slot, id))
        return slot;
    pthread_mutex_unlock(&slot->lock);
    return NULL;
}

lull_conn *slot_own_conn(const lull_runtime *runtime, lull_id id)
{
    const struct slot *slot = here.runtime == runtime ? slot_find(runtime, id) : NULL;
    return slot && slot->worker == here.worker && slot->id == id ? slot->conn : NULL;
}
