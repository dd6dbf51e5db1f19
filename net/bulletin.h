/* A turn's small shared buffers, copied end to end into one page. A queue that gets them all refers
 * to one stretch of it, so a burst to many subscribers is one piece each and one copy in all. A
 * zeroed bulletin is empty. */
#ifndef NET_BULLETIN_H
#define NET_BULLETIN_H

#include <lull/buf.h>

#include <string.h>

enum { BULLETIN_PAGE = 15 << 10 };

struct bulletin {
    lull_buf *page;
    char *last, *end;      /* the newest message */
    const char *turned_at; /* where the page before ended; only compared */
};

/* Makes this the newest message, unless it is already. False if there is no memory. */
static inline bool bulletin_post(struct bulletin *bulletin, const void *data, size_t len)
{
    if ((size_t)(bulletin->end - bulletin->last) == len && memcmp(bulletin->last, data, len) == 0)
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
    bulletin->end = mempcpy(bulletin->last, data, len);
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
