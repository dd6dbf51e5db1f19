#include "shutdown/progress.h"

#include "shutdown/request.h"

#include <inttypes.h>
#include <string.h>

#define LINE_INTERVAL_NS LULL_SECONDS(1)
#define STATUS_INTERVAL_NS LULL_MS(250)
#define STUCK_AFTER_NS LULL_MS(300)

const char *lull_phase_name(lull_phase phase)
{
    static const char *const names[] = {"serving",  "notice",     "draining",
                                        "flushing", "cancelling", "stopped"};
    return (unsigned)phase <= LULL_STOPPED ? names[phase] : "unknown";
}

static uint64_t ms_between(uint64_t from_ns, uint64_t to_ns)
{
    return (sat_sub(to_ns, from_ns) + LULL_MS(1) / 2) / LULL_MS(1);
}

void progress_begin(struct exit *exit)
{
    lull_runtime *runtime = exit->runtime;
    const uint64_t now_ns = runtime->kernel->now();
    exit->next_progress_ns = now_ns + LINE_INTERVAL_NS;
    const char *signal = exit->request.signal ? sigabbrev_np(exit->request.signal) : NULL;
    if (runtime->started)
        log_always(&runtime->log, LULL_LOG_INFO,
                   "stopping on %s%s; the deadline is in %" PRIu64 " ms",
                   signal ? "SIG" : "request", signal ? signal : "",
                   ms_between(now_ns, exit->runtime->deadline_ns));
}

void progress_update(struct member *member, uint64_t now_ns)
{
    lull_worker *worker = member->worker;
    member->polled_ns = now_ns;
    if (now_ns < member->next_status_ns || member->stage < STAGE_DRAIN)
        return;
    /* Describing asks the kernel about every connection, which a quick exit is spared. */
    const bool first = member->next_status_ns == 0;
    const uint64_t tasks = atomic_load_explicit(COUNTER(worker, tasks_run), memory_order_relaxed);
    const uint64_t recent = tasks - member->tasks_at_status;
    member->next_status_ns = now_ns + STATUS_INTERVAL_NS;
    member->tasks_at_status = tasks;
    if (first)
        return;

    char status[STATUS_MAX];
    struct text text = text_over(status, sizeof status);
    if (recent || inbox_waiting(&worker->inbox))
        text_add(&text, "tasks (%" PRIu64 " waiting, %" PRIu64 " just run); ",
                 inbox_waiting(&worker->inbox), recent);
    registry_describe(&worker->registry, &text);
    pthread_mutex_lock(&member->exit->lock);
    memcpy(member->status, status, text.len + 1);
    pthread_mutex_unlock(&member->exit->lock);
}

static void add_member(struct member *member, uint64_t now_ns, struct text *line)
{
    struct exit *exit = member->exit;
    const unsigned index = member->worker->index;
    const uint64_t seen_ns = max_u64(member->polled_ns, exit->phase_began_ns[LULL_DRAINING]);
    pthread_mutex_lock(&exit->lock);
    if (sat_sub(now_ns, seen_ns) >= STUCK_AFTER_NS)
        text_add(line, "worker %u: a %s that has not returned for %" PRIu64 " ms; ", index,
                 exit->stage == STAGE_FINALIZE ? "finalizer" : "callback",
                 ms_between(seen_ns, now_ns));
    else if (member->status[0] && member->worker == group_boss(exit->runtime))
        text_add(line, "%s", member->status);
    else if (member->status[0])
        text_add(line, "worker %u: %s", index, member->status);
    pthread_mutex_unlock(&exit->lock);
}

void progress_log(struct exit *exit, uint64_t now_ns)
{
    if (now_ns < exit->next_progress_ns)
        return;
    exit->next_progress_ns = now_ns + LINE_INTERVAL_NS;

    char causes[LOG_LINE_MAX];
    struct text text = text_over(causes, sizeof causes);
    if (exit->stage == STAGE_NOTICE)
        text_add(&text, "the notice to end in %" PRIu64 " ms; ",
                 ms_between(now_ns, request_notice_ends_ns(exit)));
    for (unsigned i = 0; exit->stage > STAGE_NOTICE && i < group_size(exit->runtime); i++)
        add_member(&exit->members[i], now_ns, &text);
    if (text.len == 0)
        text_add(&text, "%" PRIu64 " ms with no new work; ", ms_between(0, exit->request.quiet_ns));
    if (causes[text.len - 1] == ' ')
        causes[text.len - 2] = '\0';

    log_always(&exit->runtime->log, LULL_LOG_INFO,
               "shutdown: %s after %" PRIu64 " ms, %" PRIu64 " ms to the deadline, waiting for %s",
               lull_phase_name(exit->phase), ms_between(exit->request.made_ns, now_ns),
               ms_between(now_ns, exit->runtime->deadline_ns), causes);
}
