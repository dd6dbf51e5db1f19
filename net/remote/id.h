/* From an id to its slot, on any thread. */
#ifndef NET_REMOTE_ID_H
#define NET_REMOTE_ID_H

#include "net/conn/conn.h"

/* The slot that the id names or once named; NULL if the runtime has none such. */
struct slot *slot_find(const lull_runtime *runtime, lull_id id);

/* Locks the slot. The runtime is not freed until it is unlocked, so this needs no VISIT. */
void slot_await_lock(struct slot *slot);

/* The slot is locked. */
static inline bool slot_is_current(const struct slot *slot, lull_id id)
{
    return slot->id == id && slot->conn;
}

/* The slot, locked in that way, if the id is current; otherwise NULL. */
struct slot *slot_lock(const lull_runtime *runtime, lull_id id);

/* The id's connection if it belongs to this thread, and so needs no lock; otherwise NULL. */
lull_conn *id_own_conn(const lull_runtime *runtime, lull_id id);

/* Has the connection's worker end it with the error. */
void id_fail(lull_runtime *runtime, lull_id id, int error);

extern const struct owner_calls id_owner_calls;

#endif
