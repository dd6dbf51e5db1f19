/* A connection. Each of its state machines has one file that writes it, and all may read it.
 * docs/architecture.md has the layers, the state machines and the table of owners. */
#ifndef NET_CONN_CONN_H
#define NET_CONN_CONN_H

#include "net/conn/set.h"
#include "net/transport/transport.h"
#include "runtime/driver/op.h"
#include "runtime/loop/group.h"

/* A receive or send of this size is bulk: it takes longer than waking a thread does. */
enum { LARGE_TRANSFER = 32 << 10 };

enum role { ROLE_ACCEPTED, ROLE_ADOPTED, ROLE_DIALLED };

struct conn_origin;

/* What a listener, a dial or lull_adopt() does for its connections. All but `release` may be NULL.
 */
struct origin_ops {
    /* While it has no socket: start what is due. It ends in drive_connected() or close_now(). */
    void (*connect)(lull_conn *conn);
    /* Calls that off. True once nothing is under way; until then the connection is touched again.
     */
    bool (*cancel)(lull_conn *conn);
    const char *(*peer_name)(const lull_conn *conn);
    /* on_open is about to run, or the connection has ended without it. */
    void (*opening_over)(lull_worker *worker);
    /* A connection has been freed. */
    void (*release)(struct conn_origin *origin);
};

/* Where connections come from, and how they begin. A listener has one for each worker. */
struct conn_origin {
    struct conn_set *set;
    lull_worker *worker;
    const struct origin_ops *ops;
    transport_new_fn *new_transport;
    enum role role;
    bool local;           /* a Unix socket, where a completed send is delivered */
    lull_handler handler; /* checked, and with the defaults filled in */
};

/* net/socket/read.c. The phase names the operation that the kernel has, if any. */
enum read_phase { READ_IDLE, READ_STREAMING, READ_POLLING, READ_PIECE, READ_ENDED };

struct read_state {
    uint8_t phase : 3;
    uint8_t op : 2;        /* an enum op_state */
    bool readable : 1;     /* the next piece is probably there */
    bool eof_in_doubt : 1; /* the receive is to be renewed when the timer next fires */
};

/* net/socket/write.c. The phase only moves forward. */
enum write_phase {
    WRITE_OPEN,
    WRITE_SEALED,   /* sends are refused, and what is queued goes out */
    WRITE_DROPPING, /* what is queued has been given up, and no FIN will follow */
    WRITE_SHUT      /* the FIN is out */
};

struct write_state {
    uint8_t phase;
};

/* net/socket/close.c. The phase only moves forward. */
enum close_phase {
    CLOSE_NONE,
    CLOSE_REQUESTED,  /* it waits for holds, or for its dial */
    CLOSE_FLUSHING,   /* steps 1 and 2 */
    CLOSE_RESTING,    /* the FIN has just left, and the socket is not read for a moment */
    CLOSE_CONFIRMING, /* step 3 */
    CLOSE_LINGERING,  /* step 4 */
    CLOSE_DONE        /* step 5 */
};

struct close_state {
    uint32_t progress, progress_ms; /* the low bits of write_progress(), and when that last grew */
    int16_t error;                  /* the first stands */
    uint8_t phase;
    bool measuring : 1;   /* `progress` is in use */
    bool ended_whole : 1; /* its socket counts no acknowledgements, and has closed with no error */
    bool cut_off : 1;     /* by the deadline, or by a timeout during shutdown */
    bool at_eof : 1;      /* on_eof asked for it, and so it waits for owned work */
};

/* net/stream/drain.c. Where shutdown's cut of the input stands. */
enum cut {
    CUT_NONE,
    CUT_UNMARKED, /* its place has yet to be measured */
    CUT_GRACE,    /* nothing had arrived; a first message may still come */
    CUT_AHEAD,    /* `before_cut` bytes are still to be consumed */
    CUT_REACHED
};

