/* Connections that the program opens. */
#ifndef NET_DIAL_H
#define NET_DIAL_H

#include "net/address.h"
#include "net/conn.h"

/* Makes the socket, and starts connecting. */
void dial_start(lull_conn *conn);

const struct address *dial_address(const lull_conn *conn);

/* A dialled connection's terms are its own. Harmless on any others. */
void dial_free_terms(struct terms *terms);

#endif
