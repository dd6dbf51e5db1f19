#include "shutdown/startup.h"

#include "net/listen/listen_socket.h"
#include "runtime/loop/post.h"
#include "shutdown/admin/health.h"
#include "shutdown/handover/handover.h"
#include "shutdown/service/notify.h"

static void post_check(struct exit *exit, unsigned index)
{
    post_node(&exit->runtime->members[index], &exit->members[index].startup_check);
}

/* The check goes through every worker's inbox in turn, and ends in the boss's. */
static void on_check(void *arg)
{
    const struct member *member = arg;
    struct exit *exit = member->exit;
    if (member->worker != group_boss(exit->runtime)) {
        post_check(exit, member->worker->index + 1);
        return;
    }
    exit->serving = true;
    listen_table_warn_of_unused(exit->runtime);
    handover_serving(exit);
    if (health_ready(exit))
        notify_ready(exit);
}

/* The boss runs this after the start, so the check comes behind all that was posted before. */
static void on_started(void *exit)
{
    post_check(exit, 0);
}

void startup_init(struct exit *exit)
{
    const unsigned tag = TASK_BACKGROUND | TASK_INTERNAL;
    for (unsigned i = 0; i < group_size(exit->runtime); i++)
        exit->members[i].startup_check.task = (struct inbox_task){on_check, &exit->members[i], tag};
    exit->started.task = (struct inbox_task){on_started, exit, tag};
    post_node(group_boss(exit->runtime), &exit->started);
}
