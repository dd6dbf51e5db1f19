/* The bytes of an output queue: a chain of segments, each a run of copied sends, a reference to
 * a shared buffer, or a loan from a receive buffer. A zeroed chain is empty. */
#ifndef NET_SEGMENTS_H
#define NET_SEGMENTS_H

#include "runtime/blocks.h"
#include "runtime/lease.h"

#include <lull/base.h>

#include <sys/uio.h>

struct segment {
    struct segment *next;
    char *start, *end; /* what has yet to be sent */
    lull_buf *buf;
    struct lease *lease; /* both are NULL if the bytes are the segment's own */
    size_t size;         /* of the block */
    char bytes[];
};

struct segments {
    struct segment *first, *last;
    unsigned loans;
};

/* How much can be copied to the end of the last segment, which exists. Bytes in flight stay put. */
static inline size_t segments_room(const struct segments *chain)
{
    const struct segment *last = chain->last;
    return last->buf || last->lease ? 0 : (size_t)((const char *)last + last->size - last->end);
}

/* Adds `len` bytes for the caller to fill in. NULL if there is no memory. */
char *segments_extend(struct segments *chain, struct blocks *blocks, size_t len);

/* Takes a reference of its own. False if there is no memory. */
bool segments_share(struct segments *chain, struct blocks *blocks, lull_buf *buf);

/* Refers to bytes that lie in a receive buffer. False if there is no memory. */
bool segments_borrow(struct segments *chain, struct blocks *blocks, struct lease *lease,
                     const void *data, size_t len);

/* Replaces every loan by a copy. None may be in flight. False if there is no memory. */
bool segments_repay(struct segments *chain, struct blocks *blocks);

/* Describes the front of the chain, in at most `*count` pieces. Returns the number of bytes. */
size_t segments_gather(const struct segments *chain, struct iovec *pieces, unsigned *count,
                       size_t max_bytes);

/* Drops up to `len` bytes from the front. */
void segments_consume(struct segments *chain, struct blocks *blocks, size_t len);

#endif
