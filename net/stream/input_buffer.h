/* Input that a connection keeps for itself, in one piece, so that it pins no receive buffer. A NULL
 * inbuf is empty, and an empty one is NULL. Every operation takes amortised linear time. */
#ifndef NET_STREAM_INPUT_BUFFER_H
#define NET_STREAM_INPUT_BUFFER_H

#include "runtime/memory/blocks.h"

struct input_buffer {
    size_t size; /* of the block */
    size_t start, end;
    size_t scanned;  /* a decoder's place */
    size_t expected; /* how long the message at the front is thought to be, or 0 */
    char bytes[];
};

static inline size_t inbuf_len(const struct input_buffer *inbuf)
{
    return inbuf ? inbuf->end - inbuf->start : 0;
}

static inline const char *inbuf_data(const struct input_buffer *inbuf)
{
    return inbuf->bytes + inbuf->start;
}

/* False if there is no memory; the buffer is then as it was. */
bool inbuf_append(struct input_buffer **inbuf, struct blocks *blocks, const char *data, size_t len);

void inbuf_consume(struct input_buffer **inbuf, struct blocks *blocks, size_t len);

#endif
