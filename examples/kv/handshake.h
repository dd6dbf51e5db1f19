/* The commands that client libraries and tools send when they connect. */
#ifndef KV_HANDSHAKE_H
#define KV_HANDSHAKE_H

#include "examples/kv/client.h"

command_fn handshake_hello, handshake_client, handshake_info, handshake_config, handshake_command;

#endif
