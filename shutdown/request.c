#include "shutdown/request.h"

#include "runtime/loop/post.h"

#include <errno.h>
#include <signal.h>

/* Longer times are cut to this, so that sums of them cannot wrap. */
#define LONGEST_NS LULL_SECONDS(UINT64_C(86400) * 365 * 100)
#define IMPATIENT_AFTER_NS LULL_SECONDS(1)

void request_init(struct exit *exit, lull_task_fn *begin)
{
    struct request *request = &exit->request;
    request->quiet_ns = NEVER;
    request->last_call_ns = NEVER;
    request->node.task = (struct inbox_task){begin, exit, TASK_INTERNAL};
}

static void lower(_Atomic uint64_t *value, uint64_t to)
{
    uint64_t seen = *value;
    while (to < seen && !atomic_compare_exchange_weak(value, &seen, to))
        ;
}

/* True for the first caller. */
static bool stamp_once(_Atomic uint64_t *stamp, uint64_t now_ns)
{
    uint64_t unset = 0;
    return atomic_compare_exchange_strong(stamp, &unset, now_ns | 1);
}

/* Members read the times afresh at every poll, so only the first request needs to be announced. */
static void offer(struct exit *exit, uint64_t quiet_ns, uint64_t from_ns, uint64_t timeout_ns)
{
    struct request *request = &exit->request;
    timeout_ns = min_u64(timeout_ns, LONGEST_NS);
    lower(&request->quiet_ns, min_u64(quiet_ns, LONGEST_NS));
    lower(&request->last_call_ns, from_ns + timeout_ns / 4 * 3);
    lower(&exit->runtime->deadline_ns, from_ns + timeout_ns);
    if (!atomic_exchange(&request->posted, true))
        post_node(group_boss(exit->runtime), &request->node);
}

static void ask(lull_runtime *runtime, uint64_t quiet_ns, uint64_t timeout_ns, bool unless_asked)
{
    const int saved_errno = errno;
    /* Not VISIT(): the first touch of a thread-local variable may allocate. */
    lull_runtime *const entered = group_enter(runtime);
    struct exit *exit = exit_of(runtime);
    const uint64_t now_ns = runtime->kernel->now();
    if (stamp_once(&exit->request.made_ns, now_ns) || !unless_asked)
        offer(exit, quiet_ns, max_u64(now_ns, request_notice_ends_ns(exit)), timeout_ns);
    group_leave(&entered);
    errno = saved_errno;
}

void lull_shutdown(lull_runtime *runtime)
{
    ask(runtime, runtime->config.quiet_period_ns, runtime->config.shutdown_timeout_ns, true);
}

void lull_shutdown_within(lull_runtime *runtime, uint64_t quiet_period_ns, uint64_t timeout_ns)
{
    ask(runtime, quiet_period_ns, timeout_ns, false);
}

void request_as_replaced(struct exit *exit)
{
    const lull_config *config = &exit->runtime->config;
    exit->request.replaced = true;
    ask(exit->runtime, config->quiet_period_ns, config->shutdown_timeout_ns, false);
}

void request_at_once(struct exit *exit)
{
    const uint64_t now_ns = exit->runtime->kernel->now();
    stamp_once(&exit->request.made_ns, now_ns);
    offer(exit, 0, now_ns, 0);
}

void request_by_signal(struct exit *exit, int number)
{
    struct request *request = &exit->request;
    const uint64_t now_ns = exit->runtime->kernel->now();
    if (stamp_once(&request->first_signal_ns, now_ns)) {
        request->signal = number;
        lull_shutdown(exit->runtime);
    } else if (number == SIGINT && now_ns >= request->first_signal_ns + IMPATIENT_AFTER_NS) {
        request_at_once(exit);
    }
}

void request_restart_clock(struct exit *exit)
{
    struct request *request = &exit->request;
    if (exit->runtime->deadline_ns == NEVER)
        return;
    const uint64_t waited_ns = sat_sub(exit->runtime->kernel->now(), request->made_ns);
    exit->runtime->deadline_ns += waited_ns;
    request->last_call_ns += waited_ns;
    request->made_ns += waited_ns;
}
