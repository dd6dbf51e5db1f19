/* One client's connection. Only its own worker touches it. */
#ifndef KV_CLIENT_H
#define KV_CLIENT_H

#include "examples/kv/reply.h"
#include "examples/kv/request.h"

#include <lull.h>

struct client {
    lull_conn *conn;
    struct request_progress progress;
    struct request next; /* the command that follows, if `next_at` is where it was read */
    const char *next_at;
    bool mid_command;
    bool in_transaction; /* from MULTI to EXEC or DISCARD */
    enum protocol protocol;
    int64_t id;                         /* 0 until HELLO tells it one */
    struct subscription *subscriptions; /* a table, by channel name */
    lull_timer *throttle;               /* made when it first publishes too fast */
};

/* Runs a command, given the arguments that follow its name. */
typedef void command_fn(struct client *client, const struct bytes *args, size_t count);

extern const lull_handler client_handler;

#endif
