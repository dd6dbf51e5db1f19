#include "sched/inbox.h"

/* Lives in `tail` and `admitted`, so that refusal and acceptance are one atomic step. */
#define CLOSED (UINT64_C(1) << 63)

enum { PREFETCH_CELLS = 128 };

uint64_t inbox_claimed(const struct inbox *inbox)
{
    return atomic_load(&inbox->tail) & ~CLOSED;
}

void inbox_init(struct inbox *inbox, struct inbox_cell *cells, uint64_t capacity,
                uint64_t admission_limit)
{
    *inbox = (struct inbox){.admission_limit = admission_limit};
    inbox_refit(inbox, cells, capacity);
    inbox_grant(inbox);
}

struct inbox_cell *inbox_refit(struct inbox *inbox, struct inbox_cell *cells, uint64_t capacity)
{
    assert((capacity & (capacity - 1)) == 0 && inbox_may_refit(inbox));
    struct inbox_cell *old = inbox->cells;
    inbox->cells = cells;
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

static struct inbox_cell *cell_at(const struct inbox *inbox, uint64_t position)
{
    return &inbox->cells[position & (inbox->capacity - 1)];
}

void inbox_fill(struct inbox *inbox, uint64_t position, void (*run)(void *), void *arg)
{
    /* The next claim waits for these stores, and the owner's CPU has had the cells last. */
    prefetch_to_write(cell_at(inbox, position + PREFETCH_CELLS));
    struct inbox_cell *cell = cell_at(inbox, position);
    cell->arg = arg;
    atomic_store_explicit(&cell->run, run, memory_order_release);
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

void inbox_push(struct inbox *inbox, struct inbox_node *note)
{
    note->ticket = inbox_claimed(inbox);
    note->next = atomic_load_explicit(&inbox->notes, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&inbox->notes, &note->next, note))
        ;
}

bool inbox_is_newest(const struct inbox *inbox, const struct inbox_node *note)
{
    return atomic_load(&inbox->notes) == note && inbox_claimed(inbox) == note->ticket;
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
    /* The tail is read first, so every note that its sender pushed before one of this pass's
     * cells is among those taken below. */
    inbox->pass_end = inbox_claimed(inbox);
    if (!atomic_load(&inbox->notes))
        return;

    struct inbox_node *newest = atomic_exchange(&inbox->notes, NULL);
    struct inbox_node *oldest = NULL;
    for (struct inbox_node *note = newest, *older; note; note = older) {
        older = note->next;
        note->next = oldest;
        oldest = note;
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
    const struct inbox_node *note = inbox->taken;
    if (note && note->ticket <= inbox->head) {
        inbox->taken = note->next;
        inbox->pass_admitted += note->admitted;
        if (inbox->pass_admitted > INBOX_ADMISSION_LAG)
            return_admissions(inbox);
        *task = note->task;
        return true;
    }
    if (inbox->head == inbox->pass_end)
        return false;

    if (inbox->pass_end - inbox->head > PREFETCH_CELLS)
        prefetch_to_write(cell_at(inbox, inbox->head + PREFETCH_CELLS));
    struct inbox_cell *cell = cell_at(inbox, inbox->head);
    void (*const run)(void *) = atomic_load_explicit(&cell->run, memory_order_acquire);
    if (!run)
        return false; /* claimed, and not yet filled */
    *task = (struct inbox_task){run, cell->arg, 0};
    atomic_store_explicit(&cell->run, NULL, memory_order_relaxed); /* released with the grant */
    inbox->head++;
    return true;
}

void inbox_end_pass(struct inbox *inbox)
{
    return_admissions(inbox);
}

bool inbox_empty(const struct inbox *inbox)
{
    return !inbox->taken && inbox_claimed(inbox) == inbox->head && !atomic_load(&inbox->notes);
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
