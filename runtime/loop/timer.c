#include "runtime/loop/timer.h"

#include "runtime/loop/post.h"

#include <lull/task.h>

#include <errno.h>

#define SHORTEST_PENDING_NS LULL_MS(50)

struct lull_timer {
    struct internal_timer base;
    lull_worker *worker;
    uint64_t delay_ns;
    bool repeats, background;
    bool pending;   /* started, but with no due time until timers_arm_pending() */
    bool awaited;   /* it counts as work */
    bool cancelled; /* it has been brought forward to be told so */
    bool posted;    /* lull_post_after() made it, and it frees itself */
    lull_done_fn *done;
    void *arg;
};

struct posted_timer {
    lull_timer timer;
    struct cause cause;
};

static void set_awaited(lull_timer *timer, bool awaited)
{
    if (likely(timer->awaited == awaited))
        return;
    lull_worker *worker = timer->worker;
    timer->awaited = awaited;
    if (awaited) {
        worker->timers.awaited++;
        work_begin(&worker->work);
    } else {
        worker->timers.awaited--;
        work_end(&worker->work, 1);
    }
}

static void update_awaited(lull_timer *timer)
{
    set_awaited(timer, timer->base.node.due_ns < timer->worker->timers.awaited_before_ns &&
                           !timer->background);
}

static void arm(lull_timer *timer, uint64_t due_ns)
{
    timer->pending = false;
    internal_timer_start(timer->worker, &timer->base, due_ns);
    update_awaited(timer);
}

static void arm_next_period(lull_timer *timer)
{
    const uint64_t due_ns = timer->base.node.due_ns;
    const uint64_t late_ns = sat_sub(timer->worker->now(), due_ns);
    arm(timer, sat_add(due_ns + (late_ns - late_ns % timer->delay_ns), timer->delay_ns));
}

static void fire(struct internal_timer *base)
{
    lull_timer *timer = container_of(base, lull_timer, base);
    if (timer->pending)
        return; /* it has been restarted, and this is its old due time */

    /* The callback may restart or free the timer. */
    const lull_timer was = *timer;
    lull_worker *worker = timer->worker;
    const struct cause cause =
        was.posted ? container_of(timer, struct posted_timer, timer)->cause : (struct cause){0};

    timer->awaited = timer->cancelled = false;
    worker->timers.awaited -= was.awaited;
    if (was.repeats && !was.cancelled)
        arm_next_period(timer);
    else if (was.posted)
        mem_free(timer);

    counter_add(was.cancelled ? COUNTER(worker, timers_cancelled) : COUNTER(worker, timers_fired),
                1);
    here.background = was.background;
    here.cause = cause;
    here.cause.flags |= CAUSE_TIMER;
    was.done(was.arg, was.cancelled ? -ECANCELED : 0);
    here.background = false;
    here.cause = (struct cause){0};
    cause_release(worker, &cause);
    if (was.awaited)
        work_end(&worker->work, 1);
}

int lull_timer_new(lull_timer **out, lull_worker *worker, lull_done_fn *done, void *arg)
{
    lull_timer *timer = mem_alloc(sizeof *timer);
    *out = timer;
    if (!timer)
        return -ENOMEM;
    *timer = (lull_timer){.base.fire = fire, .worker = worker, .done = done, .arg = arg};
    return 0;
}

static int configure(lull_timer *timer, uint64_t delay_ns, unsigned flags)
{
    const bool repeat = flags & LULL_TIMER_REPEAT;
    if (unlikely(flags > (LULL_TIMER_REPEAT | LULL_TIMER_BACKGROUND) || (repeat && !delay_ns)))
        return -EINVAL;
    timer->delay_ns = delay_ns;
    timer->repeats = repeat;
    timer->background = flags || here.background;
    return 0;
}

void timers_arm_pending(lull_worker *worker)
{
    struct timers *timers = &worker->timers;
    if (likely(!timers->pending_count))
        return;
    const uint64_t now_ns = worker->now();
    for (unsigned i = 0; i < timers->pending_count; i++) {
        lull_timer *timer = timers->pending[i];
        if (timer->pending)
            arm(timer, sat_add(now_ns, timer->delay_ns));
    }
    timers->pending_count = 0;
}

/* Reading the clock is most of a start's cost, and long timeouts are restarted all the time. So
 * they share a reading that is taken later in the turn; an earlier one would make them fire early.
 * During a shutdown a timer may count as work, which must not be put off. */
static bool may_share_clock(const lull_worker *worker, uint64_t delay_ns, unsigned flags)
{
    return delay_ns >= SHORTEST_PENDING_NS && !(flags & LULL_TIMER_REPEAT) &&
           worker->registry.order.command == COMMAND_SERVE;
}

