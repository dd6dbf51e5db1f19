/* A worker's inbox: many threads put in, one takes out, and nobody takes a lock.
 *
 * It has two lanes. Tasks go through a ring of slots, which costs one compare-and-swap and no
 * allocation. Nodes are owned by their sender and go on a linked list, so pushing one cannot fail:
 * they carry what must never be refused, and tasks that find the ring full. A node records how far
 * the ring had been claimed, so items come out in the order that they went in, across both lanes.
 *
 * Senders may claim slots only as far as the owner has granted. Once those have all come out, no
 * sender can touch the ring, and the owner may exchange it for one of another size. */
#ifndef SCHED_INBOX_H
#define SCHED_INBOX_H

#include "sched/base.h"

#include <stdatomic.h>

struct inbox_task {
    void (*run)(void *arg);
    void *arg;
    unsigned tag; /* the sender's own; 0 for what goes through the ring */
};

struct inbox_slot {
    _Atomic(void (*)(void *)) run; /* NULL until it is filled, which releases `arg` to the owner */
    void *arg;
};

struct inbox_node {
    struct inbox_node *next;
    uint64_t ticket; /* it comes out after this many slots */
    struct inbox_task task;
    bool admitted; /* it counts against the limit */
};

struct inbox {
    struct inbox_slot *slots;
    uint64_t capacity, admission_limit;

    /* Senders write these. `tail`, `nodes` and `asleep` are sequentially consistent: either a
     * sender sees the owner asleep, or the owner sees the sender's item before it sleeps. */
    _Alignas(CACHE_LINE) _Atomic uint64_t tail;
    _Atomic uint64_t room_until; /* the owner's grant, which releases the ring and its free slots */
    _Atomic(struct inbox_node *) nodes;
    _Atomic uint64_t admitted;
    atomic_bool asleep;

    /* The owner writes these. */
    _Alignas(CACHE_LINE) uint64_t head;
    uint64_t pass_end, pass_admitted;
    struct inbox_node *taken, *taken_last;
};

/* How many admitted nodes may have come out, and still count against the limit. */
enum { INBOX_ADMISSION_LAG = 1 << 10 };

enum inbox_verdict { INBOX_OK, INBOX_FULL, INBOX_CLOSED };

/* `slots` is zeroed, and `capacity` a power of two. */
void inbox_init(struct inbox *inbox, struct inbox_slot *slots, uint64_t capacity,
                uint64_t admission_limit);

/* [any] Reserves a slot. The inbox is not drained until inbox_fill(), which must follow. */
enum inbox_verdict inbox_claim(struct inbox *inbox, uint64_t *position);
void inbox_fill(struct inbox *inbox, uint64_t position, void (*run)(void *), void *arg);

/* [any] How many slots have ever been claimed. */
uint64_t inbox_claimed(const struct inbox *inbox);

/* [any] Reserves the right to push one node marked `admitted`, which must follow. */
enum inbox_verdict inbox_admit(struct inbox *inbox);

/* [any], and safe in a signal handler. Works on a closed inbox too. */
void inbox_push(struct inbox *inbox, struct inbox_node *node);

/* [any] True if nothing has gone in since this node, which must not have come out. */
bool inbox_is_newest(const struct inbox *inbox, const struct inbox_node *node);

/* [any] Call after a claim or a push. True for the one sender that has to wake the owner. */
bool inbox_must_wake(struct inbox *inbox);

/* [any] Refuses further claims and admissions. */
void inbox_close(struct inbox *inbox);
bool inbox_closed(const struct inbox *inbox);

/* A pass yields what was in the inbox when it began, and may be ended early. */
void inbox_begin_pass(struct inbox *inbox);
bool inbox_next(struct inbox *inbox, struct inbox_task *task);
void inbox_end_pass(struct inbox *inbox);

/* Lets senders claim every slot that is free. */
void inbox_grant(struct inbox *inbox);

/* Senders have claimed all that was granted. */
bool inbox_exhausted(const struct inbox *inbox);

/* Claims and drops what is left of the grant, if the ring is empty. Returns how many slots. */
uint64_t inbox_revoke(struct inbox *inbox);

/* All that was granted has come out or been revoked. */
static inline bool inbox_may_refit(const struct inbox *inbox)
{
    return inbox->head == atomic_load_explicit(&inbox->room_until, memory_order_relaxed);
}

/* Exchanges the ring for another, as for inbox_init(), and returns the old. */
struct inbox_slot *inbox_refit(struct inbox *inbox, struct inbox_slot *slots, uint64_t capacity);

bool inbox_empty(const struct inbox *inbox);

/* Slots claimed and nodes admitted that have yet to come out. */
uint64_t inbox_waiting(const struct inbox *inbox);

/* False if the owner must not sleep after all. Either way inbox_awake() follows. */
bool inbox_may_sleep(struct inbox *inbox);
void inbox_awake(struct inbox *inbox);

#endif
