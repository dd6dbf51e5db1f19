/* The public view of a runtime's workers. */
#include "runtime/loop/context.h"

#include <lull/runtime.h>

lull_backend lull_runtime_backend(const lull_runtime *runtime)
{
    return runtime->config.backend;
}

unsigned lull_worker_count(const lull_runtime *runtime)
{
    return runtime->config.workers;
}

lull_worker *lull_worker_at(lull_runtime *runtime, unsigned index)
{
    return index < runtime->config.workers ? &runtime->members[index] : NULL;
}

lull_worker *lull_current_worker(void)
{
    return here.worker && here.worker != group_boss(here.runtime) ? here.worker : NULL;
}

unsigned lull_worker_index(const lull_worker *worker)
{
    return worker->index;
}

lull_runtime *lull_worker_runtime(const lull_worker *worker)
{
    return worker->runtime;
}

void *lull_worker_data(const lull_worker *worker)
{
    return worker->data;
}

void lull_worker_set_data(lull_worker *worker, void *data)
{
    worker->data = data;
}
