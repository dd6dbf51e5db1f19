#include "net/segments.h"

#include <lull/buf.h>

/* A run of small sends gets ever larger blocks, so that it leaves in few pieces. */
enum { FIRST_BLOCK = 2 << 10, GROWTH = 4, LARGEST_GROWN_BLOCK = 64 << 10 };

static struct segment *add(struct segments *chain, struct blocks *blocks, size_t wanted)
{
    const size_t size = block_size(wanted);
    struct segment *segment = block_take(blocks, size);
    if (unlikely(!segment))
        return NULL;
    *segment = (struct segment){.start = segment->bytes, .end = segment->bytes, .size = size};
    if (chain->first)
        chain->last->next = segment;
    else
        chain->first = segment;
    chain->last = segment;
    return segment;
}

char *segments_extend(struct segments *chain, struct blocks *blocks, size_t len)
{
    if (!chain->first || segments_room(chain) < len) {
        const size_t usual =
            chain->first ? min_u64(chain->last->size * GROWTH, LARGEST_GROWN_BLOCK) : FIRST_BLOCK;
        if (unlikely(len > SIZE_MAX / 2) ||
            !add(chain, blocks, max_u64(sizeof(struct segment) + len, usual)))
            return NULL;
    }
    chain->last->end += len;
    return chain->last->end - len;
}

bool segments_share(struct segments *chain, struct blocks *blocks, lull_buf *buf)
{
    struct segment *segment = add(chain, blocks, sizeof *segment);
    if (unlikely(!segment))
        return false;
    segment->buf = lull_buf_ref(buf);
    segment->start = lull_buf_data(buf);
    segment->end = segment->start + lull_buf_len(buf);
    return true;
}

unsigned segments_gather(const struct segments *chain, struct iovec *pieces, unsigned max_pieces,
                         size_t max_bytes)
{
    unsigned count = 0;
    for (const struct segment *segment = chain->first; segment && max_bytes && count < max_pieces;
         segment = segment->next) {
        const size_t len = min_u64((size_t)(segment->end - segment->start), max_bytes);
        pieces[count++] = (struct iovec){segment->start, len};
        max_bytes -= len;
    }
    return count;
}

void segments_consume(struct segments *chain, struct blocks *blocks, size_t len)
{
    for (struct segment *segment; (segment = chain->first);) {
        const size_t has = (size_t)(segment->end - segment->start);
        if (len < has) {
            segment->start += len;
            return;
        }
        len -= has;
        chain->first = segment->next;
        lull_buf *buf = segment->buf;
        block_give(blocks, segment, segment->size);
        if (buf)
            lull_buf_unref(buf);
    }
}
