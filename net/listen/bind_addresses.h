/* The addresses that a text to listen on stands for. */
#ifndef NET_LISTEN_BIND_ADDRESSES_H
#define NET_LISTEN_BIND_ADDRESSES_H

#include "net/address/address.h"

enum { PLACES_MAX = 16 };

struct places {
    struct address at[PLACES_MAX]; /* no two alike; a name's IPv4 addresses come first */
    unsigned count;
};

/* No host at all gives [::] and then 0.0.0.0, of which one is enough. A name other than localhost
 * is looked up, which blocks and so is refused on a worker. On failure, sets lull_error(). */
int places_find(struct places *out, const char *text);

#endif
