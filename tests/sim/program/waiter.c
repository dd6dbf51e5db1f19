/* A thread of the program's that sends with lull_send_wait(). While it waits, the rest of the world
 * runs inside the wait, which the linker diverts here. */
#include "tests/sim/program/program.h"
#include "tests/sim/run.h"

#include <errno.h>
#include <pthread.h>

static struct {
    const struct session *session;
    const pthread_cond_t *condition;
    bool woken;
} waiter;

void waiter_act(struct session *session)
{
    if (waiter.session || !session->id)
        return;
    waiter.session = session;
    for (uint64_t records = up_to(30); records; records--)
        sends_record_waiting(session, one_in(2) ? NEVER : below(LULL_MS(5)));
    waiter.session = NULL;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names

__typeof__(pthread_cond_clockwait) __wrap_pthread_cond_clockwait;
__typeof__(pthread_cond_broadcast) __wrap_pthread_cond_broadcast;

int __wrap_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock,
                                  const struct timespec *until)
{
    const uint64_t until_ns = LULL_SECONDS((uint64_t)until->tv_sec) + (uint64_t)until->tv_nsec;
    REQUIRE(waiter.session && clock == CLOCK_MONOTONIC, "this wait is not simulated");
    waiter.condition = condition;
    waiter.woken = false;
    pthread_mutex_unlock(lock);
    while (!waiter.woken && world.now_ns < until_ns) {
        size_t queued;
        const bool polls_for_memory =
            program.short_of_memory && until_ns - world.now_ns <= LULL_MS(5);
        REQUIRE((!lull_id_queued(program.runtime, waiter.session->id, &queued) && queued) ||
                    polls_for_memory,
                "a sender was left waiting for room that is there, or that will never come");
        run_step(until_ns);
    }
    while (one_in(2) && run_step(world.now_ns))
        ;
    pthread_mutex_lock(lock);
    return waiter.woken ? 0 : ETIMEDOUT;
}

int __wrap_pthread_cond_broadcast(pthread_cond_t *condition)
{
    waiter.woken |= condition == waiter.condition;
    return 0;
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
