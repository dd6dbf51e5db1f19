/* The terms on which connections are served: a handler, checked and completed, on one worker. All
 * of a listener's connections on that worker share them. */
#ifndef NET_CONN_TERMS_H
#define NET_CONN_TERMS_H

#include <lull/config.h>
#include <lull/conn.h>

struct terms {
    struct conn_set *set;
    lull_worker *worker;
    bool dialled;
    bool known;                           /* to the program, even before any handshake */
    bool local;                           /* a Unix socket, where a completed send is delivered */
    void (*release)(struct terms *terms); /* a connection has done with them */
    lull_handler handler;                 /* no limit in it is 0 for "the default" any more */
};

/* For accepted connections, and for a dialled one. `given` has `size` bytes. -EINVAL, with a
 * sentence. */
int terms_init(struct terms *terms, lull_worker *worker, const lull_handler *given, size_t size);
int terms_init_dialled(struct terms *terms, lull_worker *worker, const lull_handler *given,
                       size_t size);

/* [any] Harmless on terms that are zeroed, or whose init failed. */
void terms_destroy(struct terms *terms);

#endif
