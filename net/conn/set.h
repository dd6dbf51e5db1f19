/* One worker's connections, and what they share. */
#ifndef NET_CONN_SET_H
#define NET_CONN_SET_H

#include "net/dial/history.h"
#include "net/memory/budget.h"
#include "net/queue/bulletin.h"
#include "net/remote/slots.h"
#include "runtime/loop/worker.h"

/* Every connection is in exactly one of these lists. */
enum conn_list {
    LIST_REST,     /* it waits for nothing of the worker's */
    LIST_READABLE, /* for its share of a turn, to read a piece */
    LIST_STARVED,  /* for a receive buffer */
    LIST_STOPPED,  /* for PRESSURE_FULL to end */
    LIST_IN_LINE,  /* for its turn to read a large message, near the memory limit */
    LISTS
};

/* How the socket layer reports to the layers above it. */
struct socket_events {
    void (*received)(lull_conn *conn, struct recv_buffer *buffer);
    void (*received_eof)(lull_conn *conn);
    void (*sent)(lull_conn *conn, size_t len);
    void (*failed)(lull_conn *conn, int error);
};

/* Follows replies that the program has taken no hold for. The last five are called only for a
 * connection that it has marked `tracked`. */
struct reply_tracker {
    /* A dialled connection has begun, or has accepted a send. True if its next send must be
     * reported too. */
    bool (*on_request)(lull_conn *upstream);
    /* [any] The same for another thread's connection, just before it happens. */
    void (*on_remote_request)(const struct slot *upstream, lull_id id);
    void (*on_input)(lull_conn *upstream); /* of any dialled connection that has an id */

    void (*on_reply)(lull_conn *client);
    void (*on_callback_end)(lull_conn *conn);
    /* True if lull must not close it yet or, in CLOSE_DONE, free it. If so, it is reconciled again.
     */
    bool (*expects_more)(lull_conn *conn);
    /* lull is about to close it. This may make that a reset. */
    void (*conclude)(lull_conn *conn);
    void (*on_closed)(lull_conn *conn);
};

/* net/memory/throttle.c's. */
struct throttle {
    enum pressure pressure;
    bool refused;   /* the latest allocation that was reviewed */
    bool turn_free; /* the next reader of a large message need not wait */
    struct memory_budget *budget;
    size_t turns_per_round;
    uint64_t round_began_ns, read_ns;    /* when one that has its turn last read */
    uint64_t stopped_ns, moved_ns, sent; /* since when input is stopped, and output last left */
    struct internal_timer tick;
    struct budget_share share;
};

/* net/conn/pace.c's: what it remembers of connections that send little. */
struct light_input {
    uint64_t last_ns;
    unsigned turns_left; /* for which that is remembered, however long they take */
    unsigned count;      /* since bulk readers last had their share */
};

struct conn_set {
    lull_worker *worker;
    const struct socket_events *events;
    const struct reply_tracker *tracker;
    struct queue dirty; /* connections to reconcile at the end of the turn */
    struct deferred end_of_turn;
    struct order order; /* shutdown's latest */

    /* About the callback that is running, if any. */
    lull_conn *current;         /* never set for on_close */
    struct recv_buffer *buffer; /* the receive buffer that it is looking at */
    size_t scanned;             /* see input_scanned() */

    size_t last_send; /* bytes: a guess at the size of the next reply */
    struct bulletin bulletin;
    struct light_input light;
    struct throttle throttle;
    struct queue releases; /* shared buffers whose release, the program's code, is due */

    struct list lists[LISTS];
    size_t count;
    size_t serving; /* clients whose closing steps have not begun */
    uint32_t drain_began_ms;
    bool counts_no_acks; /* the kernel has refused SIOCOUTQ */
    bool internal;       /* the boss's: it serves on through the drain, until it is told to abort */
    struct resource resource;

    /* These belong to the files that are named. */
    struct resolver *resolver; /* net/dns; NULL until a name is looked up */
    struct history history;    /* net/dial/happy_eyeballs.c */
    struct list waiting_dials; /* net/dial/dial.c: for a descriptor, oldest first */
    struct internal_timer dial_retry;
    struct list files; /* net/queue/open_file.c */

    /* Any thread. */
    _Alignas(CACHE_LINE) atomic_size_t load; /* clients; relaxed: it publishes nothing */
    atomic_bool refuses_dials; /* relaxed: a dial that slips past it is still closed in order */
    struct slot_table slots;
};

static inline struct conn_set *set_of_worker(const lull_worker *worker)
{
    return worker->net;
}

/* Milliseconds that wrap, so compare only differences. */
static inline uint32_t set_now_ms(const struct conn_set *set)
{
    return (uint32_t)(set->worker->now() / LULL_MS(1));
}

/* The same as of the turn's start, which saves a reading of the clock. */
static inline uint32_t set_turn_ms(const struct conn_set *set)
{
    return (uint32_t)(set->worker->io_began_ns / LULL_MS(1));
}

#endif
