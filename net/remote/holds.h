/* The worker's side of a connection's slot: its holds, its owned work, and what other threads know
 * of its queue. Except where marked, these are harmless on a connection that has no id. */
#ifndef NET_REMOTE_HOLDS_H
#define NET_REMOTE_HOLDS_H

#include "net/conn/conn.h"

/* Gives the connection a slot. [any] until it has been started. False if there is no memory. */
bool holds_assign_slot(lull_conn *conn);

/* [any] These need the slot locked. The first gives false if the connection is closing. */
bool holds_add(struct slot *slot);
void holds_release_later(struct slot *slot);
/* Refuses further sends, and has the worker end the connection with the error. */
void holds_refuse(struct slot *slot, int error);
/* Has the worker touch the connection. */
void holds_notify(struct slot *slot);

/* Ends one hold now, ahead of whatever is in the inbox. The connection has an id. */
void holds_release_now(lull_conn *conn);

unsigned holds_count(const lull_conn *conn);

/* True if the program holds it for a reply. A blocking job's hold says nothing of replies. */
static inline bool holds_for_reply(const lull_conn *conn)
{
    return conn->slot && conn->slot->holds > conn->slot->jobs;
}

/* True while posts, jobs or timers that it started are under way. */
static inline bool holds_owned_work(const lull_conn *conn)
{
    return conn->slot && conn->slot->owned;
}

/* The same. If so, it is touched when they are done. */
bool holds_await_owned_work(lull_conn *conn);

/* In one step, so that no other thread gets a hold in between. False if it is held. */
bool holds_refuse_unless_held(lull_conn *conn);

void holds_lapse(lull_conn *conn);

/* Returns the error with which another thread's send was refused before, or 0, and explains it. */
int holds_refuse_sends(lull_conn *conn);

/* True while other threads' sends are on their way. After holds_refuse_sends(), false is final. */
static inline bool holds_sends_in_transit(const lull_conn *conn)
{
    return conn->slot && atomic_load(&conn->slot->in_transit);
}

/* Tells other threads what is queued, and wakes those that wait for room. It has an id. */
void holds_publish_queued(lull_conn *conn);

/* The same, without the waking. True if the queue has become shorter. */
bool holds_store_queued(struct slot *slot, const lull_conn *conn);

/* True if nothing in the inbox points to the slot, and nothing will. */
bool holds_settle(lull_conn *conn);

#endif
