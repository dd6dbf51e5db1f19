/* Reading datagrams in batches, and delivering them one by one. */
#ifndef NET_UDP_UDP_INPUT_H
#define NET_UDP_UDP_INPUT_H

#include "net/udp/udp.h"

/* Delivers what is held or else, if the socket is being read, one batch. */
void udp_receive(lull_udp *udp);

void udp_cut_input(lull_udp *udp, enum udp_read_state afterwards);

/* Discards what is held. */
void udp_drop_held(lull_udp *udp);

/* Discards what the kernel has, so that it is counted. */
void udp_drop_unread(lull_udp *udp);

#endif
