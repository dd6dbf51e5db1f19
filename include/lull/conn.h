/* Connections: listening, dialling, sending, receiving and closing. */
#ifndef LULL_CONN_H
#define LULL_CONN_H

#include <lull/base.h>

#include <sys/uio.h>

LULL_BEGIN_DECLS

typedef struct lull_listener lull_listener;

/* How a connection ended. The error is one of:
 *   0              an orderly end: delivered equals accepted
 *   -ETIMEDOUT     cut by the shutdown deadline or LULL_CLOSE_TIMEOUT
 *   -ENOBUFS       a send was refused at LULL_SEND_LIMIT
 *   -EMSGSIZE      on_data left more than LULL_INPUT_LIMIT
 *   -ECONNABORTED  lull_abort(); or shutdown discarded input and there was no output at all
 *   -ECANCELED     a dial that was closed, with nothing to send, before it completed
 *   any other      from the kernel, such as -ECONNRESET or -ECONNREFUSED */
typedef struct {
    int error;
    uint64_t accepted;  /* bytes that send calls took */
    uint64_t delivered; /* the peer's TCP has at least this many of them, from the first on */
    uint64_t discarded; /* bytes of input that the handler never consumed */
} lull_outcome;

/* What shutdown does to a connection; docs/shutdown.md helps to choose. */
typedef enum {
    LULL_DRAIN_AUTO,  /* input is cut; it stays writable until the hooks have run */
    LULL_DRAIN_EAGER, /* input is cut; it closes as soon as it owes nothing */
    LULL_DRAIN_MANUAL /* input goes on; the handler closes it, and until then it counts as work */
} lull_drain_mode;

/* Every callback is optional, and runs on the connection's worker. */
typedef struct {
    /* The first callback. A dial that fails gets on_close only. */
    void (*on_open)(lull_conn *conn);
    /* Sees input in place and returns how many bytes it consumed. It is called again with the rest
     * for as long as it consumes any, so it may take one message a call. What it leaves comes back
     * joined with the bytes that follow. Absent: input is discarded. */
    size_t (*on_data)(lull_conn *conn, const void *data, size_t len);
    /* The queue had passed the high mark and has fallen to the low one. */
    void (*on_writable)(lull_conn *conn);
    /* The peer has ended its stream, and all of it was offered to on_data. The connection stays
     * open until lull_close() or lull_close_write(). Absent: it closes once it owes nothing. */
    void (*on_eof)(lull_conn *conn);
    /* Shutdown has reached this connection: say goodbye. Input that had arrived may still follow.
     */
    void (*on_drain)(lull_conn *conn);
    /* Exactly once, and last. */
    void (*on_close)(lull_conn *conn, const lull_outcome *outcome);
    lull_drain_mode drain;
    /* Keep reading above the high mark, as dialled connections do; the handler uses lull_pause().
     */
    bool manual_backpressure;
    /* Each overrides the runtime's setting of the same name, unless it is 0. */
    size_t send_low, send_high, send_limit, input_limit;
} lull_handler;

/* Room for any address as text, with its terminator. */
enum { LULL_ADDRESS_MAX = 128 };

LULL_API int lull_listen_sized(lull_runtime *runtime, const char *address,
                               const lull_handler *handler, size_t size, void *data,
                               lull_listener **out);
LULL_API int lull_connect_sized(lull_worker *worker, const char *address,
                                const lull_handler *handler, size_t size, void *data,
                                lull_conn **out);

/* [any] Listens on "127.0.0.1:7000", "[::1]:7000" or ":7000" (every interface); port 0 picks a free
 * one. Each connection goes to the worker that has fewest. out may be NULL; the listener is valid
 * until lull_runtime_free().
 * -EINVAL: a bad address or handler. -EADDRINUSE, and bind(2)'s other errors. -ESHUTDOWN. */
static inline int lull_listen(lull_runtime *runtime, const char *address,
                              const lull_handler *handler, void *data, lull_listener **out)
{
    return lull_listen_sized(runtime, address, handler, sizeof *handler, data, out);
}

/* [any] The bound address, with its real port. */
LULL_API const char *lull_listener_address(const lull_listener *listener);

/* Dials an address; ":7000" means this host. The connection takes sends at once and queues them.
 * out may be NULL. A dial that fails later reports through on_close.
 * -EINVAL: a bad address or handler. -ESHUTDOWN: dialled connections are being closed. -ENOMEM. */
static inline int lull_connect(lull_worker *worker, const char *address,
                               const lull_handler *handler, void *data, lull_conn **out)
{
    return lull_connect_sized(worker, address, handler, sizeof *handler, data, out);
}

/* Copies the bytes to the connection's queue, all or none. Everything sent during a loop turn
 * leaves together at its end; there is nothing to flush.
 *
 * -EPIPE: the connection takes no more output. -ENOBUFS: the queue, less the largest send since it
 * was last empty, has reached the send limit. After -ENOBUFS or -ENOMEM every later send is refused
 * too, and the connection ends with that error once what it accepted is delivered: a stream never
 * has a hole. */
LULL_API int lull_send(lull_conn *conn, const void *data, size_t len);

/* As lull_send(), for several pieces as one send. */
LULL_API int lull_sendv(lull_conn *conn, const struct iovec *pieces, size_t count);

/* As lull_send(), but takes a reference of its own in place of a copy. */
LULL_API int lull_send_buf(lull_conn *conn, lull_buf *buf);

/* False from when the queue passes the high mark until on_writable, and for good once the
 * connection takes no more output. */
LULL_API bool lull_writable(const lull_conn *conn);

/* Stop and restart input. A pause takes effect before the next on_data; pauses do not nest. */
LULL_API void lull_pause(lull_conn *conn);
LULL_API void lull_resume(lull_conn *conn);

/* Refuses further sends, and half-closes after what was accepted. Input goes on, and the connection
 * closes after the peer's EOF. */
LULL_API void lull_close_write(lull_conn *conn);

/* Ends input, and closes once the holds are released and all output is acknowledged. Sends are
 * accepted only while a hold remains. Closing twice is harmless. */
LULL_API void lull_close(lull_conn *conn);

/* Resets the connection now. What was not yet delivered is reported in the outcome. */
LULL_API void lull_abort(lull_conn *conn);

/* Changes the drain mode, also during shutdown. Input once discarded stays cut. */
LULL_API void lull_conn_set_drain(lull_conn *conn, lull_drain_mode mode);

/* One pointer for the program; at first, the data given to lull_listen() or lull_connect(). */
LULL_API void *lull_conn_data(const lull_conn *conn);
LULL_API void lull_conn_set_data(lull_conn *conn, void *data);

LULL_API lull_worker *lull_conn_worker(const lull_conn *conn);

/* Bytes accepted and not yet handed to the kernel. */
LULL_API size_t lull_conn_queued(const lull_conn *conn);

/* Bytes that the peer's TCP has acknowledged so far: a lower bound. Costs a system call. */
LULL_API uint64_t lull_conn_delivered(const lull_conn *conn);

/* Write the address of either end as text. -ENOTCONN: there is none yet, or any more. */
LULL_API int lull_conn_peer_address(const lull_conn *conn, char out[LULL_ADDRESS_MAX]);
LULL_API int lull_conn_local_address(const lull_conn *conn, char out[LULL_ADDRESS_MAX]);

LULL_END_DECLS

#endif
