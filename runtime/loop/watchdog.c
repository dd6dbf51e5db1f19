#include "runtime/loop/watchdog.h"

#include "runtime/loop/post.h"

#include <inttypes.h>

#define CHECK_INTERVAL_NS LULL_MS(250)

static uint64_t turn_began_ns(const lull_worker *worker)
{
    return atomic_load_explicit(&worker->heartbeat.turn_began_ns, memory_order_relaxed);
}

/* Once a worker refuses work it runs finalizers, which may take their time, and the progress line
 * of the shutdown names whatever blocks. */
static bool is_too_long(const lull_worker *worker, uint64_t turn_ns)
{
    return turn_ns >= LONG_TURN_NS && worker->runtime->started && !worker_refuses(worker);
}

static void schedule_check(void *arg)
{
    struct watchdog *watchdog = arg;
    lull_worker *boss = group_boss(watchdog->runtime);
    internal_timer_start(boss, &watchdog->check, boss->now() + CHECK_INTERVAL_NS);
}

static void report_if_blocked(lull_worker *worker, uint64_t now_ns)
{
    const uint64_t began_ns = turn_began_ns(worker);
    const uint64_t turn_ns = began_ns ? sat_sub(now_ns, began_ns) : 0;
    if (!is_too_long(worker, turn_ns) || worker->heartbeat.reported_turn_ns == began_ns)
        return;
    worker->heartbeat.reported_turn_ns = began_ns;
    log_line(&worker->runtime->log, LULL_LOG_WARN,
             "worker %u has been blocked for %" PRIu64 " ms, and its connections wait; "
             "slow work belongs in lull_offload()",
             worker->index, turn_ns / LULL_MS(1));
}

static void check_workers(struct internal_timer *timer)
{
    struct watchdog *watchdog = container_of(timer, struct watchdog, check);
    lull_runtime *runtime = watchdog->runtime;
    const uint64_t now_ns = runtime->kernel->now();
    bool needed = false;
    watchdog->running = false;
    quota_review(&runtime->quota, now_ns);
    for (unsigned i = 0; i < runtime->config.workers; i++) {
        report_if_blocked(&runtime->members[i], now_ns);
        needed |= runtime->members[i].heartbeat.active;
    }
    if (needed && !atomic_exchange(&watchdog->running, true))
        schedule_check(watchdog);
}

void watchdog_init(struct watchdog *watchdog, lull_runtime *runtime)
{
    watchdog->runtime = runtime;
    watchdog->start.task =
        (struct inbox_task){schedule_check, watchdog, TASK_BACKGROUND | TASK_INTERNAL};
    watchdog->check.fire = check_workers;
}

static __attribute__((cold, noinline)) void wake_watchdog(lull_worker *worker)
{
    lull_worker *boss = group_boss(worker->runtime);
    struct watchdog *watchdog = &worker->runtime->watchdog;
    worker->heartbeat.active = true;
    if (worker != boss && !atomic_exchange(&watchdog->running, true))
        post_node(boss, &watchdog->start);
}

void heartbeat_begin_turn(lull_worker *worker)
{
    atomic_store_explicit(&worker->heartbeat.turn_began_ns, worker->io_began_ns,
                          memory_order_relaxed);
    if (unlikely(!atomic_load_explicit(&worker->heartbeat.active, memory_order_relaxed)))
        wake_watchdog(worker);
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

void heartbeat_end_turn(lull_worker *worker)
{
    const uint64_t began_ns = turn_began_ns(worker);
    if (unlikely(!began_ns))
        return;
    const uint64_t turn_ns = worker->io_began_ns - began_ns;
    atomic_store_explicit(&worker->heartbeat.turn_began_ns, 0, memory_order_relaxed);
    counter_add(COUNTER(worker, busy_ns), turn_ns);
    if (turn_ns <= turn_bucket_end_ns(0))
        counter_add(COUNTER(worker, turns_by_time), 1);
    else
        count_slow_turn(worker, turn_ns);
}

void heartbeat_rest(lull_worker *worker)
{
    worker->heartbeat.active = false;
}

uint64_t heartbeat_longest_turn_ns(const lull_runtime *runtime)
{
    const uint64_t now_ns = runtime->kernel->now();
    uint64_t oldest_ns = now_ns;
    for (unsigned i = 0; i < runtime->config.workers; i++) {
        const uint64_t began_ns = turn_began_ns(&runtime->members[i]);
        oldest_ns = began_ns ? min_u64(oldest_ns, began_ns) : oldest_ns;
    }
    return now_ns - oldest_ns;
}
