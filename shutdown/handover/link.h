/* A handover's state, and its connection to the other process. */
#ifndef SHUTDOWN_HANDOVER_LINK_H
#define SHUTDOWN_HANDOVER_LINK_H

#include "runtime/driver/op.h"
#include "runtime/loop/state.h"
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
    int watched_fd;                /* while `op` is armed */
    uid_t user;                    /* as it began, since it may drop privileges later */
    pid_t peer;
    unsigned offered;
    uint64_t watchdog_ns; /* the predecessor's */
    handover_step *step;  /* NULL: the next successor is awaited */

    struct resource resource;
    struct deferred deferred;
    struct op op;
    enum op_state op_state;
    struct internal_timer timeout;
    bool timed_out, draining, given;
    bool pending;        /* it has been offered sockets, and the predecessor has not let go */
    bool failed;         /* this process is a successor that must not serve */
    atomic_bool allowed; /* despite finalizers; publishes nothing */
};

/* `step` gets the next message, or -ETIMEDOUT after LULL_HANDOVER_TIMEOUT. */
void handover_expect(struct handover *handover, handover_step *step);
void handover_hang_up(struct handover *handover);

/* As message_receive(), once the offer is over: any descriptors are closed. */
int handover_receive(struct handover *handover, struct message *out);

/* Whether the other end of the link is a process of this user. Sets `peer`. */
bool handover_trusts_peer(struct handover *handover);

#endif
