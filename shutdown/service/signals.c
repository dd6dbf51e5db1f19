#include "shutdown/service/signals.h"

#include "runtime/config/signal_names.h"
#include "runtime/loop/post.h"
#include "runtime/util/error.h"
#include "shutdown/request.h"

#include <lull/signals.h>

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum purpose { TO_STOP, TO_CALL_BACK, TO_DRAIN_AT_EXIT };

struct watcher {
    enum purpose purpose;
    struct exit *exit;
    uint64_t signals;
    pid_t process; /* a forked child has a copy of the watcher, and none of the threads */

    lull_worker *worker;
    lull_signal_fn *fn;
    void *arg;
    atomic_bool posted;
    struct inbox_node node;
};

/* The handler reads `watchers` without the lock. A watcher is freed only after it has been taken
 * out and `handling` has been seen at 0; both are sequentially consistent. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct watcher *) watchers[LULL_MAX_SIGNAL_WATCHERS];
static atomic_uint handling;
static _Atomic(pid_t) owner;
static uint64_t caught;
static struct sigaction previous[LAST_SIGNAL + 1];

static void on_signal(int number)
{
    const int saved_errno = errno;
    const pid_t process = getpid();
    if (process != owner) { /* a forked child never asked */
        sigaction(number, &previous[number], NULL);
        (void)raise(number);
        errno = saved_errno;
        return;
    }
    handling++;
    for (unsigned i = 0; i < LULL_MAX_SIGNAL_WATCHERS; i++) {
        struct watcher *watcher = watchers[i];
        if (!watcher || watcher->process != process || !(watcher->signals & LULL_SIGNAL(number)))
            continue;
        if (watcher->purpose == TO_STOP)
            request_by_signal(watcher->exit, number);
        else if (!worker_refuses(watcher->worker) && !atomic_exchange(&watcher->posted, true))
            post_node(watcher->worker, &watcher->node);
    }
    handling--;
    errno = saved_errno;
}

/* Makes the signals that are caught those that are wanted. The lock is held. */
static int reconcile(void)
{
    uint64_t wanted = 0;
    for (unsigned i = 0; i < LULL_MAX_SIGNAL_WATCHERS; i++) {
        const struct watcher *watcher = watchers[i];
        wanted |= watcher && watcher->process == owner ? watcher->signals : 0;
    }
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        const uint64_t bit = LULL_SIGNAL(number);
        if (!((wanted ^ caught) & bit))
            continue;
        if (wanted & bit ? sigaction(number, &action, &previous[number])
                         : sigaction(number, &previous[number], NULL))
            return error_set(-EINVAL, "signal %d cannot be caught", number);
        caught ^= bit;
    }
    return 0;
}

static void take_out(unsigned index)
{
    struct watcher *watcher = atomic_exchange(&watchers[index], NULL);
    while (handling)
        sched_yield();
    mem_free(watcher);
}

static int add_locked(const struct watcher *model)
{
    if (model->exit->signals_closed)
        return error_set(-ESHUTDOWN, "the runtime has stopped");
    unsigned vacant = LULL_MAX_SIGNAL_WATCHERS;
    for (unsigned i = LULL_MAX_SIGNAL_WATCHERS; i-- > 0;) {
        const struct watcher *other = watchers[i];
        if (!other)
            vacant = i;
        else if (other->exit == model->exit && other->purpose == model->purpose &&
                 model->purpose != TO_CALL_BACK)
            return 0;
    }
    if (vacant == LULL_MAX_SIGNAL_WATCHERS)
        return error_set(-ENOSPC, "the process has %d signal watchers already",
                         LULL_MAX_SIGNAL_WATCHERS);
    struct watcher *watcher = mem_alloc(sizeof *watcher);
    if (!watcher)
        return error_set_errno(-ENOMEM, "cannot watch a signal");
    *watcher = *model;
    watcher->process = getpid();
    owner = watcher->process;
    watcher->node.task.arg = watcher;
    watchers[vacant] = watcher;
    const int error = reconcile();
    if (error) {
        take_out(vacant);
        reconcile();
    }
    return error;
}

/* The threads inherit their creator's mask, in which a parent process may have left it blocked. */
static void unblock_on_boss(void *arg)
{
    const struct exit *exit = arg;
    sigset_t set;
    sigemptyset(&set);
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < LULL_MAX_SIGNAL_WATCHERS; i++) {
        const struct watcher *watcher = watchers[i];
        for (int number = 1; watcher && watcher->exit == exit && number <= LAST_SIGNAL; number++)
            if (watcher->signals & LULL_SIGNAL(number))
                sigaddset(&set, number);
    }
    pthread_mutex_unlock(&lock);
    if (exit->runtime->started)
        pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static int add(const struct watcher *model)
{
    lull_runtime *runtime = model->exit->runtime;
    VISIT(runtime);
    pthread_mutex_lock(&lock);
    const int error = add_locked(model);
    pthread_mutex_unlock(&lock);
    if (!error && model->signals)
        post_task(group_boss(runtime), (struct inbox_task){unblock_on_boss, model->exit,
                                                           TASK_BACKGROUND | TASK_INTERNAL});
    return error;
}

void signals_forget(struct exit *exit)
{
    pthread_mutex_lock(&lock);
    exit->signals_closed = true;
    for (unsigned i = 0; i < LULL_MAX_SIGNAL_WATCHERS; i++) {
        const struct watcher *watcher = watchers[i];
        if (watcher && watcher->exit == exit)
            take_out(i);
    }
    reconcile();
    pthread_mutex_unlock(&lock);
}

int lull_handle_signals(lull_runtime *runtime)
{
    exit_of(runtime)->handles_signals = true;
    return add(&(struct watcher){
        .purpose = TO_STOP, .exit = exit_of(runtime), .signals = runtime->config.signals});
}

static void call_back(void *arg)
{
    struct watcher *watcher = arg;
    watcher->posted = false;
    if (!worker_refuses(watcher->worker))
        watcher->fn(watcher->arg, __builtin_ctzll(watcher->signals) + 1);
}

int lull_on_signal(lull_worker *worker, int number, lull_signal_fn *fn, void *arg)
{
    if (number < 1 || number > LAST_SIGNAL)
        return error_set(-EINVAL, "%d is no signal", number);
    if (!(signal_names_catchable() & LULL_SIGNAL(number)))
        return error_set(-EINVAL, "signal %d cannot be caught and then returned from", number);
    return add(&(struct watcher){.purpose = TO_CALL_BACK,
                                 .exit = exit_of(worker->runtime),
                                 .signals = LULL_SIGNAL(number),
                                 .worker = worker,
                                 .fn = fn,
                                 .arg = arg,
                                 .node.task = {.run = call_back}});
}

int signals_watch_exit(struct exit *exit)
{
    return add(&(struct watcher){.purpose = TO_DRAIN_AT_EXIT, .exit = exit});
}

unsigned signals_enter_exit_watchers(lull_runtime *runtimes[LULL_MAX_SIGNAL_WATCHERS])
{
    const pid_t process = getpid();
    unsigned count = 0;
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < LULL_MAX_SIGNAL_WATCHERS; i++) {
        const struct watcher *watcher = watchers[i];
        if (watcher && watcher->purpose == TO_DRAIN_AT_EXIT && watcher->process == process)
            runtimes[count++] = group_enter(watcher->exit->runtime);
    }
    pthread_mutex_unlock(&lock);
    return count;
}
