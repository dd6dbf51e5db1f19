#include "runtime/loop/worker.h"

#include "runtime/loop/post.h"
#include "runtime/loop/task_ring.h"
#include "runtime/loop/timer.h"
#include "runtime/loop/watchdog.h"
#include "runtime/util/error.h"
#include "sched/task_budget.h"

#include <errno.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define GATHER_NS LULL_US(10)
#define TRIM_INTERVAL_NS LULL_SECONDS(1)

enum { IDLE_TURNS_PER_TRIM = 64, TRIMS_PER_BUSY_TRIM = 10, STREAM_OF_TASKS = 4 };

/* Gives unused memory back. The next turn starts this timer again, so an idle worker trims once and
 * then sleeps for good. */
static void trim(struct internal_timer *timer)
{
    lull_worker *worker = container_of(timer, lull_worker, trim);
    const uint64_t turns = atomic_load_explicit(COUNTER(worker, turns), memory_order_relaxed);
    const bool idle = turns - worker->turns_at_trim < IDLE_TURNS_PER_TRIM;
    worker->turns_at_trim = turns;
    if (idle)
        blocks_free_spares(&worker->blocks);
    else
        internal_timer_start(worker, timer, worker->now() + TRIM_INTERVAL_NS);
    /* Slots that are claimed count as work, which would start a quiet period again. */
    if (idle && !worker->runtime->draining)
        work_end(&worker->work, task_ring_shrink(&worker->inbox));
    /* Receive buffers are used in turn, so even rare large reads would in time fill them all. */
    if (idle || ++worker->trims % TRIMS_PER_BUSY_TRIM == 0)
        worker->driver->call->trim(worker->driver);
    mem_trim(idle);
}

int worker_init(lull_worker *worker, lull_runtime *runtime, unsigned index,
                const lull_config *config)
{
    worker->runtime = runtime;
    worker->now = runtime->kernel->now;
    worker->index = index;
    worker->spin = spin_init(config->spin_ns);
    worker->io_began_ns = worker->now();
    worker->trim.fire = trim;
    wheel_init(&worker->wheel, worker->io_began_ns);
    registry_init(&worker->registry);
    timers_init(worker);
    jobs_init(worker);

    worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->wake_fd < 0)
        return error_set_errno(-errno, "cannot create a worker's eventfd");
    if (!task_ring_init(&worker->inbox))
        return error_set_errno(-ENOMEM, "cannot create a worker's inbox");
    return runtime->kernel->open_driver(&worker->driver, config, &runtime->log, worker->wake_fd);
}

void worker_retire(lull_worker *worker)
{
    heartbeat_end_turn(worker);
    if (worker->driver)
        worker->driver->call->close(worker->driver);
    worker->driver = NULL;
    blocks_free_spares(&worker->blocks);
}

void worker_destroy(lull_worker *worker)
{
    worker_retire(worker);
    task_ring_free(&worker->inbox);
    if (worker->wake_fd >= 0)
        close(worker->wake_fd);
}

bool worker_finished(const lull_worker *worker)
{
    return worker->stopping && worker->driver->call->pending(worker->driver) == 0;
}

/* False if the window closed with nothing to do. */
static bool spin_for_work(lull_worker *worker, uint64_t until_ns)
{
    struct driver *driver = worker->driver;
    const uint64_t window_ends_ns = worker->io_began_ns + worker->spin.window_ns;
    while (worker->io_began_ns < until_ns) {
        if (!inbox_empty(&worker->inbox) ||
            (driver->call->worth_polling(driver) && driver->call->poll(driver))) {
            spin_paid(&worker->spin);
            break;
        }
        if (worker->io_began_ns >= window_ends_ns) {
            spin_wasted(&worker->spin);
            return false;
        }
        worker->io_began_ns = worker->now();
    }
    return true;
}

static void wait_for_work(lull_worker *worker, uint64_t longest_wait_ns)
{
    worker->io_began_ns = worker->now();
    heartbeat_end_turn(worker);
    const uint64_t until_ns =
        min_u64(wheel_next_ns(&worker->wheel), sat_add(worker->io_began_ns, longest_wait_ns));
    if (until_ns <= worker->io_began_ns)
        return;
    const bool may_spin = !worker->skip_spin && !quota_forbids_spin(&worker->runtime->quota);
    worker->skip_spin = false;
    if (may_spin && worker->spin.window_ns && spin_for_work(worker, until_ns))
        return;

    const uint64_t asleep_ns = worker->io_began_ns;
    if (inbox_may_sleep(&worker->inbox)) {
        counter_add(COUNTER(worker, sleeps), 1);
        if (unlikely(!wheel_started(&worker->trim.node)))
            heartbeat_rest(worker);
        worker->driver->call->sleep(worker->driver, asleep_ns, until_ns);
    }
    inbox_awake(&worker->inbox);
    worker->io_began_ns = worker->now();
    if (may_spin)
        spin_slept(&worker->spin, worker->io_began_ns - asleep_ns);
}

