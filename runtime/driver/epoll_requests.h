/* The epoll driver's books: which operations are pending, what each waits for, and what the kernel
 * has been asked to report. Nothing here moves a byte or runs a handler. */
#ifndef RUNTIME_DRIVER_EPOLL_REQUESTS_H
#define RUNTIME_DRIVER_EPOLL_REQUESTS_H

#include "runtime/driver/epoll_index.h"
#include "runtime/driver/kernel.h"
#include "sched/list.h"

#include <sys/epoll.h>

enum { RESERVED_REQUESTS = 256 };

enum request_kind {
    REQUEST_SETTLED, /* only its last completion is left */
    REQUEST_ACCEPT,
    REQUEST_CONNECT,
    REQUEST_RECEIVE,
    REQUEST_SEND,
    REQUEST_WATCH,
    REQUEST_TIMEOUT
};

struct descriptor {
    struct index_entry by_number;
    struct request *requests;
    uint32_t stamp;    /* in its events, to tell them from those of the number's earlier owners */
    uint16_t interest; /* what the kernel reports */
    bool registered : 1;
    bool trusted : 1;  /* `interest` was set for a stream, and so holds until forget() */
    bool readable : 1; /* it may hold input for which no event is due */
    bool marked : 1;   /* a short read may stop at an end, an error or urgent data */
};

struct request {
    struct index_entry by_op;
    struct list link; /* in one of the three lists, or in none */
    union {
        struct {
            struct descriptor *descriptor;
            struct request *sibling;
        };
        uint64_t due_ns;
    };
    int value; /* a watch's events or, once settled, the result */
    uint8_t kind;
    bool ready, reserved;
};

struct requests {
    const struct kernel *kernel;
    int epoll_fd;
    unsigned pending;
    uint32_t last_stamp;
    struct list settled;  /* these only await their handler */
    struct list ready;    /* accepts and receives that are worth trying */
    struct list timeouts; /* soonest first */
    struct index by_op, descriptors;
    struct list spares; /* kept until the next trim, so that going on needs no new memory */
    struct list unused_reserve;
    struct request reserve[RESERVED_REQUESTS];
};

/* A negative errno. requests_close() follows either way. */
int requests_open(struct requests *all, const struct kernel *kernel);
void requests_close(struct requests *all);
void requests_trim(struct requests *all);

/* Each of these three begins an operation. One that cannot wait is settled with the reason. */
void requests_add_settled(struct requests *all, struct op *op, int result);
void requests_add_timeout(struct requests *all, struct op *op, uint64_t due_ns);
void requests_add_waiting(struct requests *all, struct op *op, int fd, enum request_kind kind,
                          int value);

void requests_cancel(struct requests *all, const struct op *op);
void requests_cancel_all(struct requests *all);
void requests_forget(struct requests *all, int fd);

/* These queue whatever an event, or the time, has made ready. */
void requests_notice(struct requests *all, const struct epoll_event *event);
void requests_expire(struct requests *all, uint64_t now_ns);

/* When the first timeout is due, or NEVER. */
uint64_t requests_next_ns(const struct requests *all);

/* Has a request that is in no list tried again, or wait for its descriptor. */
void requests_resume(struct requests *all, struct request *request);

/* Ends a request that is in no list. */
void requests_remove(struct requests *all, struct request *request);

static inline int request_fd(const struct request *request)
{
    return (int)request->descriptor->by_number.key;
}

#endif
