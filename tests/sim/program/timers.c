/* A timer that each worker keeps, and starts, stops and frees at random. */
#include "tests/sim/program/program.h"

#include <errno.h>

static void disarm(struct kept_timer *kept)
{
    program.callbacks_due -= kept->armed;
    kept->armed = false;
}

static void on_timer(void *arg, int status)
{
    struct kept_timer *kept = arg;
    program_enter(lull_worker_at(program.runtime, (unsigned)(kept - program.timers)));
    REQUIRE(kept->armed, "a timer fired that was not armed");
    REQUIRE(status ? status == -ECANCELED && program.requested_ns != NEVER
                   : world.now_ns >= kept->not_before_ns,
            "a kept timer fired early, or was cancelled in service");
    kept->not_before_ns += kept->period_ns;
    if (status || !kept->period_ns)
        disarm(kept);
    if (program.actions_left && one_in(2)) {
        program.actions_left--;
        timers_act();
    }
}

/* From 50 ms, a start waits for a shared reading of the clock. */
static uint64_t draw_delay_ns(void)
{
    if (one_in(16))
        return LULL_SECONDS(1);
    return (one_in(4) ? LULL_MS(50) : LULL_MS(1)) + up_to(LULL_MS(20));
}

static void start(struct kept_timer *kept)
{
    const unsigned flags = (unsigned)below((LULL_TIMER_REPEAT | LULL_TIMER_BACKGROUND) + 1);
    const uint64_t delay_ns = draw_delay_ns();
    const uint64_t not_before_ns = world.now_ns + delay_ns;
    const int error = lull_timer_start(kept->timer, delay_ns, flags);
    REQUIRE(!error || (error == -ESHUTDOWN && program.requested_ns != NEVER),
            "a timer was refused with %d", error);
    if (error)
        return;
    program.callbacks_due += !kept->armed;
    kept->armed = true;
    kept->not_before_ns = not_before_ns;
    kept->period_ns = flags & LULL_TIMER_REPEAT ? delay_ns : 0;
}

void timers_act(void)
{
    lull_worker *worker = lull_current_worker();
    if (!worker)
        return;
    struct kept_timer *kept = &program.timers[lull_worker_index(worker)];
    if (!kept->timer && lull_timer_new(&kept->timer, worker, on_timer, kept))
        return;
    for (uint64_t calls = up_to(4); calls && kept->timer; calls--) {
        if (!one_in(3)) {
            start(kept);
            continue;
        }
        disarm(kept);
        if (one_in(2)) {
            lull_timer_stop(kept->timer);
        } else {
            lull_timer_free(kept->timer);
            kept->timer = NULL;
        }
    }
}

void timers_free(void)
{
    for (unsigned i = 0; i < MAX_WORKERS; i++)
        lull_timer_free(program.timers[i].timer);
}
