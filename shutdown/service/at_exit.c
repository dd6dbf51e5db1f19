/* lull_drain_at_exit(). */
#include "net/tls/tls.h"
#include "runtime/util/error.h"
#include "shutdown/service/signals.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The process that asked last. A forked child inherits the atexit() handler, and no threads. */
static _Atomic(pid_t) asker;

static void drain_all(void)
{
    if (asker != getpid() || here.runtime)
        return;
    lull_runtime *runtimes[LULL_MAX_SIGNAL_WATCHERS];
    const unsigned count = signals_enter_exit_watchers(runtimes);
    for (unsigned i = 0; i < count; i++)
        lull_shutdown(runtimes[i]);
    for (unsigned i = 0; i < count; i++) {
        lull_wait(runtimes[i], NULL);
        group_leave(&runtimes[i]);
    }
}

int lull_drain_at_exit(lull_runtime *runtime)
{
    tls_outlive_exit();
    if (atomic_exchange(&asker, getpid()) == 0 && atexit(drain_all)) {
        asker = 0;
        return error_set_errno(-ENOMEM, "cannot register with atexit");
    }
    return signals_watch_exit(exit_of(runtime));
}
