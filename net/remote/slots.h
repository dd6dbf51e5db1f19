/* The table behind ids. A slot is the part of a connection that other threads may touch. Its memory
 * stays until the runtime is freed, and a generation tells its users apart, so no id dangles. */
#ifndef NET_REMOTE_SLOTS_H
#define NET_REMOTE_SLOTS_H

#include "sched/inbox.h"
#include "sched/list.h"

#include <lull/id.h>

#include <pthread.h>

/* The reply tracker's. Any thread may read the atomics, which order nothing. */
struct tracking {
    struct list pairings;              /* once the connection is `tracked` */
    uint32_t moved_ms;                 /* when a client's request or reply last passed */
    bool in_doubt;                     /* a reply to this client may never be whole */
    atomic_uint receives, received_ms; /* of an upstream */
    atomic_bool asked_another;         /* so that its own end proves nothing */
};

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
    bool too_many_sends, over_budget;      /* the cause of `refusal`, if there is one */
    bool notified;                         /* `message` is in the worker's inbox */
    bool owner_waits;                      /* to hear that `owned` has fallen to 0 */
    unsigned releases_due, releases_later; /* when `message` next comes out, and the time after */
    struct inbox_node message;
    struct remote_send *open_send; /* on its way, and may still be added to */
    size_t send_high, send_limit;

    /* Written under the lock, and read by the worker without it. */
    atomic_size_t inbound_bytes, largest_inbound, in_transit;
    atomic_int refusal; /* why another thread's send was refused, for the worker to act on */

    /* Written under the lock, and read by any thread without it. */
    atomic_uint holds;
    atomic_uint owned;    /* posts, jobs and timers that the connection has started */
    atomic_bool upstream; /* it is dialled, and its handler reads input */

    /* Written by the worker without the lock. The store to `queued` releases these. */
    atomic_size_t largest_queued, weight;
    /* Sequentially consistent: either the worker sees a waiter, or the waiter the shorter queue. */
    atomic_size_t queued;
    atomic_uint waiters;

    /* The worker's own. */
    struct conn_job *last_job;
    unsigned jobs;     /* each has one of the holds */
    bool holds_lapsed; /* it failed while it was held */
    uint64_t dropped;  /* accepted on other threads, and never queued */
    struct tracking tracking;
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

/* [any] The worker's index in an id, and the slot that the id names or once named in that worker's
 * table; NULL if there is none such. */
unsigned slot_worker_of(lull_id id);
struct slot *slot_find_in(const struct slot_table *table, lull_id id);

#endif
