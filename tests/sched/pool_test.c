/* The blocking pool: threads on demand, order, withdrawal and stopping. */
#include "sched/pool.h"
#include "tests/support/suite.h"

enum { MAX_THREADS = 4, JOBS = 2000 };

struct job {
    struct pool_job pooled;
    unsigned runs, place; /* read once the threads are joined */
};

/* The atomics order only the test's own steps. */
static struct rig {
    struct pool pool;
    pthread_t threads[MAX_THREADS];
    struct job jobs[JOBS];
    atomic_uint threads_started, jobs_started;
    atomic_bool gate_open;
    bool stopped;
} rig;

static void on_thread_start(void *arg)
{
    CHECK(arg == &rig);
    rig.threads_started++;
}

static void run(struct pool_job *pooled)
{
    struct job *job = container_of(pooled, struct job, pooled);
    job->runs++;
    job->place = rig.jobs_started++;
    CHECK(EVENTUALLY(rig.gate_open));
}

static void stop(void *arg)
{
    (void)arg;
    if (rig.stopped)
        return;
    rig.stopped = true;
    rig.gate_open = true;
    pool_stop(&rig.pool);
    pool_destroy(&rig.pool);
}

static void set_up(unsigned thread_limit)
{
    memset(&rig, 0, sizeof rig);
    pool_init(&rig.pool, rig.threads, thread_limit, on_thread_start, &rig);
    guard_defer(stop, NULL);
}

/* Even and odd jobs have an owner each. */
static bool submit(unsigned index)
{
    rig.jobs[index].pooled = (struct pool_job){.owner = &rig.jobs[index % 2], .run = run};
    return pool_submit(&rig.pool, &rig.jobs[index].pooled);
}

static unsigned withdraw_odd_jobs(void)
{
    struct list withdrawn;
    unsigned count = 0;
    list_init(&withdrawn);
    pool_withdraw(&rig.pool, &rig.jobs[1], &withdrawn);
    list_each (link, &withdrawn) {
        container_of(link, struct job, pooled.link)->runs += JOBS;
        count++;
    }
    return count;
}

static unsigned idle_threads(void)
{
    pthread_mutex_lock(&rig.pool.lock);
    const unsigned count = rig.pool.idle_count;
    pthread_mutex_unlock(&rig.pool.lock);
    return count;
}

TEST(blocked_jobs_get_a_thread_each_up_to_the_limit)
{
    set_up(MAX_THREADS);
    for (unsigned i = 0; i < 3 * MAX_THREADS; i++)
        assert_true(submit(i));
    WAIT_UNTIL(rig.jobs_started == MAX_THREADS);
    stop(NULL);
    assert_int_equal(rig.threads_started, MAX_THREADS);
    assert_int_equal(rig.jobs_started, 3 * MAX_THREADS);
}

TEST(an_idle_thread_is_used_again_but_not_for_two_jobs_at_once)
{
    set_up(MAX_THREADS);
    rig.gate_open = true;
    for (unsigned i = 0; i < 10; i++) {
        assert_true(submit(i));
        WAIT_UNTIL(rig.jobs_started == i + 1 && idle_threads() == 1);
    }
    assert_int_equal(rig.threads_started, 1);
    rig.gate_open = false;
    assert_true(submit(10) && submit(11));
    WAIT_UNTIL(rig.jobs_started == 12);
}

/* A job's place is that of the last in its group. */
static void meet(struct pool_job *pooled)
{
    const unsigned last = container_of(pooled, struct job, pooled)->place;
    rig.jobs_started++;
    CHECK(EVENTUALLY(rig.jobs_started > last));
}

/* Each group finds the threads in another state: busy, on their way to sleep, or asleep. */
TEST(jobs_that_wait_for_each_other_all_get_a_thread)
{
    set_up(MAX_THREADS);
    for (unsigned first = 0, group = 0; first + MAX_THREADS <= JOBS; group++) {
        const unsigned last = first + group % MAX_THREADS;
        for (; first <= last; first++) {
            rig.jobs[first] = (struct job){.pooled.run = meet, .place = last};
            assert_true(pool_submit(&rig.pool, &rig.jobs[first].pooled));
        }
        if (group % 3)
            WAIT_UNTIL(rig.jobs_started == first);
        if (group % 3 == 2)
            WAIT_UNTIL(idle_threads() == rig.threads_started);
    }
}

TEST(a_pool_that_can_have_no_thread_refuses)
{
    set_up(0);
    assert_false(submit(1));
    assert_int_equal(withdraw_odd_jobs(), 0);
}

TEST(withdrawing_takes_one_owners_waiting_jobs_and_the_rest_run_in_order)
{
    set_up(1);
    for (unsigned i = 1; i < 10; i++)
        assert_true(submit(i));
    WAIT_UNTIL(rig.jobs_started == 1);
    assert_int_equal(withdraw_odd_jobs(), 4);
    stop(NULL);
    assert_true(list_empty(&rig.pool.waiting));
    assert_int_equal(rig.jobs[1].runs, 1);
    for (unsigned i = 2; i < 10; i++) {
        assert_int_equal(rig.jobs[i].runs, i % 2 ? JOBS : 1);
        assert_int_equal(rig.jobs[i].place, i % 2 ? 0 : i / 2);
    }
}

static void submit_even_jobs(void *arg)
{
    (void)arg;
    for (unsigned i = 0; i < JOBS; i += 2)
        CHECK(submit(i));
}

TEST(a_job_that_races_its_withdrawal_runs_once_or_is_withdrawn)
{
    prng random = prng_new(0);
    unsigned withdrawn = 0;
    set_up(MAX_THREADS);
    rig.gate_open = true;
    test_thread *other = thread_start(submit_even_jobs, NULL);
    for (unsigned i = 1; i < JOBS; i += 2) {
        assert_true(submit(i));
        if (prng_below(&random, 8) == 0)
            withdrawn += withdraw_odd_jobs();
    }
    thread_join(other);
    stop(NULL);
    assert_int_equal(rig.jobs_started + withdrawn, JOBS);
    for (unsigned i = 0; i < JOBS; i++)
        assert_true(rig.jobs[i].runs == 1 || (i % 2 && rig.jobs[i].runs == JOBS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(blocked_jobs_get_a_thread_each_up_to_the_limit),
        GUARDED(an_idle_thread_is_used_again_but_not_for_two_jobs_at_once),
        GUARDED(jobs_that_wait_for_each_other_all_get_a_thread),
        GUARDED(a_pool_that_can_have_no_thread_refuses),
        GUARDED(withdrawing_takes_one_owners_waiting_jobs_and_the_rest_run_in_order),
        GUARDED(a_job_that_races_its_withdrawal_runs_once_or_is_withdrawn),
    };
    return RUN_SUITE(tests);
}
