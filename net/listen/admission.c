#include "net/listen/admission.h"

#include "net/conn/set.h"
#include "net/memory/budget.h"
#include "net/parts.h"
#include "runtime/loop/group.h"
#include "runtime/loop/post.h"

#include <errno.h>

#define WARNING_INTERVAL_NS LULL_SECONDS(60)
#define RECHECK_NS LULL_MS(50)

/* Clients that stall in their TLS handshakes are newcomers for long. They keep others out of a
 * server that has never dialled for no longer than this. */
#define NEWCOMER_PATIENCE_NS LULL_SECONDS(1)

/* For a queue of the kernel's default length, net.core.somaxconn, and a dial for each in it. */
enum { ROOM_FOR_A_WHOLE_QUEUE = 2 * 4096 };

static size_t count_clients(const struct admission *admission)
{
    const lull_runtime *runtime = admission->worker->runtime;
    size_t load = 0;
    for (unsigned i = 0; i < runtime->config.workers; i++)
        load += atomic_load_explicit(&net_of(runtime)->sets[i].load, memory_order_relaxed);
    return load;
}

static size_t max_connections(const struct admission *admission)
{
    return admission->worker->runtime->config.max_connections;
}

static bool has_memory(const struct admission *admission)
{
    return budget_admits_clients(net_of(admission->worker->runtime)->budget);
}

/* The least that any limit leaves. Whatever raises one of them calls admission_make_room(), or is
 * noticed by the recheck. */
static size_t room_left(const struct admission *admission, bool closing)
{
    if (admission->internal)
        return SIZE_MAX;
    const size_t clients = count_clients(admission);
    const size_t room = descriptors_room(&admission->descriptors, clients);
    if (closing)
        return room;
    return has_memory(admission) ? min_u64(room, sat_sub(max_connections(admission), clients)) : 0;
}

size_t admission_room(const struct admission *admission)
{
    return admission->waiting ? 0 : room_left(admission, false);
}

size_t admission_room_to_close(const struct admission *admission)
{
    return room_left(admission, true);
}

bool admission_is_far_from_limits(const struct admission *admission)
{
    if (admission->internal)
        return true;
    const size_t clients = count_clients(admission);
    return has_memory(admission) &&
           sat_sub(max_connections(admission), clients) > max_connections(admission) / 2 &&
           descriptors_room(&admission->descriptors, clients) > ROOM_FOR_A_WHOLE_QUEUE;
}

bool admission_expects_room(const struct admission *admission)
{
    return !descriptors_exhausted(&admission->descriptors, count_clients(admission));
}

void admission_record_accept(struct admission *admission, int fd)
{
    if (!admission->internal)
        descriptors_record_accept(&admission->descriptors, count_clients(admission), fd);
}

/* Waiting a moment for newcomers to settle is no pause. */
static void report_pause(struct admission *admission)
{
    lull_worker *worker = admission->worker;
    const size_t clients = count_clients(admission);
    const bool at_max_connections = clients >= max_connections(admission);
    if (!at_max_connections && has_memory(admission) &&
        !descriptors_exhausted(&admission->descriptors, clients))
        return;
    counter_add(COUNTER(worker, accept_pauses), 1);
    const uint64_t now_ns = worker->now();
    if (now_ns < admission->next_warning_ns)
        return;
    admission->next_warning_ns = now_ns + WARNING_INTERVAL_NS;
    if (at_max_connections)
        log_line(&worker->runtime->log, LULL_LOG_WARN,
                 "%zu connections are open, which is LULL_MAX_CONNECTIONS; new clients wait until "
                 "one closes",
                 max_connections(admission));
    else if (!has_memory(admission))
        log_line(&worker->runtime->log, LULL_LOG_WARN,
                 "connections hold nearly all the memory that they may; new clients wait");
    else
        log_line(&worker->runtime->log, LULL_LOG_WARN,
                 "nearly all %zu descriptors (ulimit -n) are in use, %zu by clients and %zu by "
                 "dials and files; new clients wait until some come free",
                 (size_t)admission->descriptors.limit, clients,
                 (size_t)admission->descriptors.held);
}

static void recheck(struct internal_timer *timer)
{
    struct admission *admission = container_of(timer, struct admission, recheck);
    lull_worker *worker = admission->worker;
    const size_t clients = count_clients(admission);
    const uint64_t now_ns = worker->now();
    if (!admission->first_wait_ns)
        admission->first_wait_ns = now_ns;
    admission->descriptors.out_of_patience =
        now_ns - admission->first_wait_ns >= NEWCOMER_PATIENCE_NS;
    /* At LULL_MAX_CONNECTIONS only a close makes room, and that says so itself. */
    const bool only_a_close_helps = !admission->closing && clients >= max_connections(admission);
    if (!only_a_close_helps && now_ns >= admission->next_recount_ns &&
        descriptors_exhausted(&admission->descriptors, clients)) {
        admission->next_recount_ns = now_ns + RECHECK_NS;
        descriptors_recount(&admission->descriptors, clients, worker->wake_fd);
    }
    if (room_left(admission, admission->closing))
        admission_make_room(admission);
    else if (!only_a_close_helps)
        internal_timer_start(worker, timer, now_ns + RECHECK_NS);
}

void admission_wait(struct admission *admission, bool closing)
{
    admission->closing |= closing;
    if (!admission->waiting) {
        admission->waiting = true;
        atomic_exchange(&admission->full, true);
        report_pause(admission);
    } else if (!closing) {
        return;
    }
    recheck(&admission->recheck);
}

static void wake_waiters(void *arg)
{
    struct admission *admission = arg;
    list_each (link, &admission->waiters)
        worker_defer(admission->worker,
                     &container_of(link, struct admission_waiter, link)->deferred);
}

static void on_room(void *arg)
{
    struct admission *admission = arg;
    admission->waiting = admission->closing = false;
    internal_timer_stop(admission->worker, &admission->recheck);
    wake_waiters(admission);
}

void admission_init(struct admission *admission, lull_runtime *runtime, bool internal)
{
    const unsigned tag = TASK_INTERNAL | TASK_BACKGROUND;
    admission->internal = internal;
    admission->worker =
        runtime->config.workers == 1 && !internal ? runtime->members : group_boss(runtime);
    admission->room_message.task = (struct inbox_task){on_room, admission, tag};
    admission->release_message.task = (struct inbox_task){wake_waiters, admission, tag};
    admission->recheck.fire = recheck;
    list_init(&admission->waiters);
    descriptors_read_limit(&admission->descriptors);
}

void admission_make_room(struct admission *admission)
{
    if (atomic_exchange(&admission->full, false))
        post_node(admission->worker, &admission->room_message);
}

void admission_hold_descriptor(lull_runtime *runtime)
{
    struct descriptors *descriptors = &net_of(runtime)->admission->descriptors;
    descriptors->held++;
    if (unlikely(!descriptors->ever_held))
        descriptors->ever_held = true;
}

void admission_release_descriptor(lull_runtime *runtime)
{
    struct admission *admission = net_of(runtime)->admission;
    admission->descriptors.held--;
    admission_make_room(admission);
}

int admission_open_socket(lull_runtime *runtime, int family)
{
    const int fd = runtime->kernel->socket(family, SOCK_STREAM);
    if (fd < 0 || !descriptors_is_reserved(&net_of(runtime)->admission->descriptors, fd))
        return fd;
    runtime->kernel->close(fd);
    return -EMFILE;
}

void admission_release_borrowed(struct admission *admission)
{
    if (atomic_exchange(&admission->holds_borrowed, false))
        post_node(admission->worker, &admission->release_message);
}
