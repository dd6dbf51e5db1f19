/* LULL_MAX_CONNECTIONS: how many more clients a runtime may accept, and waking the inlets when one
 * has left. Unless marked, this is the acceptor's. */
#ifndef NET_ADMISSION_H
#define NET_ADMISSION_H

#include "runtime/worker.h"

/* An inlet's place in the line for room. */
struct applicant {
    struct list link;
    struct chore chore;
};

struct admission {
    lull_worker *acceptor;  /* the boss or, if there is only one, the worker */
    struct list applicants; /* whoever has gone longest without a client is first */
    struct inbox_note note, release;
    uint64_t next_complaint_ns;
    bool aside; /* for the runtime's own listeners: the boss serves them, with no limit */
    atomic_bool holds_borrowed; /* cleared before `release` is posted */
    bool waiting;               /* until `note` has run */
    /* Both sides exchange it: either a worker finds it set, or the acceptor sees that worker's
     * lower load. */
    _Alignas(CACHE_LINE) atomic_bool full;
};

void admission_init(struct admission *admission, lull_runtime *runtime, bool aside);

/* 0 throughout a wait, so that nobody jumps the line. */
size_t admission_room(const struct admission *admission);

/* There is no room: has every applicant's chore run when there is. */
void admission_wait(struct admission *admission);

/* [any] A worker's load has fallen. */
void admission_make_room(struct admission *admission);

/* [any] */
void admission_release_borrowed(struct admission *admission);

#endif
