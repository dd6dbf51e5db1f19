/* Creates and destroys the network layer's part of a runtime. */
#ifndef NET_NET_H
#define NET_NET_H

#include <lull/runtime.h>

/* On failure, sets lull_error(). */
int net_init(lull_runtime *runtime);

/* After the runtime has stopped. Harmless if net_init() failed. */
void net_destroy(lull_runtime *runtime);

/* Before the start: nothing is accepted on a borrowed socket, so that a successor that never comes
 * to serve takes no client with it. */
void net_hold_borrowed(lull_runtime *runtime);

/* [any] Twice is harmless. */
void net_release_borrowed(lull_runtime *runtime);

#endif
