/* How many more clients a runtime may accept, within LULL_MAX_CONNECTIONS, its descriptors and its
 * memory, and waking the acceptors when there is room again. Unless marked [any], only `worker`
 * calls these. */
#ifndef NET_LISTEN_ADMISSION_H
#define NET_LISTEN_ADMISSION_H

#include "net/listen/descriptors.h"
#include "runtime/loop/worker.h"

/* An acceptor's entry in the queue for room. */
struct admission_waiter {
    struct list link;
    struct deferred deferred;
};

struct admission {
    lull_worker *worker; /* the accepting worker: the boss, unless there is only one worker */
    struct list waiters; /* whoever has gone longest without a client is first */
    struct inbox_node room_message, release_message;
    struct internal_timer recheck; /* for room that nothing announces, as from a close() */
    uint64_t next_warning_ns, next_recount_ns;
    uint64_t first_wait_ns; /* 0 until it has been short of room */
    bool internal; /* for the runtime's own listeners: the boss serves them, with no limit */
    atomic_bool holds_borrowed; /* cleared before `release_message` is posted */
    bool waiting;               /* until `room_message` has run */
    bool closing;               /* a listener that is closing is among those who wait */
    /* Both sides exchange it: either a worker finds it set, or the accepting worker sees that
     * worker's lower counts. */
    _Alignas(CACHE_LINE) atomic_bool full;
    struct descriptors descriptors;
};

void admission_init(struct admission *admission, lull_runtime *runtime, bool internal);

/* 0 throughout a wait, so that nobody jumps the queue. */
size_t admission_room(const struct admission *admission);

/* The same for the queue of a listener that is closing, which only descriptors limit. */
size_t admission_room_to_close(const struct admission *admission);

/* Whether there would be no harm in accepting a whole queue at once. */
bool admission_is_far_from_limits(const struct admission *admission);

/* Whether room may come without any connection's closing, as newcomers settle. */
bool admission_expects_room(const struct admission *admission);

/* There is no room: every waiter's deferred callback will run when there is. */
void admission_wait(struct admission *admission, bool closing);

/* `fd` has been accepted, and is about to be given to a worker. */
void admission_record_accept(struct admission *admission, int fd);

/* [any] A worker's load has fallen. */
void admission_make_room(struct admission *admission);

/* [any] A dial or a queued file begins to need a descriptor, or has given it up. */
void admission_hold_descriptor(lull_runtime *runtime);
void admission_release_descriptor(lull_runtime *runtime);

/* [any] A stream socket for a dial. -EMFILE already when only the reserved descriptors are left. */
int admission_open_socket(lull_runtime *runtime, int family);

/* [any] */
void admission_release_borrowed(struct admission *admission);

#endif
