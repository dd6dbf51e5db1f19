/* The socket options that UDP sets, and putting them back on a socket that another process keeps.
 */
#ifndef NET_UDP_UDP_OPTIONS_H
#define NET_UDP_UDP_OPTIONS_H

#include "net/udp/udp.h"

/* Follow with udp_options_restore(), also after a failure. */
int udp_options_set(lull_udp *udp);

/* Call before sending. Once a predecessor has let go of the socket, clears what only it wanted. */
void udp_options_settle(lull_udp *udp);

/* Call before the descriptor is closed. */
void udp_options_restore(lull_udp *udp);

#endif
