#include "net/stream/stash.h"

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
        fresh->expected = old->expected;
        memcpy(fresh->bytes, stash_data(old), len);
        block_give(blocks, old, old->size);
    }
    *stash = fresh;
    return true;
}

/* It grows to the size of a frame in few steps, the last of them early, when there is little to
 * copy. A length alone is not believed: no step is to more than a few times what has come. */
static size_t room_to_grow(const struct stash *stash, size_t needed)
{
    const size_t len = stash_len(stash);
    size_t step = stash ? stash->expected : 0;
    while (step / MAX_SLACK_FACTOR >= len + needed)
        step /= MAX_SLACK_FACTOR;
    return max_u64(sat_sub(step, len), max_u64(needed, len));
}

bool stash_make_room(struct stash **stash, struct blocks *blocks, size_t len)
{
    return (*stash && stash_room(*stash) >= len) || move(stash, blocks, room_to_grow(*stash, len));
}

bool stash_append(struct stash **stash, struct blocks *blocks, const char *data, size_t len)
{
    const bool grows_little = blocks->tight && (!*stash || stash_room(*stash) < len);

    if (grows_little ? !move(stash, blocks, max_u64(len, stash_len(*stash) / 4))
                     : !stash_make_room(stash, blocks, len))
        return false;
    memcpy(stash_end(*stash), data, len);
    (*stash)->end += len;
    return true;
}

void stash_consume(struct stash **stash, struct blocks *blocks, size_t len)
{
    struct stash *old = *stash;
    if (!len)
        return;
    old->start += len;
    if (stash_len(old) == 0) {
        *stash = NULL;
        block_give(blocks, old, old->size);
    } else if (old->size > SMALL_STASH && stash_len(old) < old->size / MAX_SLACK_FACTOR) {
        move(stash, blocks, 0); /* if this fails, the large block serves on */
    }
}
