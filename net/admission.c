#include "net/admission.h"

#include "net/net.h"
#include "runtime/group.h"
#include "runtime/post.h"

#define COMPLAINT_INTERVAL_NS LULL_SECONDS(60)

static void wake_applicants(void *arg)
{
    struct admission *admission = arg;
    list_each (link, &admission->applicants)
        worker_defer(admission->acceptor, &container_of(link, struct applicant, link)->chore);
}

static void on_room(void *arg)
{
    struct admission *admission = arg;
    admission->waiting = false;
    wake_applicants(admission);
}

void admission_init(struct admission *admission, lull_runtime *runtime, bool aside)
{
    const unsigned tag = TASK_INTERNAL | TASK_BACKGROUND;
    admission->aside = aside;
    admission->acceptor =
        runtime->config.workers == 1 && !aside ? runtime->members : group_boss(runtime);
    admission->note.task = (struct inbox_task){on_room, admission, tag};
    admission->release.task = (struct inbox_task){wake_applicants, admission, tag};
    list_init(&admission->applicants);
}

static size_t free_places(const struct admission *admission)
{
    const lull_runtime *runtime = admission->acceptor->runtime;
    if (admission->aside)
        return SIZE_MAX;
    size_t load = 0;
    for (unsigned i = 0; i < runtime->config.workers; i++)
        load += atomic_load_explicit(&net_of(runtime)->sets[i].load, memory_order_relaxed);
    return distance(load, runtime->config.max_connections);
}

size_t admission_room(const struct admission *admission)
{
    return admission->waiting ? 0 : free_places(admission);
}

static void complain(struct admission *admission)
{
    lull_worker *acceptor = admission->acceptor;
    const uint64_t now_ns = acceptor->now();
    counter_add(COUNTER(acceptor, accept_pauses), 1);
    if (now_ns < admission->next_complaint_ns)
        return;
    admission->next_complaint_ns = now_ns + COMPLAINT_INTERVAL_NS;
    log_line(&acceptor->runtime->log, LULL_LOG_WARN,
             "%zu connections are open, which is LULL_MAX_CONNECTIONS; new clients wait until one "
             "closes",
             acceptor->runtime->config.max_connections);
}

void admission_wait(struct admission *admission)
{
    if (admission->waiting)
        return;
    admission->waiting = true;
    atomic_exchange(&admission->full, true);
    if (free_places(admission))
        admission_make_room(admission);
    complain(admission);
}

void admission_make_room(struct admission *admission)
{
    if (atomic_exchange(&admission->full, false))
        post_note(admission->acceptor, &admission->note);
}

void admission_release_borrowed(struct admission *admission)
{
    if (atomic_exchange(&admission->holds_borrowed, false))
        post_note(admission->acceptor, &admission->release);
}