struct __attribute__((packed)) drain_state {
    uint32_t before_cut;
    uint8_t cut : 3;
    uint8_t mode : 2;    /* a lull_drain_mode */
    bool heard : 1;      /* some input has arrived */
    bool cut_short : 1;  /* the cut has discarded input */
    bool awaiting : 1;   /* it is dialled, and has sent since it last received */
    bool new_client : 1; /* shutdown waits for its first message */
    bool late : 1;       /* it was accepted after the hooks had run */
    bool announced : 1;  /* on_drain has run */
    bool working : 1;    /* it holds a unit of the worker's work count */
};

/* net/stream/answer.c. Of the last input that the handler consumed. */
enum answer { ANSWER_UNASKED, ANSWER_OWED, ANSWER_GIVEN };

struct __attribute__((packed)) answer_state {
    uint32_t end; /* the low bits of `accepted` after the last answer, if `ever_given` */
    uint8_t phase : 2;
    bool ever_given : 1;
    bool downloading : 1; /* the drain found the peer behind with its reading */
};

/* net/stream/input.c. */
struct input_state {
    bool starved : 1; /* on_data has seen all of the input buffer, and wants more */
    bool over : 1;    /* the peer's EOF has been dealt with */
};

/* net/stream/pause.c. Why on_data must not be called. */
enum pause {
    PAUSE_OPENING = 1, /* until on_open */
    PAUSE_PROGRAM = 2,
    PAUSE_JOB = 4,
    PAUSE_BACKPRESSURE = 8,
    PAUSE_MEMORY = 16,
    PAUSE_ENDED = 32 /* input is read and discarded */
};

enum { TIMEOUT_KINDS = LULL_TIMEOUT_WRITE + 1 };

/* net/conn/timeout.c. */
struct timeouts {
    uint64_t span_ns[TIMEOUT_KINDS]; /* 0: none */
    uint64_t since_ns[TIMEOUT_KINDS];
    uint64_t open_by_ns; /* for connecting, then for the handshake; NEVER once open */
    uint64_t progress;   /* write_progress() at the last look */
    bool writing;
};

struct lull_conn {
    struct op read_op;
    struct conn_origin *origin;
    struct transport *transport;
    struct output *output;      /* NULL when nothing is queued */
    struct input_buffer *inbuf; /* NULL when no input waits */
    uint64_t accepted;          /* by send calls, less any that was given up */
    struct slot *slot;          /* NULL until it has an id */
    struct timeouts *timeouts;  /* NULL if it has none */
    struct queue_link dirty_link;
    void *data;
    int fd; /* -1 while it dials, and in on_close */
    uint8_t pauses;
    bool dirty; /* conn_touch() and drive.c: it is queued for reconciling, or in the middle of it */
    bool calm;  /* as `dirty`: nothing has happened to it but data in and out */
    struct write_state write;
    struct read_state read;
    struct input_state input;
    struct drain_state drain;
    uint32_t heard_ms; /* when the wait for the peer's next bytes began, where that matters */
    struct answer_state answer;

    uint8_t list : 3;       /* conn.c: an enum conn_list */
    bool touched : 1;       /* as `dirty`: since its callbacks began to run */
    bool woken : 1;         /* drive.c: its timer has fired */
    bool evicted : 1;       /* conn.c: and has been counted as that */
    bool tracked : 1;       /* the reply tracker's */
    bool congested : 1;     /* send.c: past the high mark, and not yet down to the low one */
    bool owes_writable : 1; /* send.c */
    bool bulk : 1, bulk_lately : 1; /* pace.c: it is read in pieces */
    bool has_turn : 1;              /* throttle.c: to read a large message */
    bool probed : 1;                /* liveness.c: output may be outstanding */

    struct close_state close;
    uint64_t discarded;          /* input.c */
    char *reason;                /* conn.c: NULL, or the text for the outcome */
    struct list link;            /* conn.c */
    struct internal_timer timer; /* the only one: whoever needs it asks again when it has fired */
};

static_assert(sizeof(lull_conn) <= 192, "this is all the memory that an idle connection has");

