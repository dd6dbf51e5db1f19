#include "net/remote/slots.h"

#include "runtime/config/settings.h"
#include "runtime/loop/worker.h"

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

unsigned slot_worker_of(lull_id id)
{
    return (unsigned)(id % GENERATION >> INDEX_BITS);
}

struct slot *slot_find_in(const struct slot_table *table, lull_id id)
{
    const unsigned index = (unsigned)(id % (1U << INDEX_BITS));

    return id >= GENERATION && index < atomic_load_explicit(&table->made, memory_order_acquire)
               ? slot_at(table, index)
               : NULL;
}
