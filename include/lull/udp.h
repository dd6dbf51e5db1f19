/* UDP sockets. docs/udp.md describes batching, errors and shutdown. */
#ifndef LULL_UDP_H
#define LULL_UDP_H

#include <lull/base.h>
#include <lull/conn.h>

LULL_BEGIN_DECLS

typedef struct lull_udp lull_udp; /* valid on its worker until on_close returns */

/* The longest datagram: over IPv4, 20 bytes less. */
enum { LULL_DATAGRAM_MAX = 65527 };

/* Who sent a datagram, or is to get one. A plain value: copy it and keep it as you like. */
typedef struct {
    /* The first LULL_PEER_KEY_SIZE bytes name the peer, and may be hashed and compared. */
    uint8_t host[16]; /* IPv4 as ::ffff:a.b.c.d */
    uint32_t zone;    /* the interface of a link-local host */
    uint16_t port;    /* in host byte order */
    uint16_t zero;
    /* Which of a wildcard socket's addresses it wrote to, so that replies leave from there. */
    uint8_t local_host[16]; /* all zero: the kernel chooses */
    uint32_t local_zone;
} lull_peer;

enum { LULL_PEER_KEY_SIZE = 24 };

/* Valid during on_datagram. */
typedef struct {
    const void *data;
    size_t len;     /* may be 0 */
    bool truncated; /* it was longer than max_size, and the rest is gone */
    lull_peer from;
} lull_datagram;

/* Every callback is optional, and runs on the socket's worker. */
typedef struct {
    /* Absent: input is discarded. */
    void (*on_datagram)(lull_udp *udp, const lull_datagram *datagram);
    /* The kernel refused one datagram, whose bytes count as abandoned. Or, with a NULL `lost`, the
     * network answered an earlier one of a connected socket, as with -ECONNREFUSED; or, with
     * -ENOMEM, input has to wait for memory. The socket goes on. `lost->from` is whom it was for.
     */
    void (*on_error)(lull_udp *udp, int error, const lull_datagram *lost);
    /* A send was refused with -ENOBUFS, and the queue has fallen to half of what it held. */
    void (*on_writable)(lull_udp *udp);
    /* Shutdown has reached this socket. Datagrams that had arrived may still follow. */
    void (*on_drain)(lull_udp *udp);
    /* Exactly once, and last. `delivered` counts what the kernel took. If that is not all, the
     * error says why the last datagram was lost: -ETIMEDOUT for the shutdown deadline or
     * LULL_CLOSE_TIMEOUT, -ECONNABORTED for lull_udp_abort(), or as in on_error. */
    void (*on_close)(lull_udp *udp, const lull_outcome *outcome);

    size_t max_size;   /* longer datagrams arrive truncated; 0: none does */
    size_t send_limit; /* 0: LULL_SEND_LIMIT. Each datagram counts as 64 bytes more than it has. */
    size_t socket_send_buffer, socket_recv_buffer; /* 0: see docs/udp.md */
    bool reuse_port; /* SO_REUSEPORT: bind one socket on each worker to spread a port over them */
    bool broadcast;  /* SO_BROADCAST */
    /* A bound socket that asks rather than serves. Shutdown treats it as a connected one. */
    bool client;
} lull_udp_handler;

LULL_API int lull_udp_bind_sized(lull_worker *worker, const char *address,
                                 const lull_udp_handler *handler, size_t size, void *data,
                                 lull_udp **out);
LULL_API int lull_udp_connect_sized(lull_worker *worker, const char *address,
                                    const lull_udp_handler *handler, size_t size, void *data,
                                    lull_udp **out);

/* Opens a socket that hears from anyone, on an address as lull_listen() takes it, but for a Unix
 * one. A name stands for its first address, and is refused on a worker. out may be NULL.
 * -EINVAL: a bad address or handler. -EADDRINUSE, and bind(2)'s other errors. -ESHUTDOWN.
 * -ENOMEM. */
static inline int lull_udp_bind(lull_worker *worker, const char *address,
                                const lull_udp_handler *handler, void *data, lull_udp **out)
{
    return lull_udp_bind_sized(worker, address, handler, sizeof *handler, data, out);
}

/* Opens a socket that talks to one IP address and port. Errors as lull_udp_bind(), and
 * connect(2)'s. */
static inline int lull_udp_connect(lull_worker *worker, const char *address,
                                   const lull_udp_handler *handler, void *data, lull_udp **out)
{
    return lull_udp_connect_sized(worker, address, handler, sizeof *handler, data, out);
}

/* Copies one datagram to the socket's queue. All that is sent during a loop turn leaves together
 * at its end, in order. `to` is NULL for a connected socket's peer.
 *
 * A refusal concerns this datagram only. -EMSGSIZE: too long for UDP. -ENOBUFS: the queue has
 * reached the send limit, or UDP's share of the memory limit; on_writable follows. -EDESTADDRREQ:
 * `to` is NULL and the socket is not connected. -EAFNOSUPPORT: an IPv6 peer on an IPv4 socket.
 * -EPIPE: it is closing. -ENOMEM. */
LULL_API int lull_udp_send(lull_udp *udp, const lull_peer *to, const void *data, size_t len);

/* Stop and restart input. A pause takes effect before the next on_datagram. Meanwhile the kernel
 * keeps what fits its buffer, and drops the rest. Pauses do not nest. */
LULL_API void lull_udp_pause(lull_udp *udp);
LULL_API void lull_udp_resume(lull_udp *udp);

/* Ends input, refuses further sends, and closes once the queue has left. Twice is harmless. */
LULL_API void lull_udp_close(lull_udp *udp);

/* As lull_udp_close(), but abandons the queue. */
LULL_API void lull_udp_abort(lull_udp *udp);

/* One pointer for the program; at first, the data that the socket was opened with. */
LULL_API void *lull_udp_data(const lull_udp *udp);
LULL_API void lull_udp_set_data(lull_udp *udp, void *data);

LULL_API lull_worker *lull_udp_worker(const lull_udp *udp);

/* The socket's own address, with its real port. */
LULL_API const char *lull_udp_address(const lull_udp *udp);

/* Bytes accepted and not yet handed to the kernel. */
LULL_API size_t lull_udp_queued(const lull_udp *udp);

/* [any] Reads "192.0.2.1:53" or "[2001:db8::1]:53". -EINVAL, with a sentence in lull_error(). */
LULL_API int lull_peer_parse(lull_peer *out, const char *text);

/* [any] Writes what lull_peer_parse() reads, and returns `out`. */
LULL_API const char *lull_peer_format(const lull_peer *peer, char out[LULL_ADDRESS_MAX]);

LULL_END_DECLS

#endif
