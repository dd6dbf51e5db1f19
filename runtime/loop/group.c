#include "runtime/loop/group.h"

#include "runtime/config/settings.h"
#include "runtime/loop/watchdog.h"
#include "runtime/util/error.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { BOSS_RING_ENTRIES = 256, BOSS_BUFFERS = 8, BOSS_BUFFER_SIZE = 4096 };
enum { MIN_RING_ENTRIES = 8, RING_TEARDOWN_MS = 50 };

static void on_pool_thread(void *arg)
{
    lull_runtime *runtime = arg;
    here.runtime = runtime;
    pthread_setname_np(pthread_self(), "lull-pool");
    if (runtime->config.pin) /* it was born on its worker's CPU */
        sched_setaffinity(0, sizeof runtime->unpinned, &runtime->unpinned);
}

/* The attempts to open every member's driver. */
struct setup {
    lull_runtime *runtime;
    int error;
    bool fell_back;
    bool closed_drivers;        /* an attempt failed after it had opened some */
    char message[LOG_LINE_MAX]; /* of the last failure */
};

static int make_members_on(lull_runtime *runtime, lull_backend backend)
{
    runtime->config.backend = backend;
    lull_config config = runtime->config;
    int error = 0;
    while (!error && runtime->members_made < group_size(runtime)) {
        const unsigned index = runtime->members_made++;
        if (index == config.workers) {
            config.spin_ns = 0;
            config.ring_entries = (unsigned)min_u64(config.ring_entries, BOSS_RING_ENTRIES);
            config.recv_buffers = BOSS_BUFFERS;
            config.recv_buffer_size = BOSS_BUFFER_SIZE;
        }
        error = worker_init(&runtime->members[index], runtime, index, &config);
    }
    return error;
}

static void destroy_members(lull_runtime *runtime)
{
    assert(runtime->members || !runtime->members_made);
    while (runtime->members_made) {
        lull_worker *member = &runtime->members[--runtime->members_made];
        worker_destroy(member);
        memset(member, 0, sizeof *member);
    }
}

static void try_backend(struct setup *setup, lull_backend backend)
{
    setup->error = make_members_on(setup->runtime, backend);
    if (!setup->error)
        return;
    struct text message = text_over(setup->message, sizeof setup->message);
    text_add(&message, "%s", lull_error());
    setup->closed_drivers |= setup->runtime->members_made > 1;
    destroy_members(setup->runtime);
}

/* Some kernels charge rings to the locked-memory limit, which the user's other processes share, so
 * only trying shows what fits. All rings shrink together, or the first would leave no room for the
 * last. The kernel takes a closed ring's charge back a little later, and gives no sign of it. */
static void try_rings(struct setup *setup)
{
    lull_config *config = &setup->runtime->config;
    try_backend(setup, LULL_BACKEND_IO_URING);
    while (setup->error == -ENOMEM && config->ring_entries / 2 >= MIN_RING_ENTRIES) {
        config->ring_entries /= 2;
        if (setup->closed_drivers)
            TEMP_FAILURE_RETRY(poll(NULL, 0, RING_TEARDOWN_MS));
        try_backend(setup, LULL_BACKEND_IO_URING);
    }
}

/* A limit may be met at any ring, and then all go. A want of descriptors says nothing about the
 * ring, and must not choose the driver for the rest of the process's life. */
static void *make_members(void *arg)
{
    struct setup *setup = arg;
    const lull_backend wanted = setup->runtime->config.backend;
    if (wanted == LULL_BACKEND_EPOLL)
        try_backend(setup, wanted);
    else
        try_rings(setup);
    if (!setup->error || wanted != LULL_BACKEND_AUTO || setup->error == -EMFILE ||
        setup->error == -ENFILE)
        return NULL;
    try_backend(setup, LULL_BACKEND_EPOLL);
    setup->fell_back = !setup->error;
    return NULL;
}

/* When a ring is torn down, the kernel interrupts the thread that created it as a signal would.
 * That must not be one of the host's, whose blocking calls would fail with EINTR. */
