/* A UDP socket's life on its worker: what is watched, what shutdown asks, and closing. */
#ifndef NET_UDP_UDP_RECONCILE_H
#define NET_UDP_UDP_RECONCILE_H

#include "net/udp/udp.h"

/* Hands a socket that is set up to its worker. */
void udp_adopt(lull_udp *udp);

#endif
