/* Channels. Each call belongs to the client's worker, and all but the last answer the client. */
#ifndef KV_PUBSUB_H
#define KV_PUBSUB_H

#include "examples/kv/client.h"

void pubsub_publish(struct client *client, struct bytes name, struct bytes payload);
void pubsub_subscribe(struct client *client, struct bytes name);
void pubsub_unsubscribe(struct client *client, struct bytes name);
void pubsub_unsubscribe_all(struct client *client);

/* For a client that has closed. */
void pubsub_forget(struct client *client);

#endif
