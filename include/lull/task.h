/* Tasks, timers and blocking jobs. */
#ifndef LULL_TASK_H
#define LULL_TASK_H

#include <lull/base.h>

LULL_BEGIN_DECLS

typedef struct lull_timer lull_timer;

/* Shutdown waits for a timer that is due before its deadline, unless the timer repeats, is flagged
 * background, or was started by background work. Whatever a background timer starts (tasks, jobs,
 * timers, holds on connections) is background work too. lull_work_begin() always counts. */
enum { LULL_TIMER_REPEAT = 1, LULL_TIMER_BACKGROUND = 2 };

/* So many posts can always wait for one worker, and never a third more. It is also the most
 * blocking jobs that may wait for a thread. */
enum { LULL_MAX_WAITING = 1 << 20 };

/* [any] Runs task(arg) once on the worker, or is refused.
 * -EAGAIN: LULL_MAX_WAITING posts wait already. -ESHUTDOWN: the worker takes no more work.
 * -ENOMEM. */
LULL_API int lull_post(lull_worker *worker, lull_task_fn *task, void *arg);

/* [any] Calls done(arg, 0) on the worker after the delay; with LULL_TIMER_REPEAT, again after each
 * further delay. If it is still armed when the runtime stops, done gets -ECANCELED.
 * Errors as lull_post() and lull_timer_start(). */
LULL_API int lull_post_after(lull_worker *worker, uint64_t delay_ns, unsigned flags,
                             lull_done_fn *done, void *arg);

/* Runs blocking(arg) on a pool thread, then done(arg, 0) on the worker. A job that has not started
 * by the shutdown deadline never runs, and done gets -ECANCELED. done may be NULL.
 * -EAGAIN: too many jobs wait, or no thread could be made. -ESHUTDOWN. -ENOMEM. */
LULL_API int lull_offload(lull_worker *worker, lull_task_fn *blocking, lull_done_fn *done,
                          void *arg);

/* Makes a stopped timer. -ENOMEM. */
LULL_API int lull_timer_new(lull_timer **out, lull_worker *worker, lull_done_fn *done, void *arg);

/* Starts or restarts the timer. It never fires early. The delay counts from this call, except that
 * one-shot delays of 50 ms or more share a reading of the clock, and count from the end of this
 * loop turn at the latest.
 *
 * A repeating timer keeps its rhythm and skips the beats that it missed. A timer that is armed when
 * the runtime stops gets -ECANCELED.
 * -EINVAL: an unknown flag, or a repeat with no delay. -ESHUTDOWN. */
LULL_API int lull_timer_start(lull_timer *timer, uint64_t delay_ns, unsigned flags);

/* No callback follows. Harmless on a stopped timer. */
LULL_API void lull_timer_stop(lull_timer *timer);

/* Stops and frees the timer; allowed in its own callback. Once the runtime has stopped, any thread
 * may call this, even after lull_runtime_free(). NULL is harmless. */
LULL_API void lull_timer_free(lull_timer *timer);

/* [any] The monotonic clock that timers use. */
LULL_API uint64_t lull_now(const lull_runtime *runtime);

LULL_END_DECLS

#endif
