/* LULL_MEMORY_LIMIT: what all connections hold, and how near that is to the limit. throttle.h has
 * what a worker does about it, and evict.h the last resort.
 *
 *   above 1/2    large messages are read a few at a time, and queues are kept short
 *   above 1      nothing is read or accepted; if that does not help, those that hold most go
 *   above 17/16  they go at once
 *   above 19/16  large allocations are refused, and soon after that all
 *
 * Any thread may call these, except where marked. */
#ifndef NET_MEMORY_BUDGET_H
#define NET_MEMORY_BUDGET_H

#include "runtime/loop/worker.h"

/* Input or output of this size is light: a connection gets it while heavy ones have to wait. */
enum { LIGHT_BYTES = 4 << 10 };

enum pressure { PRESSURE_NONE, PRESSURE_TIGHT, PRESSURE_FULL };

/* A worker's part. */
struct budget_share {
    _Atomic(enum pressure) pressure; /* as the worker last saw it */
    atomic_bool noted;               /* `node` is in its inbox */
    struct inbox_node node;          /* the pressure may have risen */
};

/* A runtime's. The atomics guard no other data. */
struct memory_budget {
    lull_runtime *runtime;
    size_t step;  /* the total is added up whenever one part has grown by this much */
    uint32_t tag; /* names the runtime to the shared buffers */
    struct budget_share *(*share_of)(const lull_runtime *runtime, unsigned worker);
    void (*on_room)(lull_runtime *runtime); /* the pressure has fallen from PRESSURE_FULL */

    /* What belongs to no one worker: sends between threads, and shared buffers. */
    _Alignas(CACHE_LINE) atomic_size_t common;
    _Alignas(CACHE_LINE) _Atomic(enum pressure) pressure; /* at the latest look */
    atomic_size_t sessions;      /* of the workers' parts, for TLS sessions past their handshakes */
    atomic_size_t largest_reply; /* each worker may be about to make another */
    _Atomic uint64_t impatient_until_ns; /* waiting has failed, and is not tried again till then */
    atomic_uint
        surveys; /* asked for since the last one ended; whoever raises it from 0 starts one */
};

/* The caller sets the two callbacks. */
void budget_init(struct memory_budget *budget, lull_runtime *runtime);

size_t budget_held(struct memory_budget *budget);

/* Finds the pressure for that total, and tells the workers that know of less. */
enum pressure budget_judge(struct memory_budget *budget, size_t held);

/* Whether the total, which includes an allocation of `size`, is past the point of refusal. */
bool budget_refuses(const struct memory_budget *budget, size_t held, size_t size);

/* Whether it is too far past the limit to wait for output to drain. */
bool budget_is_overrun(const struct memory_budget *budget, size_t held);

bool budget_admits_clients(const struct memory_budget *budget);

/* For memory that belongs to no one worker. False if it is refused, and then it does not count. */
bool budget_charge(struct memory_budget *budget, size_t size);
void budget_uncharge(struct memory_budget *budget, size_t size);

#endif
