/* A connection's state, shared by the files that make it up:
 *
 *   input.c   on_data, leftovers, pauses        drain.c    what shutdown's verbs mean for it
 *   send.c    accepting and refusing sends      close.c    the five steps, and freeing
 *   output.c  sending, and the byte counts      ids.c      what other threads may touch
 *   secure.c  TLS                               timeout.c  timeouts
 *   dial.c    connecting                        receive.c  reading the socket
 * relay.c   which upstreams a client waits for     answer.c   whether input has been answered
 *
 * Calls and completions only record facts here, and touch the connection. At the end of the turn,
 * conn_reconcile() runs the callbacks that are due and arms what is wanted in the kernel. */
#ifndef NET_CONN_H
#define NET_CONN_H

#include "net/extras.h"
#include "net/set.h"
#include "net/terms.h"
#include "runtime/group.h"

/* A receive or send of this size is bulk: it takes longer than waking a thread does. */
enum { LARGE_TRANSFER = 32 << 10 };

/* It only ever moves forward. */
enum life {
    LIFE_UNDIALLED,
    LIFE_DIALLING,
    LIFE_OPEN,
    LIFE_SENDING,    /* closing, step 1 */
    LIFE_CONFIRMING, /* step 3 */
    LIFE_LINGERING,  /* step 4 */
    LIFE_REAPING     /* step 5 */
};

enum intake {
    INTAKE_OPEN,
    INTAKE_UNMARKED, /* to be cut, at a place that has yet to be measured */
    INTAKE_GRACE,    /* nothing had arrived by the cut; a first message may still come */
    INTAKE_CUTTING,  /* `before_cut` bytes are still to be consumed */
    INTAKE_CUT,      /* shutdown has ended it */
    INTAKE_CLOSED    /* closing has ended it */
};

enum outlet { OUTLET_OPEN, OUTLET_SEALED /* no more sends */, OUTLET_SHUT /* the FIN is out */ };

/* Of the last input that the handler consumed. */
enum answer { ANSWER_UNASKED, ANSWER_OWED, ANSWER_GIVEN };

/* What the kernel is doing with the connection's own operation. */
enum armed { ARMED_NOT, ARMED_STREAM, ARMED_WATCH, ARMED_CANCELLING };

/* Why on_data must not be called. */
enum stall {
    STALL_PAUSED = 1,
    STALL_JOB = 2,
    STALL_CONGESTED = 4,
    STALL_ENDED = 8,
    STALL_HANDSHAKE = 16, /* until on_open */
    STALL_MEMORY = 32     /* near LULL_MEMORY_LIMIT */
};

/* This is all the memory that an idle connection has. Times are conn_set_now_ms()'s. */
struct lull_conn {
    struct op op;
    struct terms *terms;
    struct output *output; /* NULL when nothing is queued */
    struct stash *stash;   /* NULL when no input waits */
    void *data;
    uint64_t accepted;
    int fd;
    uint8_t life, intake, outlet, armed;
    uint8_t stalls, drain, answer;
    bool dirty;        /* it is queued for reconciling, or in the middle of it */
    bool plain;        /* nothing has happened to it but data in and out */
    bool touched;      /* since its callbacks began to run */
    bool heard : 1;    /* some input has arrived */
    bool starved : 1;  /* on_data has seen all of the stash and wants more */
    bool flooding : 1; /* it is read one piece a turn */
    bool flooded_lately : 1;
    bool readable : 1;      /* its next piece is probably there */
    bool eof_in_doubt : 1;  /* its receive is to be renewed at the next look */
    bool resting : 1;       /* its FIN has just left, and it is not read until the first look */
    bool peer_ended : 1;    /* the kernel has reported EOF */
    bool input_over : 1;    /* and the handler has been told, if it is to be */
    bool cut_short : 1;     /* shutdown has discarded input */
    bool congested : 1;     /* past the high mark, and not yet down to the low one */
    bool awaiting : 1;      /* dialled, and it has sent since it last received */
    bool new_client : 1;    /* shutdown is waiting for its first message */
    bool late : 1;          /* it was accepted after the hooks had run */
    bool tied : 1;          /* it has been one side of a relay */
    bool answered_once : 1; /* so `answer_end` is in use */
    bool downloading : 1;   /* the drain found it behind with its reading */
    bool closed_at_eof : 1; /* by on_eof, and so it waits for its owned work */
    bool evicted : 1;       /* and counted as that */
    bool has_turn : 1;      /* to read a large message near the memory limit */
    bool unmeasured : 1;    /* the kernel will not say what is acknowledged */
    bool ended_whole : 1;   /* unmeasured, and its socket has closed with no error */
    bool owes_open : 1, owes_drain : 1, owes_writable : 1;
    bool sent_directly : 1; /* in this turn */
    bool close_wanted : 1;
    bool cut_off : 1;   /* by the deadline, or by a timeout during shutdown */
    bool working : 1;   /* it holds a unit of work */
    bool watched : 1;   /* it is in the set's watched list, until `look_ms` */
    bool measuring : 1; /* `acknowledged` and `progress_ms` are in use */

