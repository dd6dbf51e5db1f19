/* A model of TCP as Linux has it: bounded buffers, late acknowledgements, FINs, and the resets that
 * answer input to a closed socket or a close with input unread. A local end is a Unix socket, which
 * has no wire and no reset. Errors are negative errnos. */
#ifndef TESTS_SIM_TCP_H
#define TESTS_SIM_TCP_H

#include "sched/base.h"

#include <sys/uio.h>

enum { TCP_BUFFER_MAX = 8192, TCP_MAX_ENDS = 256 };

/* One direction. Each count trails the one before it. */
struct flow {
    uint64_t written, arrived, acknowledged, read;
    bool fin, fin_arrived, fin_acknowledged;
    uint64_t next_ns, corked_until_ns, last_arrival_ns;
    size_t send_room, receive_room;
    unsigned char *bytes;
};

struct end {
    struct end *other;
    struct flow out;
    uint16_t port;
    int family;
    unsigned descriptors;
    bool listening, refusing, closed;
    bool dead;         /* reset, by either side */
    int error;         /* until somebody is told */
    uint64_t reset_ns; /* when the other's reset will get here */
    struct end *queued, *next_queued;
    /* A UDP socket is no more than this, and takes no output until `out.next_ns`. */
    bool datagrams;
    unsigned datagrams_waiting;
    void *tag; /* the simulation's own, on both ends */
};

/* Every buffer has that size, a power of two. 0: each draws its own, up to TCP_BUFFER_MAX. */
void tcp_begin(size_t buffer_size);

/* NULL if there are too many. */
struct end *tcp_new(int family);

/* Connects two new ends. */
void tcp_join(struct end *one, struct end *other);

int tcp_listen(struct end *end, uint16_t port);
/* The handshake is over at once. */
int tcp_connect(struct end *end, uint16_t port);
struct end *tcp_accept(struct end *listener);

/* Both directions have ended, or it was reset. */
bool tcp_hung_up(const struct end *end);
bool tcp_readable(const struct end *end);
bool tcp_writable(const struct end *end);
size_t tcp_unread(const struct end *end);
int tcp_read(struct end *end, void *out, size_t most);
int tcp_write(struct end *end, const struct iovec *pieces, unsigned count, size_t most, bool more);

int tcp_take_error(struct end *end);
/* Ends its output or, for a listener, its listening. */
int tcp_shutdown(struct end *end);
void tcp_close(struct end *end);
void tcp_reset(struct end *end);

/* Moves what is due along the wires. True if anything moved. */
bool tcp_step(void);

#endif
