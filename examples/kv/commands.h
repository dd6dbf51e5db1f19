/* The commands. */
#ifndef KV_COMMANDS_H
#define KV_COMMANDS_H

#include "examples/kv/client.h"

/* Runs and answers the command that argv[0] names. */
void command_run(struct client *client, const struct bytes *argv, size_t argc);

#endif
