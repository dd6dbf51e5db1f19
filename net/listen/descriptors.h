/* The budget for the process's descriptors (RLIMIT_NOFILE). Clients are accepted only while enough
 * are left for the dials and files that they may need, and for LULL_ADMIN.
 *
 * A runtime counts the descriptors of its own clients, dials and files. It learns of all others
 * from the numbers that it is given: the kernel always picks the lowest free one. */
#ifndef NET_LISTEN_DESCRIPTORS_H
#define NET_LISTEN_DESCRIPTORS_H

#include "sched/base.h"

#include <stdatomic.h>

struct descriptors {
    /* Any thread. Sequentially consistent: a client's dial is added to `held` before the client is
     * taken from `newcomers`, and the accepting worker reads them in the opposite order. */
    atomic_size_t held;      /* by queued files, and by dials, even those that have no socket yet */
    atomic_size_t newcomers; /* clients whose handlers have not yet had time to dial */
    atomic_size_t limit;     /* as last read */
    atomic_bool ever_held;

    /* The accepting worker's. */
    size_t others;        /* open in the process, and not counted here; an estimate */
    bool out_of_patience; /* newcomers count only once the program has shown that it dials */
};

/* [any] */
void descriptors_read_limit(struct descriptors *descriptors);

/* In the calls below, `clients` is how many accepted and adopted connections are open. */

/* How many more clients may be accepted, if each newcomer is going to take a second descriptor. */
size_t descriptors_room(const struct descriptors *descriptors, size_t clients);

/* Whether there is no room even if no newcomer does. */
bool descriptors_exhausted(const struct descriptors *descriptors, size_t clients);

/* `fd` has just been accepted, and is not among `clients` yet. */
void descriptors_record_accept(struct descriptors *descriptors, size_t clients, int fd);

/* Reads the limit again, and corrects `others` by counting the free numbers, which takes up to
 * 2,048 system calls. `any_fd` is any open descriptor. */
void descriptors_recount(struct descriptors *descriptors, size_t clients, int any_fd);

/* [any] Whether `fd` is one of the last few numbers, which a dial must leave to what cannot wait.
 */
bool descriptors_is_reserved(struct descriptors *descriptors, int fd);

/* [any] Whether the error says that the process or the system has no descriptor left. */
bool descriptors_ran_out(int error);

/* [any] A close-on-exec copy, or a negative errno. */
int file_duplicate(int fd);

#endif
