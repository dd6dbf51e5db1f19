/* Accepting datagrams, and handing them to the kernel in batches. */
#ifndef NET_UDP_UDP_OUTPUT_H
#define NET_UDP_UDP_OUTPUT_H

#include "net/udp/udp.h"

/* Hands the kernel the queue, as far as it and a turn's allowance go. */
void udp_flush(lull_udp *udp);

/* Empties the queue, and adds its bytes to the counter. */
void udp_drop_queue(lull_udp *udp, int error, _Atomic uint64_t *counter);

#endif