static bool spent(const lull_worker *worker, struct task_budget *budget)
{
    return task_budget_spend(budget) && worker->now() >= budget->ends_ns;
}

static void run_timers(lull_worker *worker, uint64_t now_ns, uint64_t allowance_ns)
{
    struct task_budget budget = task_budget_begin(now_ns, allowance_ns);
    for (struct wheel_node *node; (node = wheel_pop(&worker->wheel, now_ns));) {
        struct internal_timer *timer = container_of(node, struct internal_timer, node);
        timer->fire(timer);
        if (spent(worker, &budget))
            break;
    }
}

/* True if it ran a stream of them, and all that there were. */
static bool run_tasks(lull_worker *worker, uint64_t now_ns, uint64_t allowance_ns)
{
    struct context *context = &here;
    struct task_budget budget = task_budget_begin(now_ns, allowance_ns);
    uint64_t foreground = 0, programs = 0;
    bool cut_short = false;
    inbox_begin_pass(&worker->inbox);
    for (struct inbox_task task; inbox_next(&worker->inbox, &task);) {
        context->background = task.tag & TASK_BACKGROUND;
        foreground += !(task.tag & TASK_BACKGROUND);
        programs += !(task.tag & TASK_INTERNAL);
        task.run(task.arg);
        if ((cut_short = spent(worker, &budget)))
            break;
    }
    context->background = false;
    inbox_end_pass(&worker->inbox);
    task_ring_grant(&worker->inbox);
    counter_add(COUNTER(worker, tasks_run), programs);
    work_end(&worker->work, foreground);
    /* A sender is between its claim and its fill, and perhaps waits for this CPU. */
    if (budget.done == 0)
        sched_yield();
    return !cut_short && budget.done >= STREAM_OF_TASKS;
}

static void run_deferred(lull_worker *worker)
{
    struct queue due = queue_take(&worker->deferred);
    for (struct queue_link *link; (link = queue_pop(&due));) {
        struct deferred *deferred = container_of(link, struct deferred, link);
        deferred->queued = false;
        deferred->run(deferred);
    }
}

void worker_turn(lull_worker *worker, uint64_t longest_wait_ns)
{
    struct driver *driver = worker->driver;
    /* Each poll of the inbox takes its cache lines from the senders. While tasks stream in, they
     * are left to gather for a moment, and the loop goes on with its other work. */
    const bool gathering = worker->io_began_ns < worker->gather_until_ns;
    if (!driver->call->poll(driver) && !worker->deferred.first && !gathering &&
        inbox_empty(&worker->inbox))
        wait_for_work(worker, longest_wait_ns);
    else
        heartbeat_end_turn(worker);
    heartbeat_begin_turn(worker);
    driver->call->dispatch(driver);

    uint64_t now_ns = worker->now();
    const uint64_t io_ns = now_ns - worker->io_began_ns;
    const unsigned io_ratio = worker->runtime->config.io_ratio;
    if (unlikely(!wheel_started(&worker->trim.node)))
        internal_timer_start(worker, &worker->trim, now_ns + TRIM_INTERVAL_NS);
    /* Timers and tasks get a budget each, so that neither can starve the other. */
    if (wheel_next_ns(&worker->wheel) <= now_ns) {
        run_timers(worker, now_ns, task_budget_allowance_ns(io_ns, io_ratio));
        now_ns = worker->now();
    }
    if (now_ns >= worker->gather_until_ns && !inbox_empty(&worker->inbox)) {
        if (run_tasks(worker, now_ns, task_budget_allowance_ns(io_ns, io_ratio)) &&
            !quota_forbids_spin(&worker->runtime->quota))
            worker->gather_until_ns = now_ns + min_u64(GATHER_NS, worker->spin.longest_ns);
        now_ns = worker->now();
    }
    worker->io_began_ns = now_ns;

    run_deferred(worker);
    timers_arm_pending(worker);
    counter_add(COUNTER(worker, turns), 1);
}
