/* lull through its public API, with default settings but for the number of workers. */
#include "perf/common/util.h"
#include "perf/micro/peer.h"

#include <lull.h>

#include <err.h>
#include <string.h>

static lull_worker *workers[MAX_LOOPS];
static lull_timer **timers;

static void check(int result, const char *call)
{
    if (result != 0)
        errx(1, "%s: %s", call, strerror(-result));
}

const char *peer_version(void)
{
    return "lull " LULL_VERSION;
}

void peer_start(unsigned count)
{
    lull_config config;
    lull_runtime *runtime;
    if (lull_config_init(&config) != 0)
        errx(1, "%s", lull_error());
    config.workers = count;
    if (lull_runtime_new(&runtime, &config) != 0 || lull_start(runtime) != 0)
        errx(1, "%s", lull_error());
    for (unsigned i = 0; i < count; i++)
        workers[i] = lull_worker_at(runtime, i);
}

void peer_post(unsigned loop, task_fn *task, void *arg)
{
    check(lull_post(workers[loop], task, arg), "lull_post");
}

static void on_delayed(void *arg, int status)
{
    check(status, "a delayed post");
    delayed_post_due(arg);
}

void peer_post_after(uint32_t delay_ms, void *arg)
{
    check(lull_post_after(workers[0], LULL_MS(delay_ms), 0, on_delayed, arg), "lull_post_after");
}

static void on_timer(void *arg, int status)
{
    (void)arg;
    check(status, "timer");
    timer_fired();
}

void peer_timers_new(size_t count)
{
    timers = allocate(count * sizeof(lull_timer *));
    for (size_t i = 0; i < count; i++)
        check(lull_timer_new(&timers[i], workers[0], on_timer, NULL), "lull_timer_new");
}

void peer_timer_start(uint32_t timer, uint32_t delay_ms)
{
    check(lull_timer_start(timers[timer], LULL_MS(delay_ms), 0), "lull_timer_start");
}

void peer_timer_stop(uint32_t timer)
{
    lull_timer_stop(timers[timer]);
}

/* Freeing a timer arms those that wait for a reading of the clock. */
void peer_timers_settle(void)
{
    lull_timer *spare;
    check(lull_timer_new(&spare, workers[0], on_timer, NULL), "lull_timer_new");
    lull_timer_free(spare);
}
