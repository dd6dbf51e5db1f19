/* The asynchronous half of the seam to the kernel: operations go in, completions come out.
 *
 * Starting an operation cannot fail; a full queue is the driver's problem. Handlers run only
 * inside dispatch(). An operation's memory, and the bytes that it sends or fills, must live until
 * its last completion; everything else that a call points to is copied. */
#ifndef RUNTIME_DRIVER_DRIVER_H
#define RUNTIME_DRIVER_DRIVER_H

#include "runtime/driver/recv_buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { DRIVER_MAX_PIECES = 1024 };

struct completion {
    int result; /* a count or a descriptor, or a negative errno */
    bool more;  /* the operation goes on; even the last completion may carry a result */
                /* What a receive got. The driver holds a reference until the handler returns. */
    struct recv_buffer *buffer;
};

struct op {
    void (*complete)(struct op *op, const struct completion *completion);
};

struct driver;

struct driver_calls {
    /* Binds the driver to the calling thread, which alone may make the calls below. */
    void (*attach)(struct driver *);

    /* These two need a non-blocking socket. Accepting goes on until it is cancelled or fails, and
     * gives descriptors that are non-blocking and close-on-exec. */
    void (*accept)(struct driver *, struct op *, int fd);
    void (*connect)(struct driver *, struct op *, int fd, const struct sockaddr *, socklen_t);
    /* Receives from a stream until cancelled, EOF or an error, or until a completion says that it
     * has ended. -ENOBUFS: start it again in a later turn. */
    void (*receive)(struct driver *, struct op *, int fd);
    /* One receive that never waits, and so needs no cancel: -EAGAIN if there is nothing. The stream
     * has no other receive on it. */
    void (*receive_once)(struct driver *, struct op *, int fd, void *to, unsigned len);
    /* May be short. With MSG_DONTWAIT it sends something or fails, with -EAGAIN for lack of room.
     * Without, it waits for room and may then complete with 0, even if there was room all along.
     * The flags may also have MSG_MORE. */
    void (*send)(struct driver *, struct op *, int fd, const struct iovec *, unsigned count,
                 int flags);
    /* Completes once, with what is ready, as soon as any of POLLIN and POLLOUT in `events`, an
     * error or a hang-up holds. It also does so if that held already. */
    void (*watch)(struct driver *, struct op *, int fd, unsigned events);
    /* Completes with 0 after the delay. */
    void (*timeout)(struct driver *, struct op *, uint64_t delay_ns);

    /* The operation still ends with a completion of its own, and may succeed anyway. */
    void (*cancel)(struct driver *, struct op *);
    void (*cancel_all)(struct driver *);
    /* The descriptor is about to be closed or handed on. Every operation on it has ended or, if it
     * is a watch, has been cancelled. */
    void (*forget)(struct driver *, int fd);
    /* Operations that have yet to see their last completion. */
    unsigned (*pending)(const struct driver *);

    /* Hands the kernel what was started, without waiting. True if dispatch() has work. */
    bool (*poll)(struct driver *);
    /* True if poll() is worth calling again. Cheap enough to spin on. */
    bool (*worth_polling)(struct driver *);
    /* As poll(), but waits for a completion, the wake descriptor or a time, which may be NEVER.
     * It may return early. */
    void (*sleep)(struct driver *, uint64_t now_ns, uint64_t until_ns);
    /* Runs the handlers, and returns how many. Afterwards, until the next operation is started, no
     * received byte is on its way: each is either still in its socket or has been handled. */
    unsigned (*dispatch)(struct driver *);

    /* Gives the receive buffers' pages back to the system. Call it only after dispatch(). */
    void (*trim)(struct driver *);
    /* Needs pending() to be 0. If the driver was attached, only its thread may call this. */
    void (*close)(struct driver *);
};

struct driver {
    const struct driver_calls *call;
};

#endif
