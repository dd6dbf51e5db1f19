#include "net/queue/buf.h"

#include "runtime/memory/alloc.h"
#include "sched/base.h"

#include <errno.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

struct lull_buf {
    atomic_size_t references;
    /* A runtime's tag in the high half, and in the low half how many of its queues refer to the
     * buffer. They have one reference between them. A queue of any other runtime has its own. */
    _Atomic uint64_t queues;
    struct queue_link released;
    void *data;
    size_t len;
    _Atomic uint64_t name; /* these two are relaxed: workers that race on them only copy more */
    atomic_bool sent;
    lull_task_fn *release;
    void *arg;
    alignas(max_align_t) char bytes[];
};

static _Atomic uint64_t last_name; /* it orders nothing */

static int make(lull_buf **out, size_t room, size_t len)
{
    lull_buf *buf = room < SIZE_MAX / 2 ? mem_alloc(sizeof *buf + room) : NULL;
    *out = buf;
    if (!buf)
        return -ENOMEM;
    *buf = (lull_buf){.references = 1, .data = buf->bytes, .len = len};
    return 0;
}

int lull_buf_new(lull_buf **out, const void *data, size_t len)
{
    const int error = make(out, len, len);
    if (!error && data)
        memcpy((*out)->bytes, data, len);
    return error;
}

int lull_buf_wrap(lull_buf **out, void *data, size_t len, lull_task_fn *release, void *arg)
{
    const int error = make(out, 0, len);
    if (!error) {
        (*out)->data = data;
        (*out)->release = release;
        (*out)->arg = arg;
    }
    return error;
}

void *lull_buf_data(const lull_buf *buf)
{
    return buf->data;
}

size_t lull_buf_len(const lull_buf *buf)
{
    return buf->len;
}

uint64_t buf_name(const lull_buf *buf)
{
    return atomic_load_explicit(&buf->name, memory_order_relaxed);
}

bool buf_note_send(lull_buf *buf)
{
    if (!atomic_load_explicit(&buf->sent, memory_order_relaxed)) {
        atomic_store_explicit(&buf->sent, true, memory_order_relaxed);
        return false;
    }
    if (!buf_name(buf))
        atomic_store_explicit(&buf->name, ++last_name, memory_order_relaxed);
    return true;
}

lull_buf *lull_buf_ref(lull_buf *buf)
{
    /* Relaxed: the caller's own reference keeps it alive. */
    atomic_fetch_add_explicit(&buf->references, 1, memory_order_relaxed);
    return buf;
}

/* Every holder releases its last use to the one that frees. */
static bool drop_reference(lull_buf *buf)
{
    return atomic_fetch_sub_explicit(&buf->references, 1, memory_order_acq_rel) == 1;
}

void buf_release(struct queue_link *link)
{
    lull_buf *buf = container_of(link, lull_buf, released);

    if (buf->release)
        buf->release(buf->arg);
    mem_free(buf);
}

void lull_buf_unref(lull_buf *buf)
{
    if (buf && drop_reference(buf))
        buf_release(&buf->released);
}

static uint32_t queue_count(uint64_t queues)
{
    return (uint32_t)queues;
}

static bool counts_for(uint64_t queues, uint32_t tag)
{
    return queue_count(queues) && queues >> 32 == tag;
}

static size_t memory_of(const lull_buf *buf)
{
    return mem_footprint(sizeof *buf + buf->len);
}

size_t buf_enqueue(lull_buf *buf, uint32_t tag)
{
    uint64_t queues = atomic_load_explicit(&buf->queues, memory_order_relaxed);

    while (!queue_count(queues) || counts_for(queues, tag)) {
        const bool first = !queue_count(queues);
        if (!atomic_compare_exchange_weak(&buf->queues, &queues,
                                          first ? (uint64_t)tag << 32 | 1 : queues + 1))
            continue;
        if (!first)
            return 0;
        break;
    }
    lull_buf_ref(buf);
    return memory_of(buf);
}

size_t buf_dequeue(lull_buf *buf, uint32_t tag, struct queue *releases)
{
    const size_t size = memory_of(buf);
    uint64_t queues = atomic_load_explicit(&buf->queues, memory_order_relaxed);

    while (counts_for(queues, tag)) {
        if (!atomic_compare_exchange_weak(&buf->queues, &queues, queues - 1))
            continue;
        if (queue_count(queues) > 1)
            return 0;
        break;
    }
    if (!drop_reference(buf))
        return size;
    if (buf->release)
        queue_push(releases, &buf->released);
    else
        mem_free(buf);
    return size;
}

size_t buf_share(const lull_buf *buf)
{
    return memory_of(buf) /
           max_u64(queue_count(atomic_load_explicit(&buf->queues, memory_order_relaxed)), 1);
}
