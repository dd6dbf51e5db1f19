/* One worker's connections: who is to be reconciled now, and who at a later time. The set is what
 * registers with the worker, so that no connection pays for a registration or a timer. */
#ifndef NET_CONN_SET_H
#define NET_CONN_SET_H

#include "net/dial/history.h"
#include "net/memory/budget.h"
#include "net/remote/slots.h"
#include "net/stream/bulletin.h"
#include "runtime/loop/worker.h"

/* throttle.c's. */
struct throttle {
    enum pressure pressure;
    bool refused;   /* the latest allocation that was reviewed */
    bool turn_free; /* the next reader of a large message need not wait */

    struct memory_budget *budget;
    struct list stopped; /* wait for PRESSURE_FULL to end */
    struct list readers; /* wait for a turn to read a large message */
    size_t turns_per_round;
    uint64_t round_began_ns, read_ns;    /* when one that has its turn last read */
    uint64_t stopped_ns, moved_ns, sent; /* since when input is stopped, and output last left */
    struct internal_timer tick;
    struct budget_share share;
};

struct conn_set {
    lull_worker *worker;
    struct queue dirty;
    struct queue hungry; /* dirty too, and waiting for a receive buffer */
    struct queue floods; /* dirty too, and waiting for their share of a turn */
    struct bulletin bulletin;
    struct deferred deferred;
    struct order order;
    uint32_t drain_began_ms;
    uint64_t light_input_ns; /* when a connection that is not flooding last had input */
    unsigned light_passes;   /* for which that is remembered, however long they take */
    unsigned light_inputs;   /* since the floods last had their turn */
    bool floods_waited;
    struct recv_buffer *buffer; /* the receive buffer that a handler is looking at, if any */
    lull_conn *speaker;         /* whose callback is running, if any; never for on_close */

    size_t last_send; /* bytes: a guess at the size of the next reply */
    size_t scanned;   /* see input_scanned() */
    struct throttle throttle;
    struct queue releases; /* of shared buffers, whose release is the program's code */
    struct deferred release_chore;

    struct list unwatched, watched;
    struct internal_timer sweep;
    uint64_t sweep_not_before_ns;
    size_t count;
    size_t serving; /* accepted, and not yet closing */
    struct resource resource;
    struct resolver *resolver; /* NULL until a name is looked up */
    struct history history;
    struct list files;         /* net/stream/queued_file.c's */
    struct list waiting_dials; /* for a descriptor, oldest first; net/dial/dial.c's */
    struct internal_timer dial_retry;
    bool internal; /* the boss's: it serves on through the drain, until it is told to abort */

    /* Any thread. */
    _Alignas(CACHE_LINE) atomic_size_t load; /* accepted ones; relaxed: it publishes nothing */
    atomic_bool refuses_dials; /* relaxed: a dial that slips past it is still closed in order */
    struct slot_table slots;
};

void conn_set_init(struct conn_set *set, lull_worker *worker);
void conn_set_destroy(struct conn_set *set);

void conn_set_add(struct conn_set *set, lull_conn *conn);
void conn_set_remove(struct conn_set *set, lull_conn *conn);

/* The visitor must not have a connection watched, or free one. */
void conn_set_each(const struct conn_set *set, void (*visit)(lull_conn *, void *), void *arg);

static inline void conn_set_enqueue(struct conn_set *set, struct queue *queue,
                                    struct queue_link *link)
{
    queue_push(queue, link);
    worker_defer(set->worker, &set->deferred);
}

enum { LIGHT_INPUT_PASSES = 64 };

static inline void conn_set_note_light_input(struct conn_set *set)
{
    set->light_input_ns = set->worker->io_began_ns;
    set->light_passes = LIGHT_INPUT_PASSES;
    set->light_inputs++;
}

static inline bool conn_set_has_light_input(const struct conn_set *set)
{
    return set->light_passes || set->worker->io_began_ns - set->light_input_ns <= LULL_MS(5);
}

/* Milliseconds that wrap, so compare only differences. */
uint32_t conn_set_now_ms(const struct conn_set *set);

/* Has the connection reconciled after `delay_ms`, unless it is due sooner already. */
void conn_set_look_in(struct conn_set *set, lull_conn *conn, uint32_t delay_ms);

/* True, once, when that time has come. */
bool conn_set_look_due(struct conn_set *set, lull_conn *conn);

/* True if `span_ns` has passed since `since_ms`. If not, has the connection reconciled then. */
bool conn_set_waited(struct conn_set *set, lull_conn *conn, uint32_t since_ms, uint64_t span_ns);

#endif
