/* The table behind ids. A slot is the part of a connection that other threads may touch. Its memory
 * stays until the runtime is freed, and a generation tells its users apart, so no id dangles. */
#ifndef NET_SLOTS_H
#define NET_SLOTS_H

#include "sched/inbox.h"

#include <lull/id.h>

#include <pthread.h>

struct slot {
    pthread_mutex_t lock;
    pthread_cond_t room;
    lull_worker *worker;

    /* Under the lock. The worker, which alone changes `id` and `conn` while the slot is in use, may
     * read those without it. `id` is atomic for a stale id's sake, and orders nothing. */
    _Atomic lull_id id; /* the current user's or, while it is free, the next one's */
    lull_conn *conn;    /* NULL while it is free */
    bool takes_sends, takes_holds;
    bool hold_is_work;
    bool out_of_parcels, over_budget;      /* the cause of `refusal`, if there is one */
    bool noted;                            /* `note` is in the worker's inbox */
    bool owner_waits;                      /* to hear that `owned` has fallen to 0 */
    unsigned releases_due, releases_later; /* when `note` next comes out, and the time after */
    struct inbox_note note;
    struct parcel *open_parcel; /* on its way, and may still be added to */
    size_t send_high, send_limit;

    /* Written under the lock, and read by the worker without it. */
    atomic_size_t inbound_bytes, largest_inbound, parcels;
    atomic_int refusal; /* why another thread's send was refused, for the worker to act on */

    /* Written under the lock, and read by any thread without it. */
    atomic_uint holds;
    atomic_uint owned;    /* posts, jobs and timers that the connection has started */
    atomic_bool upstream; /* it is dialled, and its handler reads input */

    /* For relay.c on any thread; they order nothing. The worker writes them. */
    atomic_uint receives, received_ms;
    atomic_bool asked_another; /* upstream, for some client; any thread may set this one */

    /* Written by the worker without the lock. The store to `queued` releases these. */
    atomic_size_t largest_queued, weight;
    /* Sequentially consistent: either the worker sees a waiter, or the waiter the shorter queue. */
    atomic_size_t queued;
    atomic_uint waiters;

    /* The worker's own. */
    struct conn_job *last_job;
    unsigned jobs;          /* each has one of the holds */
    struct slot *next_free; /* under the table's lock */
};

enum { SLOT_PAGES = 19 };

struct slot_table {
    pthread_mutex_t lock;
    lull_worker *worker;
    struct slot *free;
    struct slot *pages[SLOT_PAGES]; /* each twice the size of the last */
    atomic_uint made;               /* releases a new slot and its page to slot_find() */
};

void slot_table_init(struct slot_table *table, lull_worker *worker);

/* Waits for threads that have a slot locked. */
void slot_table_destroy(struct slot_table *table);

/* [any] A free slot, or NULL if there is no memory. */
struct slot *slot_take(struct slot_table *table);

/* Frees the slot, and makes its id stale. */
void slot_give(struct slot_table *table, struct slot *slot);

/* [any] The slot that the id names or once named; NULL if the runtime has none such. */
struct slot *slot_find(const lull_runtime *runtime, lull_id id);

/* [any] Locks the slot. The runtime is not freed until it is unlocked, so this needs no visit. */
void slot_await_lock(struct slot *slot);

/* The slot is locked. */
static inline bool slot_is_current(const struct slot *slot, lull_id id)
{
    return slot->id == id && slot->conn;
}

/* [any] The slot, locked in that way, if the id is current; otherwise NULL. */
struct slot *slot_lock(const lull_runtime *runtime, lull_id id);

/* [any] The id's connection if it belongs to this thread, and so needs no lock; otherwise NULL. */
lull_conn *slot_own_conn(const lull_runtime *runtime, lull_id id);

#endif
