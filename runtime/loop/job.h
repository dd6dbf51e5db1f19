/* Blocking jobs: out to the pool, and back to their worker. */
#ifndef RUNTIME_LOOP_JOB_H
#define RUNTIME_LOOP_JOB_H

#include "runtime/loop/context.h"

struct job {
    lull_task_fn *blocking;
    void *arg;
    void (*finish)(struct job *job, int status); /* on the worker; 0 or -ECANCELED */

    lull_worker *worker;
    struct pool_job pooled;
    struct inbox_node node;
    struct cause cause;
    int status;
};

void jobs_init(lull_worker *worker);

/* Takes on a job whose first three fields are set, and starts it unless it is to `wait` behind one
 * that was started before. On success `finish` is called once. */
int job_accept(lull_worker *worker, struct job *job, bool wait);

/* Starts a job that was accepted to wait. */
void job_start(struct job *job);

#endif
