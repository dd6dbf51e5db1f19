#include "sched/wheel.h"

enum { SLOT_COUNT = WHEEL_LEVELS * WHEEL_SLOTS };

/* The tick by whose start the node's time has passed. */
static uint64_t due_tick(const struct wheel_node *node)
{
    return (node->due_ns >> WHEEL_TICK_BITS) + 1;
}

static uint64_t tick_to_ns(uint64_t tick)
{
    return tick > NEVER >> WHEEL_TICK_BITS ? NEVER : tick << WHEEL_TICK_BITS;
}

void wheel_init(struct wheel *wheel, uint64_t now_ns)
{
    *wheel = (struct wheel){.tick = now_ns >> WHEEL_TICK_BITS};
    list_init(&wheel->reached);
    for (unsigned i = 0; i < SLOT_COUNT; i++)
        list_init(&wheel->slots[i]);
}

/* The level is that of the highest digit in which the node's tick differs from the wheel's. So an
 * occupied slot always lies ahead, and a lower level always comes due before a higher one. */
static void file(struct wheel *wheel, struct wheel_node *node)
{
    const uint64_t tick = max_u64(due_tick(node), wheel->tick + 1);
    const unsigned level = (unsigned)(63 - __builtin_clzll(tick ^ wheel->tick)) / WHEEL_SLOT_BITS;
    const unsigned shift = level * WHEEL_SLOT_BITS;
    const unsigned slot = (unsigned)(tick >> shift) % WHEEL_SLOTS;

    node->filed_ns = tick_to_ns(tick >> shift << shift);
    wheel->occupied[level] |= UINT64_C(1) << slot;
    list_append(&wheel->slots[level * WHEEL_SLOTS + slot], &node->link);
}

void wheel_start(struct wheel *wheel, struct wheel_node *node, uint64_t due_ns)
{
    node->due_ns = due_ns;
    /* A timeout that is pushed back, the usual restart, stays where it is until its slot is
     * reached. That touches no other node's memory. */
    if (wheel_started(node) && due_ns >= node->filed_ns)
        return;
    wheel_stop(wheel, node);
    file(wheel, node);
}

void wheel_stop(struct wheel *wheel, struct wheel_node *node)
{
    if (!wheel_started(node))
        return;
    const struct list *neighbour = node->link.next;
    if (neighbour == node->link.prev && neighbour != &wheel->reached) {
        const size_t index = (size_t)(neighbour - wheel->slots);
        wheel->occupied[index / WHEEL_SLOTS] &= ~(UINT64_C(1) << index % WHEEL_SLOTS);
    }
    list_unlink(&node->link);
    node->link.next = NULL;
}

/* The first occupied slot's starting tick, or NEVER. */
static uint64_t first_slot(const struct wheel *wheel, unsigned *index)
{
    for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
        if (!wheel->occupied[level])
            continue;
        const unsigned shift = level * WHEEL_SLOT_BITS;
        const unsigned slot = (unsigned)__builtin_ctzll(wheel->occupied[level]);
        *index = level * WHEEL_SLOTS + slot;
        return (((wheel->tick >> shift) & ~(uint64_t)(WHEEL_SLOTS - 1)) | slot) << shift;
    }
    return NEVER;
}

struct wheel_node *wheel_pop(struct wheel *wheel, uint64_t now_ns)
{
    const uint64_t now = now_ns >> WHEEL_TICK_BITS;
    for (;;) {
        while (!list_empty(&wheel->reached)) {
            struct wheel_node *node =
                container_of(list_shift(&wheel->reached), struct wheel_node, link);
            if (due_tick(node) <= wheel->tick) {
                node->link.next = NULL;
                return node;
            }
            file(wheel, node);
        }
        unsigned index = 0;
        const uint64_t start = first_slot(wheel, &index);
        if (start > now) {
            wheel->tick = max_u64(wheel->tick, now);
            return NULL;
        }
        wheel->tick = start;
        wheel->occupied[index / WHEEL_SLOTS] &= ~(UINT64_C(1) << index % WHEEL_SLOTS);
        list_splice(&wheel->reached, &wheel->slots[index]);
    }
}

uint64_t wheel_next_ns(const struct wheel *wheel)
{
    unsigned index = 0;
    return list_empty(&wheel->reached) ? tick_to_ns(first_slot(wheel, &index)) : 0;
}

void wheel_each(struct wheel *wheel, void (*visit)(struct wheel_node *, void *), void *arg)
{
    for (unsigned i = 0; i <= SLOT_COUNT; i++) {
        struct list *head = i ? &wheel->slots[i - 1] : &wheel->reached;
        list_each (link, head)
            visit(container_of(link, struct wheel_node, link), arg);
    }
}
