#include "net/queue/segments.h"

#include "net/queue/buf.h"
#include "net/queue/share.h"

#include <string.h>

/* A run of small sends gets ever larger blocks, so that it leaves in few pieces. */
enum { FIRST_BLOCK = 2 << 10, GROWTH = 4, LARGEST_GROWN_BLOCK = 64 << 10 };

struct segment *segment_new(struct blocks *blocks, size_t len)
{
    const size_t size = block_size(sizeof(struct segment) + len);
    struct segment *segment = likely(len < SIZE_MAX / 2) ? block_take(blocks, size) : NULL;
    if (likely(segment))
        *segment = (struct segment){.start = segment->bytes, .end = segment->bytes, .size = size};
    return segment;
}

static struct conn_set *set_of(struct blocks *blocks)
{
    return set_of_worker(container_of(blocks, lull_worker, blocks));
}

void segment_free(struct blocks *blocks, struct segment *segment)
{
    const struct segment was = *segment;
    if (unlikely(was.kind == SEGMENT_FILE))
        open_file_release(segment_file(segment)->file);
    block_give(blocks, segment, was.size);
    if (was.kind == SEGMENT_BORROWED)
        recv_buffer_unref(was.buffer);
    else if (was.kind == SEGMENT_SHARED)
        share_end(set_of(blocks), was.buf);
}

static struct segment *add(struct segments *chain, struct blocks *blocks, enum segment_kind kind,
                           size_t len)
{
    struct segment *segment = segment_new(blocks, len);
    if (unlikely(!segment))
        return NULL;
    segment->kind = kind;
    chain->borrowed += kind == SEGMENT_BORROWED;
    chain->files += kind == SEGMENT_FILE;
    if (chain->first)
        chain->last->next = segment;
    else
        chain->first = segment;
    chain->last = segment;
    return segment;
}

static void discard(struct segments *chain, struct blocks *blocks, struct segment *segment)
{
    chain->borrowed -= segment->kind == SEGMENT_BORROWED;
    chain->files -= segment->kind == SEGMENT_FILE;
    segment_free(blocks, segment);
}

char *segments_extend(struct segments *chain, struct blocks *blocks, size_t len, size_t expected)
{
    if (!chain->first || segments_room(chain) < len) {
        const size_t wanted = chain->first
                                  ? chain->last->size * GROWTH
                                  : max_u64(FIRST_BLOCK, sizeof(struct segment) + expected);
        const size_t usual = min_u64(wanted, LARGEST_GROWN_BLOCK);
        if (!add(chain, blocks, SEGMENT_COPY, max_u64(len, usual - sizeof(struct segment))))
            return NULL;
    }
    chain->last->end += len;
    return chain->last->end - len;
}

bool segments_share(struct segments *chain, struct blocks *blocks, lull_buf *buf)
{
    if (unlikely(!share_begin(set_of(blocks), buf)))
        return false;
    struct segment *segment = add(chain, blocks, SEGMENT_SHARED, 0);
    if (unlikely(!segment)) {
        share_end(set_of(blocks), buf);
        return false;
    }
    segment->buf = buf;
    segment->start = lull_buf_data(buf);
    segment->end = segment->start + lull_buf_len(buf);
    return true;
}

bool segments_borrow(struct segments *chain, struct blocks *blocks, struct recv_buffer *buffer,
                     const void *data, size_t len)
{
    struct segment *segment = add(chain, blocks, SEGMENT_BORROWED, 0);
    if (unlikely(!segment))
        return false;
    recv_buffer_ref(buffer);
    segment->buffer = buffer;
    segment->start = buffer->data + ((const char *)data - buffer->data);
    segment->end = segment->start + len;
    return true;
}

bool segments_add_file(struct segments *chain, struct blocks *blocks, struct file_range range)
{
    struct segment *segment = add(chain, blocks, SEGMENT_FILE, sizeof range);
    if (segment)
        *segment_file(segment) = range;
    return segment != NULL;
}

void segments_replace(struct segments *chain, struct blocks *blocks, struct segment **link,
                      struct segment *fresh)
{
    struct segment *old = *link;
    fresh->next = old->next;
    *link = fresh;
    if (chain->last == old)
        chain->last = fresh;
    discard(chain, blocks, old);
}

bool segments_copy_borrowed(struct segments *chain, struct blocks *blocks)
{
    for (struct segment **link = &chain->first; chain->borrowed; link = &(*link)->next) {
        const struct segment *lent = *link;
        if (lent->kind != SEGMENT_BORROWED)
            continue;
        struct segment *copy = segment_new(blocks, segment_len(lent));
        if (!copy)
            return false;
        copy->end = mempcpy(copy->start, lent->start, segment_len(lent));
        segments_replace(chain, blocks, link, copy);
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
         segment && segment->kind != SEGMENT_FILE && total < max_bytes && *count < max_pieces;
         segment = segment->next) {
        const size_t len = min_u64(segment_len(segment), max_bytes - total);
        pieces[(*count)++] = (struct iovec){segment->start, len};
        total += len;
    }
    return total;
}

static void drop_first(struct segments *chain, struct blocks *blocks)
{
    struct segment *segment = chain->first;
    chain->first = segment->next;
    discard(chain, blocks, segment);
}

void segments_consume(struct segments *chain, struct blocks *blocks, size_t len)
{
    while (len && len >= segment_len(chain->first)) {
        len -= segment_len(chain->first);
        drop_first(chain, blocks);
    }
    if (len)
        chain->first->start += len;
}

size_t segments_memory(const struct segments *chain)
{
    size_t total = 0;
    for (const struct segment *segment = chain->first; segment; segment = segment->next)
        total += mem_footprint(segment->size) +
                 (segment->kind == SEGMENT_SHARED ? buf_share(segment->buf) : 0);
    return total;
}

void segments_clear(struct segments *chain, struct blocks *blocks)
{
    while (chain->first)
        drop_first(chain, blocks);
}
