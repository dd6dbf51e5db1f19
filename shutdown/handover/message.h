/* What two processes say to each other in a handover; docs/restart.md gives the format. Neither
 * call blocks. */
#ifndef SHUTDOWN_HANDOVER_MESSAGE_H
#define SHUTDOWN_HANDOVER_MESSAGE_H

#include <stdint.h>

enum {
    HANDOVER_VERSION = 1,
    HANDOVER_MAX_SOCKETS = 1024,
    MESSAGE_MAX_FDS = 64,
    MESSAGE_NUMBERS_PER_FD = 3,
    MESSAGE_REASON_SIZE = 256
};

enum message_kind {
    MESSAGE_ASK,
    MESSAGE_SOCKETS,
    MESSAGE_END,
    MESSAGE_SERVING,
    MESSAGE_DONE,
    MESSAGE_REFUSE
};

struct message {
    enum message_kind kind;
    unsigned count, fd_count;
    uint64_t numbers[HANDOVER_MAX_SOCKETS];
    int fds[MESSAGE_MAX_FDS];
    char reason[MESSAGE_REASON_SIZE];
};

int message_send(int link, const struct message *message);

/* Only MESSAGE_SOCKETS has descriptors, which are the caller's to close.
 * -EAGAIN. -EPIPE: the other side has gone. -EPROTONOSUPPORT: it is of a later version. -EPROTO.
 * -EMFILE. */
int message_receive(int link, struct message *out);

/* Text to follow "the other process ", for an error of message_receive()'s or -ETIMEDOUT. */
const char *message_fault(int error);

#endif
