/* A session is one connection as the simulation sees it: the program's side, the peer's side, and
 * what each has really done, against which lull's claims are checked.
 *
 * The peer sends a pattern in frames. The program sends records, each a header (its source, its
 * length and its place in that source's pattern) and then the pattern. A source is a thread, or the
 * echo of input, so the peer can check each thread's order although they interleave. A broadcast
 * is one record for many sessions, so each notes which it was sent. */
#ifndef TESTS_SIM_SESSION_H
#define TESTS_SIM_SESSION_H

#include "tests/sim/system/tcp.h"
#include "tests/sim/system/tls.h"
#include "tests/sim/world.h"

#include <lull.h>

enum { MAX_SESSIONS = 8, MAX_WORKERS = 3, SERVICE_PORT = 7000, FIRST_PEER_PORT = 9000 };
enum { OUTSIDER = MAX_WORKERS, POOL_THREAD, WAITER, ECHO, BROADCAST, SOURCES };
enum { SERVICES = 2, LONGEST_TALK = 40000, PEER_MARKS = 64, MAX_BROADCASTS = 64, MAX_ASKS = 32 };

/* What both sides must agree on. */
struct dialect {
    bool local, secure;
    bool deaf; /* the handler takes no input */
    lull_framing_kind framing;
    size_t fixed_len;
};

struct service {
    struct dialect dialect;
    uint16_t port;
    char address[LULL_ADDRESS_MAX];
    lull_listener *listener;
};

/* Where one of a peer's TLS records ends, in either stream. */
struct peer_mark {
    uint64_t wire, plain;
};

struct record_header {
    uint16_t source, len;
    uint32_t position;
};

struct peer {
    struct end *listener, *end;
    uint64_t connect_ns, talk_ns, read_ns, quit_ns;
    uint64_t talk_pause_ns, read_pause_ns; /* the longest; NEVER for not at all */
    uint64_t to_send, sent, received;      /* in plaintext */
    uint64_t answered;                     /* what it had received at its last answer */
    bool answers; /* whatever it is sent, however much it had meant to say */
    bool half_closes, resets, stays, garbles, saw_eof, finished;
    unsigned char *unsent;
    size_t unsent_len;

    struct tls_session tls;
    struct peer_mark marks[PEER_MARKS];
    unsigned mark_count;

    struct record_header header;
    size_t record_at;
    uint32_t positions[SOURCES];
    unsigned broadcasts;
};

struct session {
    unsigned index;
    enum { ACCEPTED, DIALLED, ADOPTED } origin;
    const struct service *service; /* that accepts it */
    struct dialect dialect;
    struct peer peer;

    lull_worker *worker;
    lull_conn *conn; /* from the first that the program knows of it until on_close */
    lull_id id;
    size_t message_len;
    bool known, opened, drained, eof, closed;
    bool paused, owed_writable;
    unsigned jobs, jobs_running;
    bool close_asked, write_closed;
    bool was_held_back;     /* by backpressure */
    bool refused_when_held; /* so the connection must end in an error */
    bool send_cancelled;
    bool relayed; /* it asked a dialled one, or was asked so, and a peer here need not answer */
    bool torn;    /* an echo lost its body, so what other threads had sent before cannot be read */
    unsigned early_holds; /* taken in the foreground, before shutdown was asked for */
    unsigned to_stream;
    uint64_t accepted, consumed, arrived_before_request;
    uint32_t positions[SOURCES];
    uint32_t broadcast_positions[MAX_BROADCASTS];
    unsigned broadcasts;
    lull_outcome outcome;

    /* For requests.c. */
    bool uploads;  /* its input is consumed, and never answered on purpose */
    bool answered; /* it was sent something that lull may take for an answer */
    bool ever_held, left_auto;
    bool closed_early;                      /* by the program, and not from on_eof */
    bool own_fault;                         /* the program dropped a reply */
    unsigned replies_owed, replies_relayed; /* the second is a part of the first */
    unsigned upstreams;                     /* a bit for each session that it has asked */
    struct session *asked_by[MAX_ASKS];
    unsigned asks, answers;
};

static inline unsigned char common_byte(uint64_t position)
{
    return (unsigned char)(position * UINT64_C(0x9e3779b1) >> 13);
}

static inline unsigned char pattern_byte(const struct session *session, uint64_t position)
{
    return common_byte(position + session->index * UINT64_C(77));
}

#endif
