/* Handing work to a worker, from any thread. Foreground work is counted from here until it has
 * run. */
#ifndef RUNTIME_LOOP_POST_H
#define RUNTIME_LOOP_POST_H

#include "runtime/loop/context.h"

/* An inbox task's tag. */
enum { TASK_BACKGROUND = 1, TASK_INTERNAL = 2 /* not the program's, so not in its count */ };

/* The tag for a task of the program's that this thread starts now. */
static inline unsigned task_tag(void)
{
    return here.background ? TASK_BACKGROUND : 0;
}

static inline unsigned internal_tag(void)
{
    return task_tag() | TASK_INTERNAL;
}

/* As lull_post(), in a node of its own, which can carry a tag. */
int post_task(lull_worker *worker, struct inbox_task task);

/* The same, for a task that inherits the cause of the running code. */
int post_inheriting(lull_worker *worker, struct inbox_task task);

/* Never refused, and safe in a signal handler. The caller keeps the runtime from being freed, and
 * sees to it that the worker does not stop first. */
void post_node(lull_worker *worker, struct inbox_node *node);

/* As post_node(), but it can fail as lull_post() does, and the worker runs it before stopping. */
int post_admitted(lull_worker *worker, struct inbox_node *node);

#endif
