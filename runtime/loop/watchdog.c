#include "runtime/loop/watchdog.h"

#include "runtime/loop/group.h"
#include "runtime/loop/post.h"

#include <inttypes.h>

#define ROUND_INTERVAL_NS LULL_MS(250)

static uint64_t turn_began_ns(const lull_worker *worker)
{
    return atomic_load_explicit(&worker->pulse.turn_began_ns, memory_order_relaxed);
}

/* Once a worker refuses work it runs finalizers, which may take their time, and the progress line
 * of the shutdown names whatever blocks. */
static bool is_too_long(const lull_worker *worker, uint64_t turn_ns)
{
    return turn_ns >= LONG_TURN_NS && worker->runtime->started && !worker_refuses(worker);
}

static void start_round(void *arg)
{
    struct lookout *lookout = arg;
    lull_worker *boss = group_boss(lookout->runtime);
    internal_timer_start(boss, &lookout->round, boss->now() + ROUND_INTERVAL_NS);
}

static void report_if_blocked(lull_worker *worker, uint64_t now_ns)
{
    const uint64_t began_ns = turn_began_ns(worker);
    const uint64_t turn_ns = began_ns ? sat_sub(now_ns, began_ns) : 0;
    if (!is_too_long(worker, turn_ns) || worker->pulse.reported_turn_ns == began_ns)
        return;
    worker->pulse.reported_turn_ns = began_ns;
    log_line(&worker->runtime->log, LULL_LOG_WARN,
             "worker %u has been blocked for %" PRIu64 " ms, and its connections wait; "
             "slow work belongs in lull_offload()",
             worker->index, turn_ns / LULL_MS(1));
}

static void make_round(struct internal_timer *alarm)
{
    struct lookout *lookout = container_of(alarm, struct lookout, round);
    lull_runtime *runtime = lookout->runtime;
    const uint64_t now_ns = runtime->kernel->now();
    bool needed = false;
    lookout->on_duty = false;
    quota_review(&runtime->quota, now_ns);
    for (unsigned i = 0; i < runtime->config.workers; i++) {
        report_if_blocked(&runtime->members[i], now_ns);
        needed |= runtime->members[i].pulse.active;
    }
    if (needed && !atomic_exchange(&lookout->on_duty, true))
        start_round(lookout);
}

void lookout_init(struct lookout *lookout, lull_runtime *runtime)
{
    lookout->runtime = runtime;
    lookout->call.task = (struct inbox_task){start_round, lookout, TASK_BACKGROUND | TASK_INTERNAL};
    lookout->round.fire = make_round;
}

static __attribute__((cold, noinline)) void call_lookout(lull_worker *worker)
{
    lull_worker *boss = group_boss(worker->runtime);
    struct lookout *lookout = &worker->runtime->lookout;
    worker->pulse.active = true;
    if (worker != boss && !atomic_exchange(&lookout->on_duty, true))
        post_node(boss, &lookout->call);
}

void pulse_begin_turn(lull_worker *worker)
{
    atomic_store_explicit(&worker->pulse.turn_began_ns, worker->io_began_ns, memory_order_relaxed);
    if (unlikely(!atomic_load_explicit(&worker->pulse.active, memory_order_relaxed)))
        call_lookout(worker);
}

static __attribute__((noinline)) void count_slow_turn(lull_worker *worker, uint64_t turn_ns)
{
    unsigned bucket = 1;
    while (bucket < LULL_TURN_BUCKETS - 1 && turn_ns > turn_bucket_end_ns(bucket))
        bucket++;
    counter_add(COUNTER(worker, turns_by_time) + bucket, 1);
    if (is_too_long(worker, turn_ns) && worker != group_boss(worker->runtime))
        log_line(&worker->runtime->log, LULL_LOG_WARN, "worker %u was blocked for %" PRIu64 " ms",
                 worker->index, turn_ns / LULL_MS(1));
}

void pulse_end_turn(lull_worker *worker)
{
    const uint64_t began_ns = turn_began_ns(worker);
    if (unlikely(!began_ns))
        return;
    const uint64_t turn_ns = worker->io_began_ns - began_ns;
    atomic_store_explicit(&worker->pulse.turn_began_ns, 0, memory_order_relaxed);
    counter_add(COUNTER(worker, busy_ns), turn_ns);
    if (turn_ns <= turn_bucket_end_ns(0))
        counter_add(COUNTER(worker, turns_by_time), 1);
    else
        count_slow_turn(worker, turn_ns);
}

void pulse_rest(lull_worker *worker)
{
    worker->pulse.active = false;
}

uint64_t pulse_longest_turn_ns(const lull_runtime *runtime)
{
    const uint64_t now_ns = runtime->kernel->now();
    uint64_t oldest_ns = now_ns;
    for (unsigned i = 0; i < runtime->config.workers; i++) {
        const uint64_t began_ns = turn_began_ns(&runtime->members[i]);
        oldest_ns = began_ns ? min_u64(oldest_ns, began_ns) : oldest_ns;
    }
    return now_ns - oldest_ns;
}