static int make_members_on_own_thread(lull_runtime *runtime)
{
    struct setup setup = {.runtime = runtime};
    const unsigned wanted_entries = runtime->config.ring_entries;
    pthread_t thread;
    const int error = pthread_create(&thread, NULL, make_members, &setup);
    if (error)
        return error_set_errno(-error, "cannot start a thread");
    pthread_join(thread, NULL);
    if (setup.fell_back)
        log_always(&runtime->log, LULL_LOG_WARN, "running on epoll: %s", setup.message);
    else if (!setup.error && runtime->config.ring_entries < wanted_entries)
        log_always(&runtime->log, LULL_LOG_INFO,
                   "rings have %u entries, since %u need more locked memory (ulimit -l)",
                   runtime->config.ring_entries, wanted_entries);
    return setup.error ? error_set(setup.error, "%s", setup.message) : 0;
}

int group_new(lull_runtime **out, const lull_config *config, const struct kernel *kernel)
{
    here.made_runtime = true;
    lull_runtime *runtime = mem_zalloc_aligned(sizeof *runtime, CACHE_LINE);
    if (!runtime)
        return error_set_errno(-ENOMEM, "cannot create a runtime");
    runtime->config = *config;
    runtime->kernel = kernel;
    runtime->process = getpid();
    runtime->deadline_ns = NEVER;
    sem_init(&runtime->gate, 0, 0);
    sched_getaffinity(0, sizeof runtime->unpinned, &runtime->unpinned);
    watchdog_init(&runtime->watchdog, runtime);
    log_init(&runtime->log, config, kernel->now);

    pthread_t *threads = mem_alloc(config->blocking_threads * sizeof *threads);
    pool_init(&runtime->pool, threads, config->blocking_threads, on_pool_thread, runtime);
    runtime->members = mem_zalloc_aligned(group_size(runtime) * sizeof(lull_worker), CACHE_LINE);
    runtime->strings = settings_copy_strings(&runtime->config);

    const int error = threads && runtime->members && runtime->strings
                          ? make_members_on_own_thread(runtime)
                          : error_set_errno(-ENOMEM, "cannot create a runtime");
    if (error) {
        group_free(runtime);
        return error;
    }
    quota_init(&runtime->quota, config, "/proc/self", kernel->now());
    if (quota_forbids_spin(&runtime->quota))
        log_always(&runtime->log, LULL_LOG_DEBUG, "workers do not spin under the CPU quota");
    *out = runtime;
    return 0;
}

int group_check_process(const lull_runtime *runtime)
{
    return runtime->process == getpid()
               ? 0
               : error_set(-EPERM,
                           "the runtime was made by process %d, before a fork; call fork() or "
                           "daemon() before lull_runtime_new()",
                           (int)runtime->process);
}

void group_await_visitors(lull_runtime *runtime)
{
    while (atomic_load(&runtime->visitors))
        poll(NULL, 0, 1);
}

void group_free(lull_runtime *runtime)
{
    destroy_members(runtime);
    pool_destroy(&runtime->pool);
    log_destroy(&runtime->log);
    sem_destroy(&runtime->gate);
    mem_free(runtime->pool.threads);
    mem_free(runtime->members);
    mem_free(runtime->strings);
    mem_free(runtime);
}

static void join_first(lull_runtime *runtime, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        pthread_join(runtime->members[i].thread, NULL);
}

/* False if the start was called off. */
static bool pass_gate(lull_runtime *runtime)
{
    while (sem_wait(&runtime->gate) < 0)
        ;
    return runtime->started;
}

static void run_loop(lull_worker *member, const char *name)
{
    pthread_setname_np(pthread_self(), name);
    here = (struct context){.runtime = member->runtime, .worker = member};
    member->driver->call->attach(member->driver);
    member->io_began_ns = member->now();
    while (!worker_finished(member))
        worker_turn(member, NEVER);
    worker_retire(member);
}

