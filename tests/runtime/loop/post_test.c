/* Tasks posted to a worker. */
#include "runtime/loop/worker.h"
#include "tests/support/suite.h"

static void count(void *counter)
{
    ++*(atomic_uint *)counter;
}

enum { POSTERS = 4, POSTS = 20000 };

typedef struct poster {
    lull_worker *worker;
    atomic_uint next;
    struct ticket {
        struct poster *from;
    } tickets[POSTS];
} poster;

static void check_turn(void *arg)
{
    const struct ticket *ticket = arg;
    CHECK(lull_current_worker() == ticket->from->worker);
    CHECK_EQUAL(ticket - ticket->from->tickets, ticket->from->next++);
}

static void post_tickets(void *arg)
{
    poster *from = arg;
    for (size_t i = 0; i < POSTS; i++) {
        from->tickets[i].from = from;
        CHECK_EQUAL(lull_post(from->worker, check_turn, &from->tickets[i]), 0);
    }
}

TEST(each_threads_posts_run_once_in_order_on_their_worker)
{
    fixture *f = fixture_new();
    fixture_start(f);
    poster *posters = guard_alloc(POSTERS * sizeof *posters);
    for (size_t i = 0; i < POSTERS; i++)
        posters[i].worker = fixture_worker(f, 1);
    thread_start(post_tickets, &posters[0]);
    thread_start(post_tickets, &posters[1]);
    fixture_call(f, 0, post_tickets, &posters[2]);
    fixture_call(f, 1, post_tickets, &posters[3]);
    for (size_t i = 0; i < POSTERS; i++)
        WAIT_UNTIL(posters[i].next == POSTS);
    assert_int_equal(fixture_stop(f)->tasks_run, POSTERS * POSTS + 2);
}

static void post_to_self(void *counter)
{
    CHECK_EQUAL(lull_post(lull_current_worker(), count, counter), 0);
    CHECK_EQUAL(*(atomic_uint *)counter, 0);
}

TEST(a_post_never_runs_inline)
{
    static atomic_uint runs;
    fixture *f = fixture_new();
    fixture_start(f);
    fixture_call(f, 0, post_to_self, &runs);
    WAIT_UNTIL(runs == 1);
}

enum { BOUNCES = 20000 };

static void bounce(void *counter)
{
    lull_worker *self = lull_current_worker();
    lull_worker *other = lull_worker_at(lull_worker_runtime(self), !lull_worker_index(self));
    if (++*(atomic_uint *)counter < BOUNCES)
        CHECK_EQUAL(lull_post(other, bounce, counter), 0);
}

TEST(a_post_wakes_a_worker_that_is_falling_asleep)
{
    const uint64_t spins_ns[] = {0, LULL_US(5)};
    for (size_t i = 0; i < COUNT_OF(spins_ns); i++) {
        atomic_uint *bounces = guard_alloc(sizeof *bounces);
        fixture *f = fixture_new();
        f->config.spin_ns = spins_ns[i];
        fixture_start(f);
        assert_int_equal(lull_post(fixture_worker(f, 0), bounce, bounces), 0);
        for (unsigned seen = 0; seen < BOUNCES; seen = *bounces)
            WAIT_UNTIL(*bounces > seen);
    }
}

struct flood {
    atomic_uint posted, run, waiting_at_refusal;
};

static void post_until_refused(void *arg)
{
    struct flood *flood = arg;
    int error = 0;
    while (!(error = lull_post(lull_current_worker(), count, &flood->run)))
        flood->posted++;
    CHECK_EQUAL(error, -EAGAIN);
    flood->waiting_at_refusal = flood->posted - flood->run;
}

/* The flood may begin in a pass that has emptied the ring, and has run many nodes too. */
TEST(posts_are_refused_only_past_the_limit_and_the_others_run)
{
    const unsigned ahead[] = {0, 50000};
    for (size_t i = 0; i < COUNT_OF(ahead); i++) {
        struct flood *flood = guard_alloc(sizeof *flood);
        fixture *f = fixture_new();
        f->config.io_ratio = 100;
        lull_worker *worker = fixture_worker(f, 0);
        for (; flood->posted < ahead[i]; flood->posted++)
            assert_int_equal(lull_post(worker, count, &flood->run), 0);
        assert_int_equal(lull_post(worker, post_until_refused, flood), 0);
        assert_int_equal(flood->run, 0);
        fixture_start(f);
        WAIT_UNTIL(flood->waiting_at_refusal && flood->run == flood->posted);
        assert_in_range(flood->waiting_at_refusal, LULL_MAX_WAITING, LULL_MAX_WAITING / 3 * 4);
        fixture_call(f, 0, count, &flood->run);
    }
}

static void read_capacity(void *out)
{
    *(uint64_t *)out = lull_current_worker()->inbox.capacity;
}

static uint64_t ring_capacity(fixture *f)
{
    uint64_t capacity = 0;
    fixture_call(f, 0, read_capacity, &capacity);
    return capacity;
}

/* Asking seldom leaves the worker idle. */
static bool has_shrunk_to(fixture *f, uint64_t capacity)
{
    sleep_ns(LULL_MS(200));
    return ring_capacity(f) == capacity;
}

TEST(a_ring_that_was_filled_grows_and_shrinks_again_when_idle)
{
    static atomic_uint runs;
    fixture *f = fixture_new();
    lull_worker *worker = fixture_worker(f, 0);
    const uint64_t at_first = worker->inbox.capacity;
    for (unsigned i = 0; i <= at_first; i++)
        assert_int_equal(lull_post(worker, count, &runs), 0);
    fixture_start(f);
    WAIT_UNTIL(runs == at_first + 1);
    assert_true(ring_capacity(f) > at_first);
    WAIT_UNTIL(has_shrunk_to(f, at_first));
    assert_true(fixture_stop(f)->draining_ns < f->config.shutdown_timeout_ns / 2);
}

TEST(a_stopped_runtime_refuses_posts)
{
    static atomic_uint runs;
    fixture *f = fixture_new();
    fixture_start(f);
    fixture_stop(f);
    assert_int_equal(lull_post(fixture_worker(f, 0), count, &runs), -ESHUTDOWN);
    fixture_free_runtime(f);
    assert_int_equal(runs, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(each_threads_posts_run_once_in_order_on_their_worker),
        GUARDED(a_post_never_runs_inline),
        GUARDED(a_post_wakes_a_worker_that_is_falling_asleep),
        GUARDED(posts_are_refused_only_past_the_limit_and_the_others_run),
        GUARDED(a_ring_that_was_filled_grows_and_shrinks_again_when_idle),
        GUARDED(a_stopped_runtime_refuses_posts),
    };
    return RUN_SUITE(tests);
}
