/* Connections: dialling, sending, receiving and closing. */
#ifndef LULL_CONN_H
#define LULL_CONN_H

#include <lull/base.h>
#include <lull/framing.h>

#include <sys/uio.h>

LULL_BEGIN_DECLS

typedef struct lull_tls lull_tls;

/* How a connection ended. The error is one of:
 *   0              an orderly end: delivered equals accepted
 *   -ETIMEDOUT     cut by the deadline, LULL_CLOSE_TIMEOUT or a handler's timeout; or a dead peer
 *   -ENOBUFS       a send was refused at LULL_SEND_LIMIT
 *   -EMSGSIZE      on_data left more than LULL_INPUT_LIMIT, or a message was too long
 *   -EPROTO        a bad or truncated frame or TLS stream, or a failed TLS handshake
 *   -ENOMEM        it held most, or needed more, past LULL_MEMORY_LIMIT; or memory ran out
 *   -ENODATA       a file ended before the range that was being sent
 *   -ECONNABORTED  lull_abort() or lull_close_reset(); or lull could not know that the stream was
 *                  whole, after a cut upload or a relayed reply
 *   -ECANCELED     a dial that was closed, with nothing to send, before it completed
 *   any other      from the kernel, such as -ECONNRESET or -ECONNREFUSED */
typedef struct {
    int error;
    uint64_t accepted;  /* bytes that send calls took */
    uint64_t delivered; /* the peer's TCP has at least this many of them, from the first on */
    uint64_t discarded; /* bytes of input that the handler never consumed */
    const char *reason; /* the error as a sentence, valid during on_close; "" if there is none */
} lull_outcome;

typedef enum { LULL_TIMEOUT_IDLE, LULL_TIMEOUT_READ, LULL_TIMEOUT_WRITE } lull_timeout;

/* What shutdown does to a connection; docs/shutdown.md helps to choose. */
typedef enum {
    LULL_DRAIN_AUTO,  /* input is cut; it stays writable until the hooks have run */
    LULL_DRAIN_EAGER, /* input is cut; it closes as soon as it owes nothing */
    LULL_DRAIN_MANUAL /* input goes on; the handler closes it, and until then it counts as work */
} lull_drain_mode;

/* Every callback is optional, and runs on the connection's worker. */
typedef struct {
    /* The first callback; with TLS, after the handshake. A dial or an adopted socket that fails
     * gets on_close only, and a listener's client that fails its handshake gets no callback. */
    void (*on_open)(lull_conn *conn);
    /* Sees input in place and returns how many bytes it consumed. It is called again with the rest
     * for as long as it consumes any, so it may take one message a call. What it leaves comes back
     * joined with the bytes that follow, or after lull_resume() if it paused. Absent: input is
     * discarded. */
    size_t (*on_data)(lull_conn *conn, const void *data, size_t len);
    /* In place of on_data, with `framing`: one whole message, in place where it can be. */
    void (*on_message)(lull_conn *conn, const void *message, size_t len);
    /* One of the three timeouts below has run out, and starts again. Absent: the connection ends
     * with -ETIMEDOUT. */
    void (*on_timeout)(lull_conn *conn, lull_timeout which);
    /* The queue had passed the high mark and has fallen to the low one. */
    void (*on_writable)(lull_conn *conn);
    /* The peer has ended its stream, and all of it was offered to on_data. The connection stays
     * open until lull_close() or lull_close_write(). Absent: it closes once it owes nothing. What
     * on_data left is counted as discarded; a partial frame gives -EPROTO instead. */
    void (*on_eof)(lull_conn *conn);
    /* Shutdown has reached it: say goodbye. Input that had arrived may still follow. */
    void (*on_drain)(lull_conn *conn);
    /* Exactly once, and last. */
    void (*on_close)(lull_conn *conn, const lull_outcome *outcome);
    lull_drain_mode drain;
    /* Keep reading above the high mark, as dialled connections do; the handler uses lull_pause().
     */
    bool manual_backpressure;
    /* Each overrides the runtime's setting of the same name, unless it is 0. */
    size_t send_low, send_high, send_limit, input_limit;
    lull_framing framing;

    lull_tls *tls;        /* see lull/tls.h */
    const char *tls_name; /* what a dial expects in the certificate; NULL: the address's host */

    /* 0: none. Time for which input is paused or held back is not the peer's silence. */
    uint64_t idle_timeout_ns;  /* nothing comes or goes, and no hold is taken */
    uint64_t read_timeout_ns;  /* nothing comes */
    uint64_t write_timeout_ns; /* output is outstanding, and the peer acknowledges none of it */
    /* 0: 30 s each. UINT64_MAX: none. */
    uint64_t connect_timeout_ns; /* with the name's lookup */
    uint64_t handshake_timeout_ns;

    /* Socket options. */
    bool nagle;            /* leave TCP_NODELAY off */
    bool reuse_port;       /* SO_REUSEPORT, for a listener */
    unsigned unix_mode;    /* permissions of a listener's path, such as 0660; 0: by the umask */
    uint64_t keepalive_ns; /* 0: LULL_KEEPALIVE. UINT64_MAX: none */
    size_t socket_send_buffer, socket_recv_buffer; /* 0: the kernel sizes them */
} lull_handler;

/* Room for any address as text, with its terminator. */
enum { LULL_ADDRESS_MAX = 128 };

LULL_API int lull_connect_sized(lull_worker *worker, const char *address,
                                const lull_handler *handler, size_t size, void *data,
                                lull_conn **out);

/* Dials an address; ":7000" means this host. The connection takes sends at once and queues them.
 * out may be NULL. A dial that fails later reports through on_close.
 * -EINVAL: a bad address or handler. -ESHUTDOWN: dialled connections are being closed. -ENOMEM. */
static inline int lull_connect(lull_worker *worker, const char *address,
                               const lull_handler *handler, void *data, lull_conn **out)
{
    return lull_connect_sized(worker, address, handler, sizeof *handler, data, out);
}

/* Copies the bytes to the connection's queue, all or none. Everything sent during a loop turn
 * leaves by its end; there is nothing to flush.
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

/* Queues a range of a regular file, in order with other sends and counted like them. It is read
 * piece by piece as the peer takes it, never on the worker if that would wait for the disk. The
 * descriptor is duplicated, so the caller may close it. Each file counts as 64 KiB towards the send
 * limit, unless it is short enough to be copied at once. A file that shrinks ends the connection
 * with -ENODATA. These refusals leave the connection as it was. -EINVAL: not a regular file, or the
 * range lies beyond its end. -EBADF: not open for reading. Otherwise as lull_send(); -EMFILE counts
 * as -ENOMEM does there. */
LULL_API int lull_send_file(lull_conn *conn, int fd, uint64_t offset, uint64_t len);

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

/* As lull_close(), but once all output is acknowledged it ends in a reset, with -ECONNABORTED: for
 * a stream that the peer must not take for whole. */
LULL_API void lull_close_reset(lull_conn *conn);

/* Resets the connection now. Only on_close follows, and reports what was not yet delivered. */
LULL_API void lull_abort(lull_conn *conn);

/* Changes a timeout, which then counts from now. -EINVAL. -ENOMEM. */
LULL_API int lull_conn_set_timeout(lull_conn *conn, lull_timeout which, uint64_t timeout_ns);

/* Changes the drain mode, also during shutdown. Input once discarded stays cut. -EINVAL. */
LULL_API int lull_conn_set_drain(lull_conn *conn, lull_drain_mode mode);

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
