/* The graceful exit. docs/shutdown.md describes the phases and the promise. */
#ifndef LULL_SHUTDOWN_H
#define LULL_SHUTDOWN_H

#include <lull/base.h>

LULL_BEGIN_DECLS

typedef enum {
    LULL_SERVING,
    LULL_NOTICE,     /* service goes on, so that a load balancer can react */
    LULL_DRAINING,   /* listeners close, input is cut, and work finishes */
    LULL_FLUSHING,   /* hooks run, then connections close */
    LULL_CANCELLING, /* new work is refused, what is left is cancelled, then finalizers run */
    LULL_STOPPED
} lull_phase;

/* Counts are over the runtime's life. Exactly: accepted = delivered + cut + abandoned. */
typedef struct {
    /* No byte or connection was cut, no client went unserved, no hold was left, no job was
     * cancelled, and no finalizer or takeover failed. It says nothing of discarded input or
     * abandoned bytes. */
    bool clean;
    uint64_t bytes_accepted, bytes_delivered;
    uint64_t bytes_cut;       /* by the deadline, or by a timeout during shutdown */
    uint64_t bytes_abandoned; /* by any other error, such as a peer's reset or lull_abort() */
    uint64_t sends_refused;
    uint64_t holds_unreleased; /* holds and lull_work_begin() calls that outlasted the deadline */
    uint64_t timers_cancelled;
    uint64_t input_discarded; /* bytes that no handler consumed */
    uint64_t connections;
    uint64_t connections_cut; /* reset by the deadline, or by a timeout that cut bytes or holds */
    uint64_t tasks_run, hooks_run;
    uint64_t jobs_cancelled;
    uint64_t finalizers_failed;
    uint64_t notice_ns, draining_ns, flushing_ns, cancelling_ns; /* time in each phase */
    uint64_t clients_unserved; /* connected, and reset by the shutdown before a handler saw them */
    /* Reset before the deadline, because their streams were not known to be whole. That leaves the
     * report clean. */
    uint64_t clients_reset;
} lull_report;

typedef void lull_phase_fn(void *arg, lull_phase phase);
typedef int lull_finalizer_fn(void *arg);

/* [any], and safe in a signal handler. Asks for shutdown with the configured times, and returns.
 * After any earlier request it changes nothing. Asked before lull_start(), it takes effect then. */
LULL_API void lull_shutdown(lull_runtime *runtime);

/* [any], and safe in a signal handler. As lull_shutdown(), with times of its own. The timeout
 * counts from the end of NOTICE, or from now if that is later. After an earlier request it can only
 * shorten the wait. */
LULL_API void lull_shutdown_within(lull_runtime *runtime, uint64_t quiet_period_ns,
                                   uint64_t timeout_ns);

LULL_API int lull_wait_sized(lull_runtime *runtime, lull_report *report, size_t size);

/* [any] Waits until the runtime has stopped and its threads are gone. report may be NULL. A
 * runtime that was asked to stop and never started ends here, as in lull_runtime_free().
 * -EDEADLK: called on one of the runtime's threads. -EINVAL: neither started nor asked to stop.
 * -EPERM: called in a forked child. */
static inline int lull_wait(lull_runtime *runtime, lull_report *report)
{
    return lull_wait_sized(runtime, report, sizeof *report);
}

/* [any] */
LULL_API lull_phase lull_current_phase(const lull_runtime *runtime);

/* [any] The phase's name in lower case. */
LULL_API const char *lull_phase_name(lull_phase phase);

/* [any] Calls fn as each later phase begins, oldest subscriber first, on the thread that steps the
 * phases: use [any] calls there, and do not block. -ESHUTDOWN: from CANCELLING on. -ENOMEM. */
LULL_API int lull_subscribe(lull_runtime *runtime, lull_phase_fn *fn, void *arg);

/* [any] Runs hook(arg) once on the worker as FLUSHING begins, newest first, or at once if that has
 * passed. A hook may send, post and add hooks. Errors as lull_post(). */
LULL_API int lull_add_hook(lull_worker *worker, lull_task_fn *hook, void *arg);

/* [any] Runs fn(arg) once, newest first, after every connection, task, timer and job has ended:
 * the place to save state. It runs on the first worker, and may read every worker's data. It is
 * never interrupted. Any result but 0 makes the report unclean. It does not run if the runtime
 * never started, or failed to take over from another process.
 * -ESHUTDOWN: the finalizers have run. -ENOMEM. */
LULL_API int lull_add_finalizer(lull_runtime *runtime, lull_finalizer_fn *fn, void *arg);

/* [any] A runtime with a finalizer refuses LULL_HANDOVER, because its successor would start from
 * state that is not saved yet. This says that the program can live with that. */
LULL_API void lull_allow_handover(lull_runtime *runtime);

/* [any] A hold that belongs to no connection: the runtime is not quiet until lull_work_end().
 * -ESHUTDOWN: from DRAINING on for threads that are not the runtime's, and from CANCELLING or the
 * deadline on for all. */
LULL_API int lull_work_begin(lull_runtime *runtime);

/* [any] Ends one successful lull_work_begin(). */
LULL_API void lull_work_end(lull_runtime *runtime);

LULL_END_DECLS

#endif
