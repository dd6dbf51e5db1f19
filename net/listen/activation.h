/* The descriptors that a service manager has passed to this process, as systemd does. */
#ifndef NET_LISTEN_ACTIVATION_H
#define NET_LISTEN_ACTIVATION_H

enum { ACTIVATION_FIRST = 3 };

/* One past the last of them. */
int activation_end(void);

/* They arrive without close-on-exec. */
void activation_hide_from_children(void);

#endif
