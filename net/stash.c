#include "net/stash.h"

#include <string.h>

enum { MAX_SLACK_FACTOR = 8, SMALL_STASH = 1024 };

/* Moves the bytes to the start of a new block with `room` to spare. */
static bool move(struct stash **stash, struct blocks *blocks, size_t room)
{
    struct stash *old = *stash;
    const size_t len = stash_len(old);
    const size_t size = block_size(sizeof *old + len + room);
    struct stash *fresh = block_take(blocks, size);
    if (!fresh)
        return false;
    *fresh = (struct stash){.size = size, .end = len};
    if (old) {
        fresh->scanned = old->scanned;
        memcpy(fresh->bytes, stash_data(old), len);
        block_give(blocks, old, old->size);
    }
    *stash = fresh;
    return true;
}

bool stash_append(struct stash **stash, struct blocks *blocks, const char *data, size_t len)
{
    const struct stash *old = *stash;
    if ((!old || sizeof *old + old->end + len > old->size) &&
        !move(stash, blocks, max_u64(len, stash_len(old))))
        return false;
    memcpy((*stash)->bytes + (*stash)->end, data, len);
    (*stash)->end += len;
    return true;
}

void stash_consume(struct stash **stash, struct blocks *blocks, size_t len)
{
    struct stash *old = *stash;
    old->start += len;
    if (stash_len(old) == 0) {
        *stash = NULL;
        block_give(blocks, old, old->size);
    } else if (old->size > SMALL_STASH && stash_len(old) < old->size / MAX_SLACK_FACTOR) {
        move(stash, blocks, 0); /* if this fails, the large block serves on */
    }
}
