#include "shutdown/phases.h"

#include "runtime/loop/post.h"
#include "shutdown/cancel.h"
#include "shutdown/hooks.h"
#include "shutdown/observers.h"
#include "shutdown/progress.h"
#include "shutdown/quiet.h"
#include "shutdown/request.h"
#include "shutdown/service/notify.h"

static bool past_last_call(const struct exit *exit, uint64_t now_ns)
{
    return now_ns >= exit->request.last_call_ns;
}

static bool past_deadline(const struct exit *exit, uint64_t now_ns)
{
    return now_ns >= exit->runtime->deadline_ns;
}

static bool notice_given(struct member *member, uint64_t now_ns)
{
    return now_ns >= request_notice_ends_ns(member->exit);
}

static bool nothing_left(struct member *member, uint64_t now_ns)
{
    (void)now_ns;
    uint64_t begun;
    return registry_obeyed(&member->worker->registry) && group_idle(member->exit->runtime, &begun);
}

static bool nothing_left_or_last_call(struct member *member, uint64_t now_ns)
{
    return past_last_call(member->exit, now_ns) ? registry_obeyed(&member->worker->registry)
                                                : nothing_left(member, now_ns);
}

/* on_close may need a dialled connection, but a stuck client must leave those time to close. */
static bool clients_gone_or_last_call(struct member *member, uint64_t now_ns)
{
    return past_last_call(member->exit, now_ns) || nothing_left(member, now_ns);
}

static void finalize_on_first_worker(struct member *member)
{
    if (member->worker->index == 0)
        observers_finalize(member->exit);
}

static void stop_loop(struct member *member)
{
    member->worker->stopping = true;
}

/* Each member gives the command to what it owns, then does `enter`. The boss moves on when every
 * member finds the stage `complete`; from DRAIN also at last call; and as far as CANCEL at the
 * deadline, where each member goes by itself without waiting to be told. */
static const struct {
    lull_phase phase;
    enum shutdown_command command; /* COMMAND_SERVE: none */
    void (*enter)(struct member *);
    bool (*complete)(struct member *, uint64_t now_ns); /* NULL: at once */
} stages[STAGE_COUNT] = {
    // clang-format off
    [STAGE_SERVE]      = {LULL_SERVING,    COMMAND_SERVE,      NULL,                     NULL},
    [STAGE_NOTICE]     = {LULL_NOTICE,     COMMAND_SERVE,      NULL,                     notice_given},
    [STAGE_DRAIN]      = {LULL_DRAINING,   COMMAND_DRAIN,      NULL,                     quiet_period_over},
    [STAGE_HOOKS]      = {LULL_FLUSHING,   COMMAND_FLUSH,      hooks_run,                nothing_left_or_last_call},
    [STAGE_FINISH]     = {LULL_FLUSHING,   COMMAND_FINISH,     NULL,                     nothing_left_or_last_call},
    [STAGE_SEE_OFF]    = {LULL_FLUSHING,   COMMAND_SEE_OFF,    NULL,                     clients_gone_or_last_call},
    [STAGE_FINISH_ALL] = {LULL_FLUSHING,   COMMAND_FINISH_ALL, NULL,                     nothing_left},
    [STAGE_CANCEL]     = {LULL_CANCELLING, COMMAND_SERVE,      cancel_begin,             cancel_advance},
    [STAGE_FINALIZE]   = {LULL_CANCELLING, COMMAND_SERVE,      finalize_on_first_worker, NULL},
    [STAGE_STOP]       = {LULL_CANCELLING, COMMAND_SERVE,      stop_loop,                NULL},
    // clang-format on
};

static void enter(struct member *member, enum stage stage)
{
    assert(stage > member->stage);
    member->stage = stage;
    member->stage_began_ns = member->worker->now();
    if (stages[stage].command != COMMAND_SERVE)
        member_order(member, stages[stage].command);
    if (stages[stage].enter)
        stages[stage].enter(member);
}

