/* Listeners: they accept connections and deal them to the workers. */
#ifndef NET_LISTENER_H
#define NET_LISTENER_H

#include <lull/listener.h>

/* Frees a listener and all that were made before it. */
void listener_free_all(lull_listener *newest);

#endif
