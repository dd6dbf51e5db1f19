#include "net/segments.h"

#include <lull/buf.h>

#include <string.h>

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

bool segments_borrow(struct segments *chain, struct blocks *blocks, struct lease *lease,
                     const void *data, size_t len)
{
    struct segment *segment = add(chain, blocks, sizeof *segment);
    if (unlikely(!segment))
        return false;
    lease_join(lease);
    chain->loans++;
    segment->lease = lease;
    segment->start = lease->data + ((const char *)data - lease->data);
    segment->end = segment->start + len;
    return true;
}

static void discard(struct segments *chain, struct blocks *blocks, struct segment *segment)
{
    lull_buf *buf = segment->buf;
    if (segment->lease) {
        lease_leave(segment->lease);
        chain->loans--;
    }
    block_give(blocks, segment, segment->size);
    if (buf)
        lull_buf_unref(buf);
}

bool segments_repay(struct segments *chain, struct blocks *blocks)
{
    for (struct segment **link = &chain->first; chain->loans; link = &(*link)->next) {
        struct segment *loan = *link;
        if (!loan->lease)
            continue;
        const size_t len = (size_t)(loan->end - loan->start);
        struct segments copy = {0};
        char *to = segments_extend(&copy, blocks, len);
        if (!to)
            return false;
        memcpy(to, loan->start, len);
        copy.first->next = loan->next;
        *link = copy.first;
        if (chain->last == loan)
            chain->last = copy.first;
        discard(chain, blocks, loan);
    }
    return true;
}

size_t segments_gather(const struct segments *chain, struct iovec *pieces, unsigned *count,
                       size_t max_bytes)
{
    const unsigned max_pieces = *count;
    size_t total = 0;
    *count = 0;
    for (const struct segment *segment = chain->first;
         segment && total < max_bytes && *count < max_pieces; segment = segment->next) {
        const size_t len = min_u64((size_t)(segment->end - segment->start), max_bytes - total);
        pieces[(*count)++] = (struct iovec){segment->start, len};
        total += len;
    }
    return total;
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
        discard(chain, blocks, segment);
    }
}
