/* The transport of TCP and Unix sockets without TLS. It has no state. */
#ifndef NET_TRANSPORT_PLAIN_H
#define NET_TRANSPORT_PLAIN_H

#include "net/transport/transport.h"

transport_new_fn plain_transport_new;

#endif
