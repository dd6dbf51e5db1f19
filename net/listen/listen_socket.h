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

enum ownership {
    SOCKET_OWN,
    SOCKET_BORROWED, /* from a predecessor that has yet to let go */
    SOCKET_LENT,     /* to a successor that has yet to confirm */
    SOCKET_GIVEN
};

/* What a socket cannot tell about itself. */
struct provenance {
    bool foreign; /* the service manager made it, and keeps it whoever serves */
    struct file_id file;
};

struct listen_socket {
    lull_runtime *runtime;
    int fd; /* close-on-exec; non-blocking too, unless it is an activated UDP socket */
    int type;
    struct address address; /* with its real port */
    struct provenance provenance;
    lull_handler options;
    bool any_port; /* the kernel chose it */
    bool internal; /* LULL_ADMIN's or LULL_HANDOVER's, and no part of the service */

    /* Written under the table's lock. */
    _Atomic(enum ownership) ownership;
    /* The owner's flag for "about to be closed", or NULL if it has none. */
    _Atomic(const atomic_bool *) unwanted;

    /* Under the table's lock. */
    struct list link;
    unsigned offer_index; /* in the offer, while it is borrowed or lent */
    bool withdrawn;
    bool filtered; /* new clients' SYNs are dropped */
};

struct listen_table {
    pthread_mutex_t lock;
    struct list in_use, offered;
    /* These spare a search for each socket where none could succeed. */
    bool some_may_be_unwanted, some_were_taken;
};

void listen_table_init(struct listen_table *table);
void listen_table_destroy(struct listen_table *table);

/* Not yet in the table. It takes the descriptor, which it closes if it returns NULL. */
struct listen_socket *listen_socket_new(lull_runtime *runtime, int fd, int type);
void listen_socket_enter(struct listen_socket *sock);

/* Call it after setting what a socket's `unwanted` points to. */
void listen_table_mark_unwanted(lull_runtime *runtime);

/* A socket for the address that exists already, entered in the table; or NULL. */
struct listen_socket *listen_table_inherit(lull_runtime *runtime, const struct address *address,
                                           int type, const lull_handler *options);

/* Whether another process has the socket too. If so, what is queued in it is left to that one, and
 * nothing about it may be changed. It can become true at any time before the drain. */
static inline bool listen_socket_is_shared(const struct listen_socket *sock)
{
    return sock->provenance.foreign || sock->ownership != SOCKET_OWN;
}

/* Whether a successor has taken any socket with this one's type and address. */
bool listen_socket_port_is_handed_over(const struct listen_socket *sock);

/* The first half of closing: it is offered to no successor, and a Unix socket that is not shared
 * refuses new clients but keeps those in its queue. */
void listen_socket_withdraw(struct listen_socket *sock);

/* The same for a TCP socket, which can only ignore new clients' SYNs. They try again after a
 * second, and then find it closed or in new hands. */
void listen_socket_filter(struct listen_socket *sock);

/* A client that was accepted after that may have inherited the filter, which this takes off. */
void listen_socket_unfilter_client(const struct listen_socket *sock, int fd);

/* How many clients wait in a TCP socket's queue. -ENOTSUP for a Unix socket, which does not say. */
int listen_socket_queued(const struct listen_socket *sock);

/* Closes and frees it. The driver must have forgotten the descriptor. */
void listen_socket_close(struct listen_socket *sock);

/* The predecessor's side of a handover. */

struct lent_socket {
    int fd; /* a copy, for the caller to close */
    struct provenance provenance;
};

/* Lends every socket, and returns how many. -E2BIG: there are more than `most`. -EMFILE. */
int listen_table_lend(lull_runtime *runtime, struct lent_socket *out, unsigned most);

/* Whether some of the service's sockets are lent, and none of those is at an index in `taken`. */
bool listen_table_service_is_left_behind(lull_runtime *runtime, const uint64_t *taken,
                                         unsigned count);

/* Those at the indexes in `taken` are given away, and the rest are the runtime's own again. */
void listen_table_end_lending(lull_runtime *runtime, const uint64_t *taken, unsigned count);

/* The successor's side. */

/* Takes the descriptor, whatever it returns. */
int listen_table_offer(lull_runtime *runtime, const struct lent_socket *socket,
                       unsigned offer_index);

/* Closes what nobody has asked for, writes the indexes of the rest unless `taken` is NULL, and
 * returns how many it wrote. */
unsigned listen_table_end_offer(lull_runtime *runtime, uint64_t *taken);

/* The predecessor has let go. */
void listen_table_keep_borrowed(lull_runtime *runtime);

/* How many sockets the service has: all of them, or only those that are borrowed. */
unsigned listen_table_count_service(lull_runtime *runtime, bool only_borrowed);

/* Whether it has an address of this socket type that a new process would ask for, and could not
 * get. */
bool listen_table_occupies_address(lull_runtime *runtime, int type);

/* Logs each socket from the service manager that is not in use. */
void listen_table_warn_of_unused(lull_runtime *runtime);

#endif
