/* An intrusive, circular, doubly linked list. A head is a link that belongs to no item. */
#ifndef SCHED_LIST_H
#define SCHED_LIST_H

#include "sched/base.h"

struct list {
    struct list *next, *prev;
};

/* The body may unlink `link`, but no other. */
#define list_each(link, head)                                                                      \
    for (struct list * (link) = (head)->next, *link##_next = (link)->next; (link) != (head);       \
         (link) = link##_next, link##_next = (link)->next)

static inline void list_init(struct list *head)
{
    head->next = head->prev = head;
}

static inline bool list_empty(const struct list *head)
{
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
    link->next = head;
    link->prev = head->prev;
    head->prev->next = link;
    head->prev = link;
}

static inline void list_prepend(struct list *head, struct list *link)
{
    list_append(head->next, link);
}

static inline void list_unlink(struct list *link)
{
    link->prev->next = link->next;
    link->next->prev = link->prev;
}

/* Unlinks and returns the first item of a list that has one. */
static inline struct list *list_shift(struct list *head)
{
    struct list *link = head->next;
    head->next = link->next;
    link->next->prev = head;
    return link;
}

/* Moves every item of `from` to the end of `to`. */
static inline void list_splice(struct list *to, struct list *from)
{
    if (list_empty(from))
        return;
    from->next->prev = to->prev;
    to->prev->next = from->next;
    from->prev->next = to;
    to->prev = from->prev;
    list_init(from);
}

#endif
