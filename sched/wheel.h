/* A hierarchical timer wheel. Starting and stopping are O(1), and nothing comes due early. */
#ifndef SCHED_WHEEL_H
#define SCHED_WHEEL_H

#include "sched/list.h"

enum {
    WHEEL_TICK_BITS = 14, /* 16 µs */
    WHEEL_SLOT_BITS = 6,
    WHEEL_SLOTS = 1 << WHEEL_SLOT_BITS,
    WHEEL_LEVELS = 9 /* enough for every 64-bit time */
};

/* A zeroed node is stopped. */
struct wheel_node {
    struct list link;
    uint64_t due_ns;
    uint64_t filed_ns; /* when the wheel will next look at it */
};

struct wheel {
    uint64_t tick; /* everything before this has been moved to `reached` */
    uint64_t occupied[WHEEL_LEVELS];
    struct list reached; /* nodes to be returned, or filed at a lower level */
    struct list slots[WHEEL_LEVELS * WHEEL_SLOTS];
};

void wheel_init(struct wheel *wheel, uint64_t now_ns);

static inline bool wheel_started(const struct wheel_node *node)
{
    return node->link.next != NULL;
}

/* Starts or restarts a node. */
void wheel_start(struct wheel *wheel, struct wheel_node *node, uint64_t due_ns);
void wheel_stop(struct wheel *wheel, struct wheel_node *node);

/* Stops and returns the earliest node that is due before `now_ns`, or NULL. */
struct wheel_node *wheel_pop(struct wheel *wheel, uint64_t now_ns);

/* When wheel_pop() next has something to do, or NEVER. */
uint64_t wheel_next_ns(const struct wheel *wheel);

/* Visits every started node. The visitor may stop the node that it is given, and no other. */
void wheel_each(struct wheel *wheel, void (*visit)(struct wheel_node *, void *), void *arg);

#endif
