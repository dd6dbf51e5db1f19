#include "sched/inbox.h"

/* Lives in `tail` and `admitted`, so that refusal and acceptance are one atomic step. */
#define CLOSED (UINT64_C(1) << 63)

enum { PREFETCH_SLOTS = 128 };

uint64_t inbox_claimed(const struct inbox *inbox)
{
    return atomic_load(&inbox->tail) & ~CLOSED;
}

void inbox_init(struct inbox *inbox, struct inbox_slot *slots, uint64_t capacity,
                uint64_t admission_limit)
{
    *inbox = (struct inbox){.admission_limit = admission_limit};
    inbox_refit(inbox, slots, capacity);
    inbox_grant(inbox);
}

struct inbox_slot *inbox_refit(struct inbox *inbox, struct inbox_slot *slots, uint64_t capacity)
{
    assert((capacity & (capacity - 1)) == 0 && inbox_may_refit(inbox));
    struct inbox_slot *old = inbox->slots;
    inbox->slots = slots;
    inbox->capacity = capacity;
    return old;
}

void inbox_grant(struct inbox *inbox)
{
    atomic_store_explicit(&inbox->room_until, inbox->head + inbox->capacity, memory_order_release);
}

static uint64_t granted(const struct inbox *inbox)
{
    return atomic_load_explicit(&inbox->room_until, memory_order_acquire);
}

bool inbox_exhausted(const struct inbox *inbox)
{
    return inbox_claimed(inbox) == granted(inbox);
}

uint64_t inbox_revoke(struct inbox *inbox)
{
    const uint64_t head = inbox->head, end = granted(inbox);
    if (!atomic_compare_exchange_strong(&inbox->tail, &(uint64_t){head}, end))
        return 0;
    inbox->head = end;
    return end - head;
}

enum inbox_verdict inbox_claim(struct inbox *inbox, uint64_t *position)
{
    uint64_t tail = atomic_load_explicit(&inbox->tail, memory_order_relaxed);
    do {
        if (unlikely(tail >= granted(inbox)))
            return tail & CLOSED ? INBOX_CLOSED : INBOX_FULL;
    } while (!atomic_compare_exchange_weak(&inbox->tail, &tail, tail + 1));
    *position = tail;
    return INBOX_OK;
}

static struct inbox_slot *slot_at(const struct inbox *inbox, uint64_t position)
{
    return &inbox->slots[position & (inbox->capacity - 1)];
}

void inbox_fill(struct inbox *inbox, uint64_t position, void (*run)(void *), void *arg)
{
    /* The next claim waits for these stores, and the owner's CPU has had the slots last. */
    prefetch_to_write(slot_at(inbox, position + PREFETCH_SLOTS));
    struct inbox_slot *slot = slot_at(inbox, position);
    assert(run); /* NULL would mean not filled, and hold up all that follows */
    slot->arg = arg;
    atomic_store_explicit(&slot->run, run, memory_order_release);
}

enum inbox_verdict inbox_admit(struct inbox *inbox)
{
    uint64_t admitted = atomic_load_explicit(&inbox->admitted, memory_order_relaxed);
    do {
        if (admitted >= inbox->admission_limit)
            return admitted & CLOSED ? INBOX_CLOSED : INBOX_FULL;
    } while (!atomic_compare_exchange_weak(&inbox->admitted, &admitted, admitted + 1));
    return INBOX_OK;
}

void inbox_push(struct inbox *inbox, struct inbox_node *node)
{
    node->ticket = inbox_claimed(inbox);
    node->next = atomic_load_explicit(&inbox->nodes, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&inbox->nodes, &node->next, node))
        ;
}

bool inbox_is_newest(const struct inbox *inbox, const struct inbox_node *node)
{
    return atomic_load(&inbox->nodes) == node && inbox_claimed(inbox) == node->ticket;
}

bool inbox_must_wake(struct inbox *inbox)
{
    return atomic_load(&inbox->asleep) && atomic_exchange(&inbox->asleep, false);
}

void inbox_close(struct inbox *inbox)
{
    atomic_fetch_or(&inbox->admitted, CLOSED);
    atomic_fetch_or(&inbox->tail, CLOSED);
}

bool inbox_closed(const struct inbox *inbox)
{
    return atomic_load(&inbox->admitted) & CLOSED;
}

void inbox_begin_pass(struct inbox *inbox)
{
    /* The tail is read first, so every node that its sender pushed before one of this pass's
     * slots is among those taken below. */
    inbox->pass_end = inbox_claimed(inbox);
    if (!atomic_load(&inbox->nodes))
        return;

    struct inbox_node *newest = atomic_exchange(&inbox->nodes, NULL);
    struct inbox_node *oldest = NULL;
    for (struct inbox_node *node = newest, *older; node; node = older) {
        older = node->next;
        node->next = oldest;
        oldest = node;
    }
    if (inbox->taken)
        inbox->taken_last->next = oldest;
    else
        inbox->taken = oldest;
    inbox->taken_last = newest;
}

static void return_admissions(struct inbox *inbox)
{
    if (inbox->pass_admitted)
        atomic_fetch_sub(&inbox->admitted, inbox->pass_admitted);
    inbox->pass_admitted = 0;
}

bool inbox_next(struct inbox *inbox, struct inbox_task *task)
{
    const struct inbox_node *node = inbox->taken;
    if (node && node->ticket <= inbox->head) {
        inbox->taken = node->next;
        inbox->pass_admitted += node->admitted;
        if (inbox->pass_admitted > INBOX_ADMISSION_LAG)
            return_admissions(inbox);
        *task = node->task;
        return true;
    }
    if (inbox->head == inbox->pass_end)
        return false;

    if (inbox->pass_end - inbox->head > PREFETCH_SLOTS)
        prefetch_to_write(slot_at(inbox, inbox->head + PREFETCH_SLOTS));
    struct inbox_slot *slot = slot_at(inbox, inbox->head);
    void (*const run)(void *) = atomic_load_explicit(&slot->run, memory_order_acquire);
    if (!run)
        return false; /* claimed, and not yet filled */
    *task = (struct inbox_task){run, slot->arg, 0};
    atomic_store_explicit(&slot->run, NULL, memory_order_relaxed); /* released with the grant */
    inbox->head++;
    return true;
}

void inbox_end_pass(struct inbox *inbox)
{
    return_admissions(inbox);
}

bool inbox_empty(const struct inbox *inbox)
{
    return !inbox->taken && inbox_claimed(inbox) == inbox->head && !atomic_load(&inbox->nodes);
}

uint64_t inbox_waiting(const struct inbox *inbox)
{
    return inbox_claimed(inbox) - inbox->head + (atomic_load(&inbox->admitted) & ~CLOSED) -
           inbox->pass_admitted;
}

bool inbox_may_sleep(struct inbox *inbox)
{
    atomic_store(&inbox->asleep, true);
    return inbox_empty(inbox);
}

void inbox_awake(struct inbox *inbox)
{
    /* Relaxed: a sender that still sees it set only wakes the owner needlessly. */
    atomic_store_explicit(&inbox->asleep, false, memory_order_relaxed);
}
