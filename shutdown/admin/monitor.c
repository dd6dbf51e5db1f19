#include "shutdown/admin/monitor.h"

#include "runtime/loop/post.h"
#include "shutdown/request.h"

static void pass_roll(struct exit *exit, unsigned index)
{
    post_node(&exit->runtime->members[index], &exit->members[index].roll_call);
}

/* The roll goes through every worker's inbox in turn, and ends in the boss's. */
static void answer_roll(void *arg)
{
    const struct member *member = arg;
    struct exit *exit = member->exit;
    if (member->worker != group_boss(exit->runtime)) {
        pass_roll(exit, member->worker->index + 1);
        return;
    }
    exit->serving = true;
    listen_table_warn_of_unused(exit->runtime);
    handover_serving(exit);
    if (monitor_ready(exit))
        notify_ready(exit);
}

/* The boss runs this after the start, so the roll comes behind all that was posted before. */
static void begin_roll(void *exit)
{
    pass_roll(exit, 0);
}

int monitor_init(struct exit *exit)
{
    const unsigned tag = TASK_BACKGROUND | TASK_INTERNAL;
    for (unsigned i = 0; i < group_size(exit->runtime); i++)
        exit->members[i].roll_call.task = (struct inbox_task){answer_roll, &exit->members[i], tag};
    exit->started_note.task = (struct inbox_task){begin_roll, exit, tag};
    post_node(group_boss(exit->runtime), &exit->started_note);
    const int error = notify_init(exit);
    return error ? error : admin_init(exit);
}

void monitor_destroy(struct exit *exit)
{
    notify_destroy(exit);
}

bool monitor_ready(const struct exit *exit)
{
    return exit->serving && !request_made(exit);
}

bool monitor_alive(const struct exit *exit, uint64_t patience_ns)
{
    return exit->stage >= STAGE_FINALIZE || pulse_longest_turn_ns(exit->runtime) < patience_ns;
}
