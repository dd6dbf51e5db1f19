/* Assembles the layers, and takes a runtime from lull_runtime_new() to lull_runtime_free(). */
#include "net/net.h"
#include "runtime/config/settings.h"
#include "runtime/util/error.h"
#include "runtime/util/sized.h"
#include "runtime/util/stderr.h"
#include "shutdown/admin/admin.h"
#include "shutdown/handover/handover.h"
#include "shutdown/held.h"
#include "shutdown/phases.h"
#include "shutdown/report.h"
#include "shutdown/request.h"
#include "shutdown/service/notify.h"
#include "shutdown/service/signals.h"
#include "shutdown/startup.h"

#include <lull/runtime.h>
#include <lull/signals.h>

#include <errno.h>

/* How long the last lines may wait for a reader of standard error that is only slow. */
#define LAST_LINES_WAIT_NS LULL_MS(250)

static int exit_init(lull_runtime *runtime)
{
    struct exit *exit = mem_zalloc(sizeof *exit + group_size(runtime) * sizeof exit->members[0]);
    if (!exit)
        return error_set_errno(-ENOMEM, "cannot create a runtime");
    runtime->shutdown = exit;
    exit->runtime = runtime;
    pthread_mutex_init(&exit->lock, NULL);
    pthread_mutex_init(&exit->life_lock, NULL);
    phases_init(exit);
    held_init(exit);
    int error = handover_init(exit);
    if (!error)
        error = notify_init(exit);
    if (error)
        return error;
    notify_inherit_watchdog(exit, exit->handover.watchdog_ns);
    startup_init(exit);
    return admin_init(exit);
}

static void destroy(lull_runtime *runtime)
{
    struct exit *exit = exit_of(runtime);
    if (exit) {
        handover_destroy(exit);
        notify_destroy(exit);
        pthread_mutex_destroy(&exit->lock);
        pthread_mutex_destroy(&exit->life_lock);
        mem_free(exit);
    }
    net_destroy(runtime);
    group_free(runtime);
}

int lull_runtime_new_sized(lull_runtime **out, const lull_config *config, size_t size)
{
    lull_runtime *runtime = NULL;
    lull_config resolved;
    *out = NULL;
    stderr_reserve_standard_fds();
    int error = settings_resolve(&resolved, config, size);
    if (!error)
        error = group_new(&runtime, &resolved, &linux_kernel);
    if (error)
        return error;
    error = net_init(runtime);
    if (!error)
        error = exit_init(runtime);
    if (error) {
        destroy(runtime);
        return error;
    }
    settings_announce(&runtime->config, &runtime->log);
    *out = runtime;
    return 0;
}

static void on_stopped(lull_runtime *runtime)
{
    struct exit *exit = exit_of(runtime);
    handover_destroy(exit);
    log_allow_waiting(&runtime->log, LAST_LINES_WAIT_NS);
    report_write(exit);
    phases_announce(exit, LULL_STOPPED);
    signals_forget(exit);
}

int lull_start(lull_runtime *runtime)
{
    struct exit *exit = exit_of(runtime);
    int error = group_check_process(runtime);
    if (error)
        return error;
    error = -EALREADY;
    if (!exit->launched) { /* a waiter holds the lock for as long as the runtime runs */
        pthread_mutex_lock(&exit->life_lock);
        if (!exit->launched) {
            stderr_reserve_standard_fds();
            request_restart_clock(exit);
            exit->launched = true;
            error = group_start(runtime, on_stopped);
            exit->launched = !error;
        }
        pthread_mutex_unlock(&exit->life_lock);
    }
    return error == -EALREADY ? error_set(error, "the runtime has been started before") : error;
}

static int join(struct exit *exit)
{
    if (exit->joined)
        return 0;
    if (exit->launched) {
        group_join(exit->runtime);
    } else if (request_made(exit)) {
        exit->launched = true;
        request_at_once(exit);
        group_run_unstarted(exit->runtime, on_stopped);
    } else {
        return error_set(-EINVAL, "the runtime has been neither started nor asked to stop");
    }
    exit->joined = true;
    return 0;
}

int lull_wait_sized(lull_runtime *runtime, lull_report *report, size_t size)
{
    int error = group_check_process(runtime);
    if (error)
        return error;
    if (here.runtime == runtime)
        return error_set(-EDEADLK, "a runtime cannot be waited for on one of its own threads");
    VISIT(runtime);
    struct exit *exit = exit_of(runtime);
    pthread_mutex_lock(&exit->life_lock);
    error = join(exit);
    pthread_mutex_unlock(&exit->life_lock);
    if (!error && report)
        sized_copy(report, size, &exit->report, sizeof exit->report);
    return error;
}

/* In a forked child, the lock of the runtime's log may be held by a thread that is gone. */
static int refuse_forked_run(const lull_runtime *runtime)
{
    struct log log;
    log_init(&log, &runtime->config, runtime->kernel->now);
    log_always(&log, LULL_LOG_ERROR, "%s", lull_error());
    log_destroy(&log);
    return 1;
}

int lull_run(lull_runtime *runtime)
{
    if (group_check_process(runtime))
        return refuse_forked_run(runtime);
    lull_report report = {0};
    /* A runtime that has stopped already still has a report to give. */
    int error = lull_handle_signals(runtime);
    if (!error)
        error = lull_start(runtime);
    if (!error || error == -EALREADY || error == -ESHUTDOWN)
        error = lull_wait(runtime, &report);
    if (error)
        log_always(&runtime->log, LULL_LOG_ERROR, "%s", lull_error());
    return report.clean ? 0 : 1;
}

void lull_runtime_free(lull_runtime *runtime)
{
    /* A forked child leaves its copy alone, or it would shut the parent's listeners too. */
    if (!runtime || group_check_process(runtime))
        return;
    lull_shutdown(runtime);
    if (lull_wait(runtime, NULL)) {
        log_always(&runtime->log, LULL_LOG_ERROR, "lull_runtime_free: %s", lull_error());
        return;
    }
    group_await_visitors(runtime);
    destroy(runtime);
}
