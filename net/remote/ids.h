/* A connection's id and holds. Except where marked, these are for its worker, and harmless on a
 * connection that has no id. */
#ifndef NET_REMOTE_IDS_H
#define NET_REMOTE_IDS_H

#include "net/conn/conn.h"

/* Gives the connection a slot. [any] until it is adopted. False if there is no memory. */
bool ids_assign(lull_conn *conn);

/* False if it is closing. */
bool ids_hold(lull_conn *conn);
/* Ends one hold now, ahead of whatever is in the inbox. */
void ids_release(lull_conn *conn);
unsigned ids_holds(const lull_conn *conn);

/* True if the program holds it for a reply. A blocking job's hold says nothing of replies. */
static inline bool ids_held_for_reply(const lull_conn *conn)
{
    return conn_slot(conn) && conn_slot(conn)->holds > conn_slot(conn)->jobs;
}

/* True while posts, jobs or timers that it started are under way. */
static inline bool ids_has_owned_work(const lull_conn *conn)
{
    return conn_slot(conn) && conn_slot(conn)->owned;
}

/* The same. If so, it is touched when they are done. */
bool ids_await_owned_work(lull_conn *conn);

extern const struct owner_calls ids_owner_calls;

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

/* [any] Refuses further sends, and has the worker end the connection with the error. The first
 * needs the slot locked. */
void ids_refuse(struct slot *slot, int error);
void ids_fail(lull_runtime *runtime, lull_id id, int error);

/* True if nothing in the inbox points to the slot. */
bool ids_settled(const lull_conn *conn);
void ids_retire(lull_conn *conn);

#endif