static void on_phase_message(void *arg)
{
    const struct phase_message *message = arg;
    struct member *member = message->member;
    /* Past the deadline, accepted tasks must run before anything is closed. */
    const bool skipped = message->stage > STAGE_DRAIN && message->stage < STAGE_CANCEL &&
                         past_deadline(member->exit, member->worker->now());
    if (message->stage > member->stage && !skipped)
        enter(member, message->stage);
    quiet_poll_start(member);
}

void phases_announce(struct exit *exit, lull_phase phase)
{
    exit->phase_began_ns[phase] = exit->runtime->kernel->now();
    exit->phase = phase;
    notify_phase(exit);
    observers_notify(exit, phase);
}

static void begin_stage(struct exit *exit, enum stage stage)
{
    lull_runtime *runtime = exit->runtime;
    struct work *work = &group_boss(runtime)->work;
    assert(here.worker == group_boss(runtime) && stage == exit->stage + 1);
    exit->stage = stage;
    runtime->draining = stage >= STAGE_DRAIN;
    for (unsigned i = 0; stage == STAGE_CANCEL && i < group_size(runtime); i++)
        inbox_close(&runtime->members[i].inbox);
    if (stages[stage].phase != exit->phase)
        phases_announce(exit, stages[stage].phase);

    /* The first member must not find the runtime idle before the last has its message. */
    work_begin(work);
    for (unsigned i = stage == STAGE_NOTICE ? runtime->config.workers : 0; i < group_size(runtime);
         i++)
        post_node(&runtime->members[i], &exit->members[i].messages[stage].node);
    work_end(work, 1);
}

static bool stage_over(const struct exit *exit, uint64_t now_ns)
{
    /* A worker that is stuck before its hooks must leave the others time to close in order. */
    const uint64_t hooks_due_ns = exit->request.last_call_ns / 2 + exit->runtime->deadline_ns / 2;
    if ((exit->stage == STAGE_DRAIN && past_last_call(exit, now_ns)) ||
        (exit->stage == STAGE_HOOKS && now_ns >= hooks_due_ns) ||
        (exit->stage < STAGE_CANCEL && past_deadline(exit, now_ns)))
        return true;
    for (unsigned i = 0; i < group_size(exit->runtime); i++)
        if (exit->members[i].passed < exit->stage)
            return false;
    return exit->stage < STAGE_STOP;
}

static void check(struct member *member, uint64_t now_ns)
{
    struct exit *exit = member->exit;
    const struct order *order = &member->worker->registry.order;
    if (member->stage >= STAGE_DRAIN && member->stage < STAGE_CANCEL) {
        if (past_deadline(exit, now_ns))
            enter(member, STAGE_CANCEL);
        else if (order->deadline_ns != exit->runtime->deadline_ns)
            member_order(member, order->command);
    }
    const bool complete =
        !stages[member->stage].complete || stages[member->stage].complete(member, now_ns);
    member->passed = member->stage - !complete;
    progress_update(member, now_ns);

    if (member->worker != group_boss(exit->runtime))
        return;
    if (stage_over(exit, now_ns))
        begin_stage(exit, exit->stage + 1);
    progress_log(exit, now_ns);
}

static void on_request(void *arg)
{
    progress_begin(arg);
    begin_stage(arg, STAGE_NOTICE);
}

void phases_init(struct exit *exit)
{
    lull_runtime *runtime = exit->runtime;
    request_init(exit, on_request);
    for (unsigned i = 0; i < group_size(runtime); i++) {
        struct member *member = &exit->members[i];
        member->worker = &runtime->members[i];
        member->worker->shutdown = member;
        member->exit = exit;
        member->check = check;
        member->passed = i < runtime->config.workers ? STAGE_NOTICE : STAGE_SERVE;
        for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
            member->messages[stage] = (struct phase_message){
                .node.task = {on_phase_message, &member->messages[stage], TASK_INTERNAL},
                .member = member,
                .stage = stage};
    }
}

lull_phase lull_current_phase(const lull_runtime *runtime)
{
    return exit_of(runtime)->phase;
}
