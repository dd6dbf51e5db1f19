/* The bytes of an output queue: a chain of segments, each a run of copied sends or a reference to
 * a shared buffer. A zeroed chain is empty. */
#ifndef NET_SEGMENTS_H
#define NET_SEGMENTS_H

#include "runtime/blocks.h"

#include <lull/base.h>

#include <sys/uio.h>

struct segment {
    struct segment *next;
    char *start, *end; /* what has yet to be sent */
    lull_buf *buf;     /* NULL if the bytes are the segment's own */
    size_t size;       /* of the block */
    char bytes[];
};

struct segments {
    struct segment *first, *last;
};

/* How much can be copied to the end of the last segment, which exists. Bytes in flight stay put. */
static inline size_t segments_room(const struct segments *chain)
{
    const struct segment *last = chain->last;
    return last->buf ? 0 : (size_t)((const char *)last + last->size - last->end);
}

/* Adds `len` bytes for the caller to fill in. NULL if there is no memory. */
char *segments_extend(struct segments *chain, struct blocks *blocks, size_t len);

/* Takes a reference of its own. False if there is no memory. */
bool segments_share(struct segments *chain, struct blocks *blocks, lull_buf *buf);

/* Describes the front of the chain, and returns the number of pieces. */
unsigned segments_gather(const struct segments *chain, struct iovec *pieces, unsigned max_pieces,
                         size_t max_bytes);

/* Drops up to `len` bytes from the front. */
void segments_consume(struct segments *chain, struct blocks *blocks, size_t len);

#endif
