#include "net/memory/evict.h"

#include "net/queue/output.h"
#include "net/socket/close.h"
#include "net/stream/input_buffer.h"
#include "runtime/loop/post.h"

#include <errno.h>
#include <stdio.h>

/* Goes from worker to worker to find the connection that holds most, then to that one's worker. */
struct survey {
    struct memory_budget *budget;
    size_t most;
    size_t staying; /* the total at its start, less what connections that are being reset hold */
    struct conn_set *at, *fullest;
};

/* The present total includes what is leaving, and the survey's what has drained since. */
static bool over_limit(const struct survey *survey)
{
    return min_u64(survey->staying, budget_held(survey->budget)) >
           survey->budget->runtime->config.memory_limit;
}

/* What its end would give back. */
static size_t memory_of(const lull_conn *conn)
{
    return output_memory(conn) + (conn->inbuf ? mem_footprint(conn->inbuf->size) : 0) +
           conn->transport->memory;
}

/* A queue keeps alive all of a shared buffer, whatever share of it is put down to that queue. */
static size_t holding(const lull_conn *conn)
{
    return max_u64(memory_of(conn), output_weight(conn));
}

static void finish(struct survey *survey)
{
    atomic_store(&survey->budget->surveys, 0);
    mem_free(survey);
}

static void move_on(struct survey *survey, struct conn_set *to, lull_task_fn *visit)
{
    survey->at = to;
    if (post_task(to->worker, (struct inbox_task){visit, survey, TASK_BACKGROUND | TASK_INTERNAL}))
        finish(survey);
}

static void weigh(lull_conn *conn, void *arg)
{
    struct survey *survey = arg;
    const size_t held = holding(conn);
    if (conn->close.phase == CLOSE_DONE) {
        survey->staying = sat_sub(survey->staying, memory_of(conn));
    } else if (held > survey->most) {
        survey->most = held;
        survey->fullest = survey->at;
    }
}

static void evict_if_fullest(lull_conn *conn, void *arg)
{
    struct survey *survey = arg;
    const size_t held = holding(conn);
    if (conn->close.phase == CLOSE_DONE || !held || held < survey->most || !over_limit(survey))
        return;
    char why[64];
    (void)snprintf(why, sizeof why, "held %zu bytes, the most", held);
    conn_explain_eviction(conn, why);
    close_now(conn, -ENOMEM);
    survey->staying = sat_sub(survey->staying, memory_of(conn));
}

static void visit(void *arg);

static void start_over(struct survey *survey)
{
    struct memory_budget *budget = survey->budget;

    atomic_store(&budget->surveys, 1);
    *survey = (struct survey){.budget = budget, .staying = budget_held(budget)};
    move_on(survey, budget->runtime->members[0].net, visit);
}

/* A worker that it had passed already may have grown, and asked in vain. */
static void conclude(struct survey *survey)
{
    if (atomic_compare_exchange_strong(&survey->budget->surveys, &(unsigned){1}, 0))
        mem_free(survey);
    else
        start_over(survey);
}

/* Those nearly as full go in the same pass, or thousands of equals would need a survey each. */
static void evict(void *arg)
{
    struct survey *survey = arg;
    conn_each(survey->at, evict_if_fullest, survey);
    survey->most -= survey->most / 8;
    conn_each(survey->at, evict_if_fullest, survey);
    start_over(survey);
}

static void visit(void *arg)
{
    struct survey *survey = arg;
    const lull_runtime *runtime = survey->budget->runtime;
    const unsigned next = survey->at->worker->index + 1;

    conn_each(survey->at, weigh, survey);
    if (next < runtime->config.workers)
        move_on(survey, runtime->members[next].net, visit);
    else if (survey->fullest && over_limit(survey))
        move_on(survey, survey->fullest, evict);
    else
        conclude(survey);
}

void evict_until_within_limit(struct memory_budget *budget)
{
    if (atomic_fetch_add(&budget->surveys, 1))
        return;
    struct survey *survey = mem_alloc(sizeof *survey);
    if (survey) {
        survey->budget = budget;
        start_over(survey);
    } else {
        atomic_store(&budget->surveys, 0);
    }
}
