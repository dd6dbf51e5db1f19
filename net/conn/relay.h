/* Replies that are relayed with no hold. A client whose callback or owned work dials another
 * connection, or sends on one, is tied to that upstream. The ties say which clients may still have
 * a reply coming, and which must not take theirs for whole. */
#ifndef NET_CONN_RELAY_H
#define NET_CONN_RELAY_H

#include "net/conn/conn.h"

/* The connection has been dialled, or is a dialled one that has accepted a send. True if its next
 * send must be looked at too, since another client may make it. */
bool relay_note_request(lull_conn *upstream);

/* [any] The same for a send to another thread's connection, before it is made. */
void relay_note_request_by_id(lull_runtime *runtime, const struct slot *upstream, lull_id id);

/* A callback of a tied connection has returned, and has taken whatever holds it meant to. */
void relay_review_requests(lull_conn *conn);

/* A dialled connection that has an id has received input. */
void relay_note_input(lull_conn *upstream);

/* A tied client has accepted an answer. */
void relay_note_reply(lull_conn *client);

/* True if lull must leave it open for an upstream's sake. If so, it is reconciled again. */
bool relay_may_go_on(lull_conn *conn);

/* lull is about to close it. That is to be a reset, unless every reply is known to be whole. */
void relay_conclude(lull_conn *conn);

/* After on_close. */
void relay_untie(lull_conn *conn);

#endif
