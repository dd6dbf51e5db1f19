#include "runtime/loop/cells.h"

#include "runtime/memory/alloc.h"

#include <lull/task.h>

enum { FEWEST_CELLS = 1 << 12, MOST_CELLS = 1 << 18, GROWTH = 4 };

static struct inbox_cell *cells_new(uint64_t count)
{
    return mem_zalloc(count * sizeof(struct inbox_cell));
}

bool cells_init(struct inbox *inbox)
{
    struct inbox_cell *cells = cells_new(FEWEST_CELLS);
    /* The notes alone must reach the limit: a ring that is about to grow takes nothing. */
    if (cells)
        inbox_init(inbox, cells, FEWEST_CELLS, LULL_MAX_WAITING + INBOX_ADMISSION_LAG);
    return cells != NULL;
}

void cells_free(struct inbox *inbox)
{
    mem_free(inbox->cells);
}

/* Without memory, the old ring goes on serving. */
static void resize(struct inbox *inbox, uint64_t count)
{
    struct inbox_cell *cells = cells_new(count);
    if (cells)
        mem_free(inbox_refit(inbox, cells, count));
    inbox_grant(inbox);
}

void cells_grant(struct inbox *inbox)
{
    if (likely(!inbox_exhausted(inbox)) || inbox->capacity == MOST_CELLS)
        inbox_grant(inbox);
    else if (inbox_may_refit(inbox))
        resize(inbox, inbox->capacity * GROWTH);
}

uint64_t cells_shrink(struct inbox *inbox)
{
    const uint64_t revoked = inbox->capacity > FEWEST_CELLS ? inbox_revoke(inbox) : 0;
    if (revoked)
        resize(inbox, FEWEST_CELLS);
    return revoked;
}
