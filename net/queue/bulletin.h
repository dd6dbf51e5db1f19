/* A turn's small shared buffers, copied end to end into one page. A queue that gets them all refers
 * to one stretch of it, so a burst to many subscribers is one piece each and one copy in all. A
 * zeroed bulletin is empty. */
#ifndef NET_QUEUE_BULLETIN_H
#define NET_QUEUE_BULLETIN_H

#include "net/queue/buf.h"

#include <string.h>

enum { BULLETIN_PAGE = 15 << 10, LARGEST_POSTED = 2 << 10 };

struct bulletin {
    lull_buf *page;
    char *last, *end;      /* the newest message */
    uint64_t name;         /* of its buffer */
    const char *turned_at; /* where the page before ended; only compared */
};

/* Makes a buffer that has a name the newest message, unless it is already. False if there is no
 * memory. */
static inline bool bulletin_post(struct bulletin *bulletin, const lull_buf *buf)
{
    const size_t len = lull_buf_len(buf);
    if (buf_name(buf) == bulletin->name)
        return true;
    if (!bulletin->page ||
        (size_t)(bulletin->end - (char *)lull_buf_data(bulletin->page)) + len > BULLETIN_PAGE) {
        lull_buf *page;
        if (lull_buf_new(&page, NULL, BULLETIN_PAGE))
            return false;
        lull_buf_unref(bulletin->page);
        *bulletin = (struct bulletin){page, .end = lull_buf_data(page), .turned_at = bulletin->end};
    }
    bulletin->last = bulletin->end;
    bulletin->end = mempcpy(bulletin->last, lull_buf_data(buf), len);
    bulletin->name = buf_name(buf);
    return true;
}

static inline void bulletin_clear(struct bulletin *bulletin)
{
    if (!bulletin->page)
        return;
    lull_buf_unref(bulletin->page);
    *bulletin = (struct bulletin){0};
}

#endif