static inline struct conn_set *conn_set(const lull_conn *conn)
{
    return conn->origin->set;
}

static inline lull_worker *conn_worker(const lull_conn *conn)
{
    return conn->origin->worker;
}

static inline const lull_handler *conn_handler(const lull_conn *conn)
{
    return &conn->origin->handler;
}

static inline struct blocks *conn_blocks(const lull_conn *conn)
{
    return &conn_worker(conn)->blocks;
}

static inline const lull_config *conn_settings(const lull_conn *conn)
{
    return &conn_worker(conn)->runtime->config;
}

static inline const struct kernel *conn_kernel(const lull_conn *conn)
{
    return conn_worker(conn)->runtime->kernel;
}

static inline enum shutdown_command conn_command(const lull_conn *conn)
{
    return conn_set(conn)->order.command;
}

static inline bool conn_is_dialled(const lull_conn *conn)
{
    return conn->origin->role == ROLE_DIALLED;
}

static inline bool conn_is_dialling(const lull_conn *conn)
{
    return conn->fd < 0 && conn->close.phase != CLOSE_DONE;
}

/* It has a socket, and its closing steps have not begun. */
static inline bool conn_is_open(const lull_conn *conn)
{
    return conn->fd >= 0 && conn->close.phase <= CLOSE_REQUESTED;
}

/* True for a listener's client until on_open. It gets no callback if it fails. */
static inline bool conn_is_unseen(const lull_conn *conn)
{
    return conn->pauses & PAUSE_OPENING && conn->origin->role == ROLE_ACCEPTED;
}

static inline bool conn_peer_ended(const lull_conn *conn)
{
    return conn->read.phase == READ_ENDED || conn->transport->peer_said_goodbye;
}

/* Bytes that wait in the socket. */
size_t conn_unread(const lull_conn *conn);

/* Something has been queued to send. */
static inline void conn_touch_output(lull_conn *conn)
{
    struct conn_set *set = conn_set(conn);

    if (conn->dirty)
        return;
    conn->dirty = true;
    queue_push(&set->dirty, &conn->dirty_link);
    worker_defer(set->worker, &set->end_of_turn);
}

/* Anything else has happened. */
static inline void conn_touch(lull_conn *conn)
{
    conn->calm = false;
    conn->touched = true;
    conn_touch_output(conn);
}

/* To the end of that list. */
void conn_move(lull_conn *conn, enum conn_list list);

/* The first in that list, moved to LIST_REST; or NULL. */
lull_conn *conn_take_first(struct conn_set *set, enum conn_list list);

/* The visitor may move the connection that it is given to LIST_REST, and must free none. */
void conn_each(const struct conn_set *set, void (*visit)(lull_conn *, void *), void *arg);

/* Has the connection reconciled at that time, unless its timer is due sooner. */
void conn_wake_at(lull_conn *conn, uint64_t due_ns);

/* The same at a whole millisecond, so that many connections share one wake-up. */
void conn_wake_in(lull_conn *conn, uint32_t delay_ms);

/* True if `span_ns` has passed since `since_ms`. If not, has the connection reconciled then. */
bool conn_has_waited(lull_conn *conn, uint32_t since_ms, uint64_t span_ns);

/* Input has come, or a pause has ended: either way the peer's silence starts afresh. */
static inline void conn_restart_read_timeouts(lull_conn *conn)
{
    if (unlikely(conn->timeouts))
        conn->timeouts->since_ns[LULL_TIMEOUT_IDLE] = conn->timeouts->since_ns[LULL_TIMEOUT_READ] =
            conn_worker(conn)->now();
}

/* Records the outcome's text for the error that is about to be recorded. */
__attribute__((format(printf, 2, 3))) void conn_explain(lull_conn *conn, const char *format, ...);

/* The same for an end at LULL_MEMORY_LIMIT, which is also logged and counted. */
void conn_explain_eviction(lull_conn *conn, const char *why);

#endif