static void *run_worker(void *arg)
{
    lull_worker *worker = arg;
    if (!pass_gate(worker->runtime))
        return NULL;
    char name[sizeof "lull-4294967295"];
    struct text text = text_over(name, sizeof name);
    text_add(&text, "lull-%u", worker->index);
    mem_thread_begin();
    run_loop(worker, name);
    mem_thread_end();
    return NULL;
}

static void *run_boss(void *arg)
{
    lull_runtime *runtime = ((lull_worker *)arg)->runtime;
    if (!pass_gate(runtime))
        return NULL;
    run_loop(arg, "lull-boss");
    join_first(runtime, runtime->config.workers);
    pool_stop(&runtime->pool);
    runtime->epilogue(runtime);
    return NULL;
}

static int start_thread(lull_worker *member)
{
    const bool boss = member == group_boss(member->runtime);
    const int error = pthread_create(&member->thread, NULL, boss ? run_boss : run_worker, member);
    return error ? error_set_errno(-error, "cannot start a thread") : 0;
}

/* The thread still waits at the gate. */
static int pin_thread(const lull_worker *member)
{
    const lull_runtime *runtime = member->runtime;
    const bool boss = member == group_boss(runtime);
    const int cpu = boss ? -1 : settings_pinned_cpu(&runtime->config, member->index);
    if (cpu < 0)
        return 0;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)cpu, &cpus);
    const int error = pthread_setaffinity_np(member->thread, sizeof cpus, &cpus);
    return error ? error_set_errno(-error, "cannot start a worker on CPU %d (LULL_PIN)", cpu) : 0;
}

int group_start(lull_runtime *runtime, void (*epilogue)(lull_runtime *))
{
    int error = 0;
    unsigned count = 0;
    runtime->epilogue = epilogue;
    while (count < group_size(runtime) && !(error = start_thread(&runtime->members[count])))
        count++;
    for (unsigned i = 0; i < count && !error; i++)
        error = pin_thread(&runtime->members[i]);
    runtime->started = !error;
    for (unsigned i = 0; i < count; i++)
        sem_post(&runtime->gate);
    if (error)
        join_first(runtime, count);
    return error;
}

void group_join(lull_runtime *runtime)
{
    pthread_join(group_boss(runtime)->thread, NULL);
}

static void *run_all_loops(void *arg)
{
    lull_runtime *runtime = arg;
    const struct context outside = here;
    for (unsigned i = 0; i < group_size(runtime); i++)
        runtime->members[i].driver->call->attach(runtime->members[i].driver);
    for (bool running = true; running;) {
        running = false;
        for (unsigned i = 0; i < group_size(runtime); i++) {
            lull_worker *member = &runtime->members[i];
            if (worker_finished(member))
                continue;
            running = true;
            here = (struct context){.runtime = runtime, .worker = member};
            worker_turn(member, member == group_boss(runtime) ? LULL_US(200) : 0);
        }
    }
    for (unsigned i = 0; i < group_size(runtime); i++)
        worker_retire(&runtime->members[i]);
    pool_stop(&runtime->pool);
    runtime->epilogue(runtime);
    here = outside;
    return NULL;
}

/* On a thread of its own if possible, for the same reason as the rings are made on one. A want of
 * threads may be why the runtime never started. */
void group_run_unstarted(lull_runtime *runtime, void (*epilogue)(lull_runtime *))
{
    pthread_t thread;
    runtime->epilogue = epilogue;
    if (pthread_create(&thread, NULL, run_all_loops, runtime) == 0)
        pthread_join(thread, NULL);
    else
        run_all_loops(runtime);
}

bool group_idle(const lull_runtime *runtime, uint64_t *begun)
{
    uint64_t ended = 0;
    for (unsigned i = 0; i < group_size(runtime); i++)
        ended += atomic_load(&runtime->members[i].work.ended);
    *begun = 0;
    for (unsigned i = 0; i < group_size(runtime); i++)
        *begun += atomic_load(&runtime->members[i].work.begun) +
                  inbox_claimed(&runtime->members[i].inbox);
    return *begun == ended;
}
