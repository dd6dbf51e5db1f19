/* The addresses that a text to listen on stands for. */
#ifndef NET_LISTEN_BIND_ADDRESSES_H
#define NET_LISTEN_BIND_ADDRESSES_H

#include "net/address/address.h"

enum { BIND_ADDRESSES_MAX = 16 };

struct bind_addresses {
    struct address at[BIND_ADDRESSES_MAX]; /* no two alike; a name's IPv4 addresses come first */
    unsigned count;
};

/* No host at all gives [::] and then 0.0.0.0, of which one is enough. A name other than localhost
 * is looked up, which blocks and so is refused on a worker. On failure, sets lull_error(). */
int bind_addresses_find(struct bind_addresses *out, const char *text);

#endif
