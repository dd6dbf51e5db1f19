/* A connection's id and holds. Except where marked, these are for its worker, and harmless on a
 * connection that has no id. */
#ifndef NET_IDS_H
#define NET_IDS_H

#include "net/conn.h"

/* Gives the connection a slot. [any] until it is adopted. False if there is no memory. */
bool ids_assign(lull_conn *conn);

/* False if it is closing. */
bool ids_hold(lull_conn *conn);
/* Ends one hold now, ahead of whatever is in the inbox. */
void ids_release(lull_conn *conn);
unsigned ids_holds(const lull_conn *conn);

/* In one step, so that no other thread gets a hold in between. False if it is held. */
bool ids_refuse_holds_unless_held(lull_conn *conn);
void ids_lapse_holds(lull_conn *conn);
void ids_refuse_sends(lull_conn *conn);

/* True while other threads' sends are on their way. After ids_refuse_sends(), false is final. */
static inline bool ids_inbound(const lull_conn *conn)
{
    return conn_slot(conn) && atomic_load(&conn_slot(conn)->parcels);
}

/* Tells other threads what is queued. The connection has an id. */
void ids_publish_queued(lull_conn *conn);

/* The same, without waking those that wait for room. True if the queue has become shorter. */
bool ids_store_queued(struct slot *slot, const lull_conn *conn);

/* [any] Has the worker look at the slot, which is locked. */
void ids_notify(struct slot *slot);

/* True if nothing in the inbox points to the slot. */
bool ids_settled(const lull_conn *conn);
void ids_retire(lull_conn *conn);

#endif
