/* A runtime's life, and its workers. */
#ifndef LULL_RUNTIME_H
#define LULL_RUNTIME_H

#include <lull/base.h>
#include <lull/config.h>

LULL_BEGIN_DECLS

LULL_API int lull_runtime_new_sized(lull_runtime **out, const lull_config *config, size_t size);

/* [any] Makes a runtime and its drivers, but no thread yet. A NULL config means
 * lull_config_init()'s. On failure *out is NULL. -EINVAL: a bad setting. Otherwise the reason that
 * a driver or memory could not be had or, with LULL_HANDOVER, that the running process did not
 * offer its sockets. */
static inline int lull_runtime_new(lull_runtime **out, const lull_config *config)
{
    return lull_runtime_new_sized(out, config, sizeof *config);
}

/* Shuts down and waits if need be, waits for [any] calls in progress, and frees the runtime. On
 * one of the runtime's own threads it only asks for shutdown, and logs an error. NULL is harmless.
 *
 * If the runtime never started, its pending callbacks run during this call, no client is served,
 * and no finalizer runs: a failed start must not save over good state. */
LULL_API void lull_runtime_free(lull_runtime *runtime);

/* Starts the threads and returns. Touches no signal. -EALREADY: it was started before, or has
 * stopped. -EPERM: the process has forked since lull_runtime_new(), and this is the child, where
 * lull_runtime_free() does nothing. Otherwise the reason that a thread could not be made or pinned;
 * none is left behind. */
LULL_API int lull_start(lull_runtime *runtime);

/* lull_handle_signals(), lull_start() unless already started, and lull_wait(). Returns an exit
 * status: 0 if the report is clean; 1 if it is not, or if one of the three failed, which is logged.
 * Not for the runtime's own threads. */
LULL_API int lull_run(lull_runtime *runtime);

/* [any] The driver that every worker runs on; never LULL_BACKEND_AUTO. */
LULL_API lull_backend lull_runtime_backend(const lull_runtime *runtime);

/* [any] */
LULL_API unsigned lull_worker_count(const lull_runtime *runtime);

/* [any] NULL if the index is not below lull_worker_count(). */
LULL_API lull_worker *lull_worker_at(lull_runtime *runtime, unsigned index);

/* [any] The worker whose thread this is, or NULL. */
LULL_API lull_worker *lull_current_worker(void);

/* [any] */
LULL_API unsigned lull_worker_index(const lull_worker *worker);

/* [any] */
LULL_API lull_runtime *lull_worker_runtime(const lull_worker *worker);

/* One pointer per worker for the program's own use; NULL at first. */
LULL_API void *lull_worker_data(const lull_worker *worker);
LULL_API void lull_worker_set_data(lull_worker *worker, void *data);

LULL_END_DECLS

#endif
