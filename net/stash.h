/* Input that a connection keeps for itself, in one piece, so that it pins no receive buffer. A NULL
 * stash is empty, and an empty one is NULL. Every operation takes amortised linear time. */
#ifndef NET_STASH_H
#define NET_STASH_H

#include "runtime/blocks.h"

struct stash {
    size_t size; /* of the block */
    size_t start, end;
    size_t scanned; /* a decoder's place */
    char bytes[];
};

static inline size_t stash_len(const struct stash *stash)
{
    return stash ? stash->end - stash->start : 0;
}

static inline const char *stash_data(const struct stash *stash)
{
    return stash->bytes + stash->start;
}

/* False if there is no memory; the stash is then as it was. */
bool stash_append(struct stash **stash, struct blocks *blocks, const char *data, size_t len);

void stash_consume(struct stash **stash, struct blocks *blocks, size_t len);

#endif
