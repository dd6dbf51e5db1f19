#include "net/stream/input_buffer.h"

#include <string.h>

enum { MAX_SLACK_FACTOR = 8, SMALL_BUFFER = 1024 };

/* Moves the bytes to the start of a new block with `room` to spare. */
static bool move(struct input_buffer **inbuf, struct blocks *blocks, size_t room)
{
    struct input_buffer *old = *inbuf;
    const size_t len = inbuf_len(old);
    const size_t size = block_size(sizeof *old + len + room);
    struct input_buffer *fresh = block_take(blocks, size);
    if (!fresh)
        return false;
    *fresh = (struct input_buffer){.size = size, .end = len};
    if (old) {
        fresh->scanned = old->scanned;
        fresh->expected = old->expected;
        memcpy(fresh->bytes, inbuf_data(old), len);
        block_give(blocks, old, old->size);
    }
    *inbuf = fresh;
    return true;
}

/* It grows to the size of a frame in few steps, the last of them early, when there is little to
 * copy. A length alone is not believed: no step is to more than a few times what has come. */
static size_t room_to_grow(const struct input_buffer *inbuf, size_t needed)
{
    const size_t len = inbuf_len(inbuf);
    size_t step = inbuf ? inbuf->expected : 0;
    while (step / MAX_SLACK_FACTOR >= len + needed)
        step /= MAX_SLACK_FACTOR;
    return max_u64(sat_sub(step, len), max_u64(needed, len));
}

bool inbuf_append(struct input_buffer **inbuf, struct blocks *blocks, const char *data, size_t len)
{
    const struct input_buffer *old = *inbuf;

    if ((!old || old->size - sizeof *old - old->end < len) &&
        !move(inbuf, blocks,
              blocks->tight ? max_u64(len, inbuf_len(old) / 4) : room_to_grow(old, len)))
        return false;
    memcpy((*inbuf)->bytes + (*inbuf)->end, data, len);
    (*inbuf)->end += len;
    return true;
}

void inbuf_consume(struct input_buffer **inbuf, struct blocks *blocks, size_t len)
{
    struct input_buffer *old = *inbuf;
    if (!len)
        return;
    old->start += len;
    if (inbuf_len(old) == 0) {
        *inbuf = NULL;
        block_give(blocks, old, old->size);
    } else if (old->size > SMALL_BUFFER && inbuf_len(old) < old->size / MAX_SLACK_FACTOR) {
        move(inbuf, blocks, 0); /* if this fails, the large block serves on */
    }
}
