/* LULL_HANDOVER: passing the listening sockets from a running process to its successor.
 *
 *   handover_take.c  the successor's steps       handover_message.c  what they say
 *   handover_give.c  the predecessor's steps     handover.c          waiting between the steps
 *
 * A process takes once, while it starts, and then waits to give. Past handover_init(), all of this
 * is the boss's. */
#ifndef SHUTDOWN_HANDOVER_HANDOVER_H
#define SHUTDOWN_HANDOVER_HANDOVER_H

#include "net/listen/listen_socket.h"
#include "runtime/loop/worker.h"
#include "shutdown/handover/message.h"

/* Why a process is no successor, though it has the variable, as one that the service ran does. */
#define HANDOVER_OTHER_SERVICE                                                                     \
    "listens on none of the running process's addresses; if it is another service, unset "         \
    "LULL_HANDOVER for it, and if the addresses have changed, stop the running process first"

struct exit;
struct handover;

/* Gets the next message on the link or, with NULL, the reason that there is none. */
typedef void handover_step(struct handover *handover, const struct message *message, int error);

struct handover {
    struct exit *exit;
    lull_runtime *runtime;         /* NULL without LULL_HANDOVER */
    struct listen_socket *control; /* successors connect here; it is handed over too */
    int link;                      /* to the other process, or -1 */
    int unanswered_link;           /* or -1 */
    int watched_fd;                /* or -1 */
    uid_t user;                    /* as it began, since it may drop privileges later */
    pid_t peer;
    unsigned offered;
    uint64_t watchdog_ns; /* the predecessor's */
    handover_step *step;  /* NULL: the next successor is awaited */

    struct resource resource;
    struct deferred deferred;
    struct op op;
    struct internal_timer patience;
    bool cancelled, late, draining, given;
    bool pending;        /* it has been offered sockets, and the predecessor has not let go */
    bool failed;         /* this process is a successor that must not serve */
    atomic_bool allowed; /* despite finalizers; publishes nothing */
};

/* Gets a predecessor's sockets, if there is one; it blocks. On failure, sets lull_error().
 * handover_destroy() follows either way. */
int handover_init(struct exit *exit);

/* Every worker is running. */
void handover_serving(struct exit *exit);

/* The loops have ended, or never ran. Twice is harmless. */
void handover_destroy(struct exit *exit);

/* For the steps. */

void handover_expect(struct handover *handover, handover_step *step);
void handover_hang_up(struct handover *handover);

/* As message_receive(), once the offer is over: any descriptors are closed. */
int handover_hear(struct handover *handover, struct message *out);

/* Whether the other end of the link is a process of this user. Sets `peer`. */
bool handover_trusts_peer(struct handover *handover);

/* Whether a successor would start from state that is not saved yet. */
bool handover_is_barred(struct handover *handover);

int handover_take(struct handover *handover, const struct address *control);
void handover_confirm(struct handover *handover);

/* A successor has connected. */
void handover_give(struct handover *handover);

#endif
