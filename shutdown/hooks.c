#include "shutdown/hooks.h"

#include "runtime/loop/post.h"

#include <errno.h>

struct hook {
    struct hook *older;
    struct member *member;
    lull_task_fn *run;
    void *arg;
};

void hooks_run(struct member *member)
{
    while (member->hooks) {
        const struct hook hook = *member->hooks;
        mem_free(member->hooks);
        member->hooks = hook.older;
        counter_add(COUNTER(member->worker, hooks_run), 1);
        hook.run(hook.arg);
    }
}

/* Hooks come through the inbox, so one that adds itself cannot keep the loop from turning. */
static void on_arrival(void *arg)
{
    struct hook *hook = arg;
    struct member *member = hook->member;
    hook->older = member->hooks;
    member->hooks = hook;
    if (member->worker->registry.order.command >= COMMAND_FLUSH)
        hooks_run(member);
}

int lull_add_hook(lull_worker *worker, lull_task_fn *hook, void *arg)
{
    VISIT(worker->runtime);
    struct hook *added = mem_alloc(sizeof *added);
    if (!added)
        return -ENOMEM;
    *added = (struct hook){.member = worker->shutdown, .run = hook, .arg = arg};
    const int error = post_task(worker, (struct inbox_task){on_arrival, added, internal_tag()});
    if (error)
        mem_free(added);
    return error;
}
