#include "tests/sim/system/threads.h"

#include "runtime/loop/group.h"
#include "tests/sim/system/driver.h"
#include "tests/sim/system/kernel.h"
#include "tests/sim/system/udp.h"
#include "tests/sim/world.h"

#include <sys/eventfd.h>

enum { MAX_MEMBERS = 8 };

#define LONGEST_JOB_NS LULL_MS(8)

static struct threads {
    lull_runtime *runtime;
    void (*epilogue)(lull_runtime *);
    void (*interrupt)(void);
    struct {
        uint64_t until_ns;
        bool asleep, woken, retired;
    } members[MAX_MEMBERS];
    uint64_t next_job_ns;
    bool done;
} threads;

void threads_interrupt(void)
{
    if (!threads.runtime || !here.worker)
        return;
    const struct context interrupted = here;
    here = (struct context){0};
    threads.interrupt();
    here = interrupted;
}

static bool step_pool(lull_runtime *runtime)
{
    struct pool *pool = &runtime->pool;
    if (list_empty(&pool->waiting) || !reached(threads.next_job_ns))
        return false;
    struct pool_job *job = container_of(list_shift(&pool->waiting), struct pool_job, link);
    threads.next_job_ns = world.now_ns + up_to(LONGEST_JOB_NS);
    here = (struct context){.runtime = runtime};
    job->run(job);
    here = (struct context){0};
    return true;
}

/* A loop cannot be held inside its sleep, so it returns, and is not run again until the sleep
 * would have ended. Only what comes during this call finds it marked as asleep. */
static void on_sleep(struct driver *driver, uint64_t until_ns)
{
    (void)driver;
    lull_worker *worker = here.worker;
    threads.members[worker->index].asleep = true;
    threads.members[worker->index].woken = false;
    threads.members[worker->index].until_ns = until_ns;
    if (!threads.runtime) { /* one that never started is being wound down */
        const struct context sleeper = here;
        world.now_ns += LULL_US(100);
        step_pool(worker->runtime);
        here = sleeper;
        return;
    }
    threads_interrupt();
    REQUIRE(inbox_empty(&worker->inbox) || threads.members[worker->index].woken,
            "a wake-up was lost");
}

void threads_begin(void (*interrupt)(void))
{
    threads = (struct threads){.interrupt = interrupt};
    driver_hooks.on_sleep = on_sleep;
}

bool threads_done(void)
{
    return threads.done;
}

static bool can_run(const lull_worker *member)
{
    const unsigned index = member->index;
    return !threads.members[index].asleep || member->deferred.first ||
           !inbox_empty(&member->inbox) || driver_has_news(member->driver) ||
           reached(threads.members[index].until_ns);
}

static bool step_member(lull_worker *member)
{
    if (threads.members[member->index].retired || !can_run(member))
        return false;
    if (one_in(world.lag))
        return true;
    here = (struct context){.runtime = member->runtime, .worker = member};
    threads.members[member->index].asleep = false;
    const uint64_t due_ns = wheel_next_ns(&member->wheel);
    worker_turn(member, NEVER);
    /* What ran after an early end of the sleep may have changed when the next timer is due. */
    if (wheel_next_ns(&member->wheel) != due_ns)
        threads.members[member->index].asleep = false;
    if (worker_finished(member)) {
        worker_retire(member);
        threads.members[member->index].retired = true;
    }
    here = (struct context){0};
    return true;
}

bool threads_step(void)
{
    lull_runtime *runtime = threads.runtime;
    const unsigned count = group_size(runtime), first = (unsigned)below(count);
    bool ran = step_pool(runtime), all_retired = true;
    for (unsigned i = 0; i < count; i++) {
        ran |= step_member(&runtime->members[(first + i) % count]);
        all_retired &= threads.members[(first + i) % count].retired;
    }
    if (all_retired) {
        here = (struct context){.runtime = runtime, .worker = group_boss(runtime)};
        threads.epilogue(runtime);
        here = (struct context){0};
        threads.done = true;
    }
    return ran;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names

__typeof__(group_new) __real_group_new, __wrap_group_new;
__typeof__(group_start) __wrap_group_start;
__typeof__(group_join) __wrap_group_join;
__typeof__(pthread_create) __wrap_pthread_create;
__typeof__(pthread_join) __wrap_pthread_join;
__typeof__(pool_submit) __wrap_pool_submit;
__typeof__(eventfd_write) __wrap_eventfd_write;
__typeof__(inbox_may_sleep) __real_inbox_may_sleep, __wrap_inbox_may_sleep;
__typeof__(inbox_end_pass) __real_inbox_end_pass, __wrap_inbox_end_pass;

int __wrap_group_new(lull_runtime **out, const lull_config *config, const struct kernel *kernel)
{
    (void)kernel;
    REQUIRE(config->workers < MAX_MEMBERS, "too many workers to simulate");
    static struct kernel with_udp;
    with_udp = sim_kernel;
    with_udp.receive_many = udp_sim_receive_many;
    with_udp.send_many = udp_sim_send_many;
    return __real_group_new(out, config, &with_udp);
}

int __wrap_group_start(lull_runtime *runtime, void (*epilogue)(lull_runtime *))
{
    threads.runtime = runtime;
    threads.epilogue = epilogue;
    runtime->started = true;
    return 0;
}

void __wrap_group_join(lull_runtime *runtime)
{
    (void)runtime;
    REQUIRE(threads.done, "a runtime was waited for before it had stopped");
}

/* All that is left for it is the thread that makes the drivers. */
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *arg)
{
    (void)attributes;
    *thread = pthread_self();
    run(arg);
    return 0;
}

int __wrap_pthread_join(pthread_t thread, void **result)
{
    (void)thread, (void)result;
    return 0;
}

bool __wrap_pool_submit(struct pool *pool, struct pool_job *job)
{
    list_append(&pool->waiting, &job->link);
    return true;
}

int __wrap_eventfd_write(int fd, eventfd_t value)
{
    (void)value;
    for (unsigned i = 0; threads.runtime && i < group_size(threads.runtime); i++)
        threads.members[i].woken |= threads.runtime->members[i].wake_fd == fd;
    return 0;
}

/* The two moments just after a member has last looked at its inbox. */
bool __wrap_inbox_may_sleep(struct inbox *inbox)
{
    threads_interrupt();
    return __real_inbox_may_sleep(inbox);
}

void __wrap_inbox_end_pass(struct inbox *inbox)
{
    threads_interrupt();
    __real_inbox_end_pass(inbox);
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
