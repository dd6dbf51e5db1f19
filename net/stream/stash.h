/* Input that a connection keeps for itself, in one piece, so that it pins no receive buffer. A NULL
 * stash is empty, and an empty one is NULL. Every operation takes amortised linear time. */
#ifndef NET_STREAM_STASH_H
#define NET_STREAM_STASH_H

#include "runtime/memory/blocks.h"

struct stash {
    size_t size; /* of the block */
    size_t start, end;
    size_t scanned;  /* a decoder's place */
    size_t expected; /* how long the message at the front is thought to be, or 0 */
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

/* How much can be written at stash_end(). */
static inline size_t stash_room(const struct stash *stash)
{
    return stash->size - sizeof *stash - stash->end;
}

static inline char *stash_end(struct stash *stash)
{
    return stash->bytes + stash->end;
}

/* These two return false if there is no memory; the stash is then as it was. */
bool stash_make_room(struct stash **stash, struct blocks *blocks, size_t len);
bool stash_append(struct stash **stash, struct blocks *blocks, const char *data, size_t len);

void stash_consume(struct stash **stash, struct blocks *blocks, size_t len);

#endif
