#include "net/queue/share.h"

#include "net/queue/buf.h"

bool share_begin(struct conn_set *set, lull_buf *buf)
{
    struct memory_budget *budget = set->throttle.budget;
    const size_t size = buf_enqueue(buf, budget->tag);

    if (!size || budget_charge(budget, size))
        return true;
    /* Another queue may have joined meanwhile, and then it is that one's end that will uncharge. */
    atomic_fetch_add(&budget->common, size);
    struct queue none = {0};
    budget_uncharge(budget, buf_dequeue(buf, budget->tag, &none));
    assert(!none.first); /* the caller has a reference too */
    return false;
}

void share_end(struct conn_set *set, lull_buf *buf)
{
    struct memory_budget *budget = set->throttle.budget;
    const size_t size = buf_dequeue(buf, budget->tag, &set->releases);

    if (!size)
        return;
    budget_uncharge(budget, size);
    blocks_note_freed(&set->worker->blocks, size);
    if (set->releases.first)
        worker_defer(set->worker, &set->end_of_turn);
}

void share_run_releases(struct conn_set *set)
{
    struct queue due = queue_take(&set->releases);

    for (struct queue_link *link; (link = queue_pop(&due));)
        buf_release(link);
}
