/* The table of the sockets on which a runtime listens, and of those that a predecessor has offered
 * it. It knows whose each one is, and so who may shut it down and unlink it. Any thread may call
 * these. */
#ifndef NET_LISTEN_LISTEN_SOCKET_H
#define NET_LISTEN_LISTEN_SOCKET_H

#include "net/address/address.h"
#include "net/address/unix_file.h"
#include "sched/list.h"

#include <pthread.h>
#include <stdatomic.h>

enum tenure {
    TENURE_OWN,
    TENURE_BORROWED, /* from a predecessor that has yet to let go */
    TENURE_LENT,     /* to a successor that has yet to confirm */
    TENURE_GIVEN
};

/* What a socket cannot tell about itself. */
struct provenance {
    bool foreign; /* the service manager made it, and keeps it whoever serves */
    struct file_id file;
};

struct bound {
    lull_runtime *runtime;
    int fd; /* close-on-exec; non-blocking too, unless it is an activated UDP socket */
    int type;
    struct address address; /* with its real port */
    struct provenance provenance;
    lull_handler options;
    bool any_port; /* the kernel chose it */
    bool internal; /* LULL_ADMIN's or LULL_HANDOVER's, and no part of the service */

    /* Written under the table's lock. */
    _Atomic(enum tenure) tenure;
    /* Its owner's word that it is about to be closed, if the owner gives one. */
    _Atomic(const atomic_bool *) unwanted;

    /* Under the table's lock. */
    struct list link;
    unsigned place; /* in the offer, while it is borrowed or lent */
    bool withdrawn;
    bool filtered; /* new clients' SYNs are dropped */
};

struct bound_table {
    pthread_mutex_t lock;
    struct list in_use, offered;
    /* These spare a search for each socket where none could succeed. */
    bool some_may_be_unwanted, some_were_taken;
};

void bound_table_init(struct bound_table *table);
void bound_table_destroy(struct bound_table *table);

/* Not yet in the table. It takes the descriptor, which it closes if it returns NULL. */
struct bound *bound_new(lull_runtime *runtime, int fd, int type);
void bound_enter(struct bound *bound);

/* Call it after setting what a socket's `unwanted` points to. */
void bound_note_unwanted(lull_runtime *runtime);

/* A socket for the address that exists already, entered in the table; or NULL. */
struct bound *bound_inherit(lull_runtime *runtime, const struct address *address, int type,
                            const lull_handler *options);

/* Whether another process has the socket too. If so, what is queued in it is left to that one, and
 * nothing about it may be changed. It can become true at any time before the drain. */
static inline bool bound_is_shared(const struct bound *bound)
{
    return bound->provenance.foreign || bound->tenure != TENURE_OWN;
}

/* Whether a successor has taken any socket with this one's type and address. */
bool bound_port_is_handed_over(const struct bound *bound);

/* The first half of closing: it is offered to no successor, and a Unix socket that is not shared
 * refuses new clients but keeps those in its queue. */
void bound_withdraw(struct bound *bound);

/* The same for a TCP socket, which can only ignore new clients' SYNs. They try again after a
 * second, and then find it closed or in new hands. */
void bound_filter(struct bound *bound);

/* A client that was accepted after that may have inherited the filter, which this takes off. */
void bound_unfilter_client(const struct bound *bound, int fd);

/* How many clients wait in a TCP socket's queue. -ENOTSUP for a Unix socket, which does not say. */
int bound_queued(const struct bound *bound);

/* Closes and frees it. The driver must have forgotten the descriptor. */
void bound_close(struct bound *bound);

/* The predecessor's side of a handover. */

struct loan {
    int fd; /* a copy, for the caller to close */
    struct provenance provenance;
};

/* Lends every socket, and returns how many. -E2BIG: there are more than `most`. -EMFILE. */
int bound_lend(lull_runtime *runtime, struct loan *out, unsigned most);

/* Whether some of the service's sockets are lent, and none of those is at a place in `taken`. */
bool bound_service_is_left_behind(lull_runtime *runtime, const uint64_t *taken, unsigned count);

/* Those at the places in `taken` are given away, and the rest are the runtime's own again. */
void bound_end_loan(lull_runtime *runtime, const uint64_t *taken, unsigned count);

/* The successor's side. */

/* Takes the descriptor, whatever it returns. */
int bound_offer(lull_runtime *runtime, const struct loan *loan, unsigned place);

/* Closes what nobody has asked for, writes the places of the rest unless `taken` is NULL, and
 * returns how many it wrote. */
unsigned bound_end_offer(lull_runtime *runtime, uint64_t *taken);

/* The predecessor has let go. */
void bound_keep_borrowed(lull_runtime *runtime);

/* How many sockets the service has: all of them, or only those that are borrowed. */
unsigned bound_count_service(lull_runtime *runtime, bool only_borrowed);

/* Whether it has an address of this socket type that a new process would ask for, and could not
 * get. */
bool bound_occupies_address(lull_runtime *runtime, int type);

/* Logs each socket from the service manager that is not in use. */
void bound_warn_of_unused(lull_runtime *runtime);

#endif
