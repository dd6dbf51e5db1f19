#include "runtime/loop/task_ring.h"

#include "runtime/memory/alloc.h"

#include <lull/task.h>

enum { FEWEST_SLOTS = 1 << 12, MOST_SLOTS = 1 << 18, GROWTH = 4 };

static struct inbox_slot *slots_new(uint64_t count)
{
    return mem_zalloc(count * sizeof(struct inbox_slot));
}

bool task_ring_init(struct inbox *inbox)
{
    struct inbox_slot *slots = slots_new(FEWEST_SLOTS);
    /* The nodes alone must reach the limit: a ring that is about to grow takes nothing. */
    if (slots)
        inbox_init(inbox, slots, FEWEST_SLOTS, LULL_MAX_WAITING + INBOX_ADMISSION_LAG);
    return slots != NULL;
}

void task_ring_free(struct inbox *inbox)
{
    mem_free(inbox->slots);
}

/* Without memory, the old ring goes on serving. */
static void resize(struct inbox *inbox, uint64_t count)
{
    struct inbox_slot *slots = slots_new(count);
    if (slots)
        mem_free(inbox_refit(inbox, slots, count));
    inbox_grant(inbox);
}

void task_ring_grant(struct inbox *inbox)
{
    if (likely(!inbox_exhausted(inbox)) || inbox->capacity == MOST_SLOTS)
        inbox_grant(inbox);
    else if (inbox_may_refit(inbox))
        resize(inbox, inbox->capacity * GROWTH);
}

uint64_t task_ring_shrink(struct inbox *inbox)
{
    const uint64_t revoked = inbox->capacity > FEWEST_SLOTS ? inbox_revoke(inbox) : 0;
    if (revoked)
        resize(inbox, FEWEST_SLOTS);
    return revoked;
}
