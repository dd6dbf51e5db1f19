#include "shutdown/held.h"

#include "runtime/loop/post.h"

#include <errno.h>

/* In `held`: they have been counted as unreleased, or there were none, and no more are taken. */
#define CLOSED ((size_t)1 << (sizeof(size_t) * 8 - 1))

static size_t count(const struct exit *exit)
{
    return exit->held & ~CLOSED;
}

int lull_work_begin(lull_runtime *runtime)
{
    VISIT(runtime);
    struct exit *exit = exit_of(runtime);
    lull_worker *boss = group_boss(runtime);
    const bool outsider = here.runtime != runtime;
    /* A worker may meet the deadline before the boss does. */
    const bool late = outsider ? runtime->draining : runtime->kernel->now() >= runtime->deadline_ns;
    if (late || worker_refuses(boss))
        return -ESHUTDOWN; /* before anything is counted: a refusal must not restart the period */

    /* Counted first and checked again: either this sees the drain, or the drain sees this. */
    work_begin(&boss->work);
    size_t held = outsider && runtime->draining ? CLOSED : exit->held;
    while (!(held & CLOSED))
        if (atomic_compare_exchange_weak(&exit->held, &held, held + 1))
            return 0;
    work_end(&boss->work, 1);
    return -ESHUTDOWN;
}

void lull_work_end(lull_runtime *runtime)
{
    VISIT(runtime);
    struct exit *exit = exit_of(runtime);
    for (size_t held = exit->held; held & ~CLOSED;) {
        if (atomic_compare_exchange_weak(&exit->held, &held, held - 1)) {
            work_end(&group_boss(runtime)->work, 1);
            return;
        }
    }
}

static void tell(struct resource *resource, const struct order *order)
{
    struct exit *exit = container_of(resource, struct exit, held_resource);
    if (order->command == COMMAND_ABORT)
        counter_add(COUNTER(group_boss(exit->runtime), holds_unreleased),
                    atomic_exchange(&exit->held, CLOSED) & ~CLOSED);
}

static bool obeyed(const struct resource *resource, enum shutdown_command command)
{
    return command != COMMAND_FINISH_ALL ||
           count(const_container_of(resource, struct exit, held_resource)) == 0;
}

static void describe(const struct resource *resource, struct text *text)
{
    const size_t held = count(const_container_of(resource, struct exit, held_resource));
    if (held)
        text_add(text, "%zu hold%s from lull_work_begin; ", held, held == 1 ? "" : "s");
}

void held_init(struct exit *exit)
{
    static const struct resource_kind kind = {tell, obeyed, describe};
    registry_add(&group_boss(exit->runtime)->registry, &exit->held_resource, &kind);
}