__attribute__((flatten)) int lull_timer_start(lull_timer *timer, uint64_t delay_ns, unsigned flags)
{
    /* Among many timers each is a cache miss. They overlap as long as this only writes to it. */
    lull_worker *worker = here.worker && !here.made_runtime ? here.worker : timer->worker;
    prefetch_to_write(timer);
    if (unlikely(worker_refuses(worker)))
        return -ESHUTDOWN;
    const int error = configure(timer, delay_ns, flags);
    if (error)
        return error;
    if (worker != here.worker || !may_share_clock(worker, delay_ns, flags)) {
        arm(timer, sat_add(worker->now(), delay_ns));
        return 0;
    }
    assert(worker->timers.pending_count < MAX_PENDING_TIMERS);
    timer->pending = true;
    worker->timers.pending[worker->timers.pending_count++] = timer;
    if (worker->timers.pending_count == MAX_PENDING_TIMERS)
        timers_arm_pending(worker);
    return 0;
}

void lull_timer_stop(lull_timer *timer)
{
    timer->pending = false;
    if (!wheel_started(&timer->base.node))
        return;
    internal_timer_stop(timer->worker, &timer->base);
    timer->cancelled = false;
    set_awaited(timer, false);
}

void lull_timer_free(lull_timer *timer)
{
    if (!timer)
        return;
    lull_timer_stop(timer);
    if (here.worker)
        timers_arm_pending(here.worker); /* which may still point to it */
    mem_free(timer);
}

static void arm_posted(void *arg)
{
    lull_timer *timer = arg;
    arm(timer, timer->base.node.due_ns);
}

/* A heartbeat or an expiry must not keep a connection open. */
static bool can_be_owned(const lull_timer *timer, uint64_t delay_ns)
{
    return !timer->background && !(here.cause.flags & CAUSE_TIMER) &&
           delay_ns <= timer->worker->runtime->config.linger_ns;
}

int lull_post_after(lull_worker *worker, uint64_t delay_ns, unsigned flags, lull_done_fn *done,
                    void *arg)
{
    VISIT(worker->runtime);
    struct posted_timer *posted = mem_alloc(sizeof *posted);

    if (!posted)
        return -ENOMEM;
    *posted = (struct posted_timer){
        .timer = {.base.fire = fire, .worker = worker, .posted = true, .done = done, .arg = arg}};
    lull_timer *timer = &posted->timer;
    int error = configure(timer, delay_ns, flags);
    if (!error) {
        const unsigned tag = TASK_INTERNAL | (timer->background ? TASK_BACKGROUND : 0);
        if (can_be_owned(timer, delay_ns))
            posted->cause = cause_inherit(worker);
        timer->base.node.due_ns = sat_add(worker->now(), delay_ns);
        error = post_task(worker, (struct inbox_task){arm_posted, timer, tag});
    }
    if (error) {
        cause_release(worker, &posted->cause);
        mem_free(posted);
    }
    return error;
}

uint64_t lull_now(const lull_runtime *runtime)
{
    return runtime->kernel->now();
}

static void apply_order(struct wheel_node *node, void *arg)
{
    const bool *aborting = arg;
    struct internal_timer *base = container_of(node, struct internal_timer, node);
    if (base->fire != fire)
        return;
    lull_timer *timer = container_of(base, lull_timer, base);
    if (!*aborting) {
        update_awaited(timer);
    } else if (!timer->cancelled) {
        timer->cancelled = true;
        internal_timer_start(timer->worker, base, 0);
        set_awaited(timer, true);
    }
}

static void tell(struct resource *resource, const struct order *order)
{
    lull_worker *worker = container_of(resource, lull_worker, timers.resource);
    timers_arm_pending(worker);
    bool aborting = order->command == COMMAND_ABORT;
    if (!aborting && worker->timers.awaited_before_ns == order->deadline_ns)
        return;
    worker->timers.awaited_before_ns = order->deadline_ns;
    wheel_each(&worker->wheel, apply_order, &aborting);
}

static bool obeyed(const struct resource *resource, enum shutdown_command command)
{
    return command < COMMAND_ABORT ||
           const_container_of(resource, struct timers, resource)->awaited == 0;
}

static void describe(const struct resource *resource, struct text *text)
{
    const size_t awaited = const_container_of(resource, struct timers, resource)->awaited;
    if (awaited)
        text_add(text, "%zu timer%s due before the deadline; ", awaited, awaited == 1 ? "" : "s");
}

void timers_init(lull_worker *worker)
{
    static const struct resource_kind kind = {tell, obeyed, describe};
    registry_add(&worker->registry, &worker->timers.resource, &kind);
}
