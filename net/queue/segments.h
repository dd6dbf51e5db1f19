/* The bytes of an output queue, as a chain of segments. A zeroed chain is empty. */
#ifndef NET_QUEUE_SEGMENTS_H
#define NET_QUEUE_SEGMENTS_H

#include "net/queue/open_file.h"
#include "runtime/driver/recv_buffer.h"
#include "runtime/memory/blocks.h"

#include <lull/base.h>

#include <sys/uio.h>

enum segment_kind {
    SEGMENT_COPY,     /* a run of sends, in the segment's own bytes */
    SEGMENT_SHARED,   /* a reference to a lull_buf */
    SEGMENT_BORROWED, /* bytes in a receive buffer */
    SEGMENT_FILE      /* a range that is not in memory yet; `bytes` has a struct file_range */
};

struct segment {
    struct segment *next;
    char *start, *end; /* what has yet to be sent */
    size_t size;       /* of the block */
    union {
        lull_buf *buf;
        struct recv_buffer *buffer;
    };
    enum segment_kind kind;
    _Alignas(uint64_t) char bytes[];
};

struct file_range {
    int fd;
    uint64_t offset, len;
    struct open_file *file; /* keeps `fd` open; NULL if an abandoned read has taken it */
};

struct segments {
    struct segment *first, *last;
    unsigned borrowed, files;
};

static inline size_t segment_len(const struct segment *segment)
{
    return (size_t)(segment->end - segment->start);
}

static inline struct file_range *segment_file(struct segment *segment)
{
    return (void *)segment->bytes;
}

/* How much can be copied to the end of the last segment, which exists. Bytes in flight stay put. */
static inline size_t segments_room(const struct segments *chain)
{
    const struct segment *last = chain->last;
    return last->kind == SEGMENT_COPY ? (size_t)((const char *)last + last->size - last->end) : 0;
}

/* An empty segment with room for `len` bytes, in no chain. NULL if there is no memory. */
struct segment *segment_new(struct blocks *blocks, size_t len);
void segment_free(struct blocks *blocks, struct segment *segment);

/* These add to the end, and give NULL or false if there is no memory. The first returns `len` bytes
 * for the caller to fill in; `expected` is a guess at all that an empty chain will get, or 0. */
char *segments_extend(struct segments *chain, struct blocks *blocks, size_t len, size_t expected);
bool segments_share(struct segments *chain, struct blocks *blocks, lull_buf *buf);
bool segments_borrow(struct segments *chain, struct blocks *blocks, struct recv_buffer *buffer,
                     const void *data, size_t len);
bool segments_add_file(struct segments *chain, struct blocks *blocks, struct file_range range);

/* Puts `fresh` in the place of the segment that `link` points to, which is freed. */
void segments_replace(struct segments *chain, struct blocks *blocks, struct segment **link,
                      struct segment *fresh);

/* Replaces every borrowed segment by a copy. None may be in flight. False if there is no memory. */
bool segments_copy_borrowed(struct segments *chain, struct blocks *blocks);

/* Describes the front of the chain, as far as the first file, in at most `*count` pieces. Returns
 * the number of bytes. */
size_t segments_gather(const struct segments *chain, struct iovec *pieces, unsigned *count,
                       size_t max_bytes);

/* Drops `len` bytes that were gathered. */
void segments_consume(struct segments *chain, struct blocks *blocks, size_t len);

/* What clearing the chain would give back. */
size_t segments_memory(const struct segments *chain);

void segments_clear(struct segments *chain, struct blocks *blocks);

#endif
