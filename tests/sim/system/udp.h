/* One UDP socket of the program's, and the kernel's side of it. Datagrams carry their number, so
 * each must reach the kernel or on_error once and in order. */
#ifndef TESTS_SIM_UDP_H
#define TESTS_SIM_UDP_H

#include <lull.h>

#include <sys/socket.h>

void udp_sim_begin(void);

/* Opens the socket, or does something to it, if this is a worker that may. */
void udp_sim_act(void);

/* Lets datagrams arrive. True if any did. */
bool udp_sim_step(void);

/* Checks the socket's end, and gives its outcome. */
lull_outcome udp_sim_finish(void);

/* For struct kernel. */
int udp_sim_receive_many(int fd, struct mmsghdr *messages, unsigned count);
int udp_sim_send_many(int fd, struct mmsghdr *messages, unsigned count);

#endif
