/* An intrusive first-in, first-out queue with one pointer per item. A zeroed queue is empty. */
#ifndef SCHED_LINKED_QUEUE_H
#define SCHED_LINKED_QUEUE_H

#include "sched/base.h"

struct queue_link {
    struct queue_link *next;
};

struct queue {
    struct queue_link *first, *last;
};

static inline void queue_push(struct queue *queue, struct queue_link *link)
{
    link->next = NULL;
    if (queue->first)
        queue->last->next = link;
    else
        queue->first = link;
    queue->last = link;
}

/* NULL if the queue is empty. */
static inline struct queue_link *queue_pop(struct queue *queue)
{
    struct queue_link *link = queue->first;
    if (link)
        queue->first = link->next;
    return link;
}

/* Takes every item, so that what is pushed during a pass waits for the next. */
static inline struct queue queue_take(struct queue *queue)
{
    const struct queue taken = *queue;
    *queue = (struct queue){0};
    return taken;
}

#endif
