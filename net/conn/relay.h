/* The fallback for replies that are relayed with no hold. A client whose callback or owned work
 * dials another connection, or sends on one, is paired with that upstream. The pairings say which
 * clients may still have a reply coming, and which must not take theirs for whole. */
#ifndef NET_CONN_RELAY_H
#define NET_CONN_RELAY_H

#include "net/conn/set.h"

extern const struct reply_tracker relay_tracker;

#endif