    struct queue_link queued;
    struct list link;
    struct extras *extras;
    struct liveness *liveness; /* NULL unless the peer's death would go unnoticed */
    uint64_t discarded;
    uint32_t before_cut;
    uint32_t waiting_since_ms; /* for the rest of a message, a first message, or a reply */
    uint32_t look_ms;
    uint32_t answer_end;                /* the low bits of `accepted` after the last answer */
    uint32_t acknowledged, progress_ms; /* the count's low bits, and when it last grew */
    int error;
};

static_assert(sizeof(lull_conn) <= 160, "the next size class would add to every connection");

static inline lull_worker *conn_worker(const lull_conn *conn)
{
    return conn->terms->worker;
}

static inline const lull_handler *conn_handler(const lull_conn *conn)
{
    return &conn->terms->handler;
}

static inline const lull_config *conn_config(const lull_conn *conn)
{
    return &conn_worker(conn)->runtime->config;
}

static inline const struct kernel *conn_kernel(const lull_conn *conn)
{
    return conn_worker(conn)->runtime->kernel;
}

static inline struct slot *conn_slot(const lull_conn *conn)
{
    return unlikely(conn->extras) ? conn->extras->slot : NULL;
}

static inline struct secure *conn_secure(const lull_conn *conn)
{
    return unlikely(conn->extras) ? conn->extras->secure : NULL;
}

/* Made if need be. NULL if there is no memory. */
struct extras *conn_extras(lull_conn *conn);

/* Something has been queued to send. */
static inline void conn_touch_output(lull_conn *conn)
{
    if (conn->dirty)
        return;
    conn->dirty = true;
    conn_set_enqueue(conn->terms->set, &conn->terms->set->dirty, &conn->queued);
}

/* Anything else has happened. */
static inline void conn_touch(lull_conn *conn)
{
    conn->plain = false;
    conn->touched = true;
    conn_touch_output(conn);
}

/* [any] `fd` is an accepted socket, or -1 to dial. NULL if there is no memory. */
lull_conn *conn_new(struct terms *terms, int fd, void *data);

/* For one that was never adopted, and for the closing code. */
void conn_free(lull_conn *conn);

/* Puts a new connection to work, on its worker. */
void conn_adopt(lull_conn *conn);

/* A dial has succeeded, and the connection owns the socket from now on. `host` is what was dialled,
 * for TLS to check. */
void conn_connected(lull_conn *conn, int fd, const char *host);

/* The socket is connected, and any handshake complete. */
void conn_opened(lull_conn *conn);

/* Records the sentence for the outcome of the error that is about to be recorded. */
__attribute__((format(printf, 2, 3))) void conn_explain(lull_conn *conn, const char *format, ...);

void conn_reconcile(lull_conn *conn);

/* Cancels the connection's own operation, if the kernel has it. */
void conn_disarm(lull_conn *conn);

#endif
