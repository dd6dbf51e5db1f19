#include "net/budget.h"

#include "net/close.h"
#include "net/output.h"
#include "net/stash.h"
#include "runtime/post.h"

#include <errno.h>

/* Each worker compares the total with the limit whenever its own part has grown by a step. */
enum { STEPS_PER_LIMIT = 64, LARGEST_STEP = 1 << 20 };

/* Goes from worker to worker to find the connection that holds most, then to that one's worker. */
struct survey {
    lull_runtime *runtime;
    size_t most;
    size_t staying; /* all that it found, less what connections that are being reset hold */
    struct conn_set *at, *fullest;
};

size_t budget_held(const lull_runtime *runtime)
{
    size_t held = 0;
    for (unsigned i = 0; i < runtime->config.workers; i++)
        held += blocks_held(&runtime->members[i].blocks);
    return held;
}

/* The present total includes what is leaving, and the survey's what has drained since. */
static bool over_limit(const struct survey *survey)
{
    return min_u64(survey->staying, budget_held(survey->runtime)) >
           survey->runtime->config.memory_limit;
}

/* What its end would give back. */
static size_t memory_of(const lull_conn *conn)
{
    return output_memory(conn) + (conn->stash ? conn->stash->size : 0);
}

/* A queue keeps alive all of a shared buffer, whatever share of it is put down to that queue. */
static size_t holding(const lull_conn *conn)
{
    return max_u64(memory_of(conn), output_weight(conn));
}

/* How often a survey has been asked for since the last one ended. Whoever raises it from 0 starts
 * one. */
static atomic_uint *surveying(const lull_runtime *runtime)
{
    return &((struct conn_set *)runtime->members[0].net)->budget.surveying;
}

static void finish(struct survey *survey)
{
    atomic_store(surveying(survey->runtime), 0);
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
    if (conn->life == LIFE_REAPING) {
        survey->staying = distance(memory_of(conn), survey->staying);
    } else if (held > survey->most) {
        survey->most = held;
        survey->fullest = survey->at;
    }
}

static void evict_if_fullest(lull_conn *conn, void *arg)
{
    struct survey *survey = arg;
    const size_t held = holding(conn);
    if (conn->life == LIFE_REAPING || !held || held < survey->most || !over_limit(survey))
        return;
    char peer[LULL_ADDRESS_MAX];
    lull_conn_peer_address(conn, peer);
    log_line(&survey->runtime->log, LULL_LOG_WARN,
             "LULL_MEMORY_LIMIT is passed: resetting %s, which holds %zu bytes",
             peer[0] ? peer : "a connection", held);
    counter_add(COUNTER(conn_worker(conn), connections_evicted), 1);
    conn_explain(conn, "it held %zu bytes, the most when LULL_MEMORY_LIMIT was passed", held);
    close_abruptly(conn, -ENOMEM);
    survey->staying = distance(memory_of(conn), survey->staying);
}

static void visit(void *arg);

static void start_over(struct survey *survey)
{
    *survey = (struct survey){.runtime = survey->runtime};
    atomic_store(surveying(survey->runtime), 1);
    move_on(survey, survey->runtime->members[0].net, visit);
}

/* A worker that it had passed already may have grown, and asked in vain. */
static void conclude(struct survey *survey)
{
    if (atomic_compare_exchange_strong(surveying(survey->runtime), &(unsigned){1}, 0))
        mem_free(survey);
    else
        start_over(survey);
}

/* Those nearly as full go in the same pass, or thousands of equals would need a survey each. */
static void evict(void *arg)
{
    struct survey *survey = arg;
    conn_set_each(survey->at, evict_if_fullest, survey);
    survey->most -= survey->most / 8;
    conn_set_each(survey->at, evict_if_fullest, survey);
    start_over(survey);
}

static void visit(void *arg)
{
    struct survey *survey = arg;
    const lull_runtime *runtime = survey->runtime;
    const unsigned next = survey->at->worker->index + 1;
    survey->staying += blocks_held(&survey->at->worker->blocks);
    conn_set_each(survey->at, weigh, survey);
    if (next < runtime->config.workers)
        move_on(survey, runtime->members[next].net, visit);
    else if (survey->fullest && over_limit(survey))
        move_on(survey, survey->fullest, evict);
    else
        conclude(survey);
}

void budget_check(struct conn_set *set)
{
    lull_runtime *runtime = set->worker->runtime;
    const size_t limit = runtime->config.memory_limit;
    set->budget.step = min_u64(limit / STEPS_PER_LIMIT / runtime->config.workers, LARGEST_STEP);
    set->budget.look_above = blocks_held(&set->worker->blocks) + set->budget.step;
    if (budget_held(runtime) <= limit || atomic_fetch_add(surveying(runtime), 1))
        return;
    struct survey *survey = mem_alloc(sizeof *survey);
    if (survey) {
        *survey = (struct survey){.runtime = runtime};
        move_on(survey, runtime->members[0].net, visit);
    } else {
        atomic_store(surveying(runtime), 0);
    }
}
