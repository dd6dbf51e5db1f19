/* A runtime's life, its workers, and structs from other releases. */
#include "tests/support/suite.h"

#include <sched.h>
#include <stdio.h>

static void introduce_yourself(void *expected)
{
    lull_worker *worker = lull_current_worker();
    CHECK(worker == expected && lull_worker_data(worker) == NULL);
    lull_worker_set_data(worker, expected);
    CHECK_EQUAL(lull_wait(lull_worker_runtime(worker), NULL), -EDEADLK);
}

static void recall_yourself(void *expected)
{
    CHECK(lull_worker_data(lull_current_worker()) == expected);
}

TEST(workers_know_who_they_are)
{
    fixture *f = fixture_new();
    f->config.workers = 3;
    fixture_start(f);
    assert_int_equal(lull_worker_count(f->runtime), 3);
    assert_null(lull_worker_at(f->runtime, 3));
    assert_null(lull_current_worker());
    for (unsigned i = 0; i < 3; i++) {
        lull_worker *worker = fixture_worker(f, i);
        assert_int_equal(lull_worker_index(worker), i);
        assert_ptr_equal(lull_worker_runtime(worker), f->runtime);
        fixture_call(f, i, introduce_yourself, worker);
    }
    for (unsigned i = 0; i < 3; i++)
        fixture_call(f, i, recall_yourself, fixture_worker(f, i));
}

TEST(threads_come_with_the_start_which_happens_once)
{
    fixture *f = fixture_new();
    unsigned threads = process_thread_count();
    fixture_listen(f, &echo_handler, NULL);
    assert_in_range(process_thread_count(), 1, threads);
    assert_int_equal(lull_wait(f->runtime, NULL), -EINVAL);
    fixture_start(f);
    assert_int_equal(lull_start(f->runtime), -EALREADY);
    fixture_stop(f);
    assert_int_equal(lull_start(f->runtime), -EALREADY);
    lull_runtime_free(NULL);
}

TEST(a_bad_setting_is_refused_by_name)
{
    fixture *f = fixture_new();
    f->config.io_ratio = 101;
    lull_runtime *runtime = (lull_runtime *)f;
    assert_int_equal(lull_runtime_new(&runtime, &f->config), -EINVAL);
    assert_null(runtime);
    assert_non_null(strcasestr(lull_error(), "io_ratio"));
}

static void expect_only_cpu(void *cpu)
{
    cpu_set_t allowed;
    CHECK_EQUAL(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    CHECK(CPU_COUNT(&allowed) == 1 && sched_getcpu() == *(const int *)cpu);
}

TEST(workers_are_pinned_as_asked)
{
    static int cpu;
    static char list[16];
    cpu = sched_getcpu();
    (void)snprintf(list, sizeof list, "%d", cpu);
    fixture *f = fixture_new();
    f->config.pin = list;
    fixture_start(f);
    fixture_call(f, 0, expect_only_cpu, &cpu);
    fixture_call(f, 1, expect_only_cpu, &cpu);
}

static void count_task(void *counter)
{
    ++*(unsigned *)counter;
}

static void count_cancel(void *counter, int status)
{
    CHECK_EQUAL(status, -ECANCELED);
    count_task(counter);
}

TEST(freeing_a_runtime_that_never_started_runs_what_is_pending_and_serves_nobody)
{
    static unsigned calls;
    fixture *f = fixture_new();
    probe *p = probe_new(f);
    lull_handler handler = probe_handler(echo_handler);
    int fd = client_connect(fixture_listen(f, &handler, p));
    assert_int_equal(client_send_text(fd, "anybody?"), 0);
    assert_int_equal(lull_post(fixture_worker(f, 0), count_task, &calls), 0);
    assert_int_equal(
        lull_post_after(fixture_worker(f, 1), LULL_SECONDS(100), 0, count_cancel, &calls), 0);
    fixture_free_runtime(f);
    assert_int_equal(calls, 2);
    assert_int_equal(p->opens, 0);
    assert_int_equal(client_read_to_end(fd, 0).bytes, 0);
}

TEST(runtimes_in_one_process_are_independent)
{
    fixture *first = fixture_new(), *second = fixture_new();
    int first_fd = client_connect(fixture_serve(first, &echo_handler, NULL));
    int second_fd = client_connect(fixture_serve(second, &echo_handler, NULL));
    assert_true(echo_answers(first_fd) && echo_answers(second_fd));
    assert_int_equal(fixture_stop(first)->bytes_delivered, 4);
    fixture_free_runtime(first);
    assert_true(echo_answers(second_fd));
    assert_int_equal(fixture_stop(second)->bytes_delivered, 8);
}

TEST(a_handler_from_an_older_release_has_its_missing_fields_zeroed)
{
    fixture *f = fixture_new();
    const lull_handler handler = {.on_data = echo_on_data, .send_low = 2, .send_high = 1};
    size_t size = offsetof(lull_handler, send_low);
    lull_listener *listener = NULL;
    assert_int_equal(
        lull_listen_sized(fixture_runtime(f), "127.0.0.1:0", &handler, size, NULL, &listener), 0);
    fixture_start(f);
    assert_true(echo_answers(client_connect(lull_listener_address(listener))));
}

TEST(a_handler_from_a_newer_release_is_taken_only_if_its_new_fields_are_zero)
{
    struct {
        lull_handler known;
        uint64_t unknown;
    } newer = {echo_handler, 0};
    lull_runtime *runtime = fixture_runtime(fixture_new());
    const char *address = "127.0.0.1:0";
    assert_int_equal(lull_listen_sized(runtime, address, &newer.known, sizeof newer, NULL, NULL),
                     0);
    newer.unknown = 1;
    assert_int_equal(lull_listen_sized(runtime, address, &newer.known, sizeof newer, NULL, NULL),
                     -EINVAL);
}

TEST(results_fill_exactly_the_size_that_the_caller_knows)
{
    fixture *f = fixture_new();
    assert_true(echo_answers(client_connect(fixture_serve(f, &echo_handler, NULL))));
    fixture_stop(f);

    struct {
        lull_stats known;
        uint64_t unknown;
    } stats;
    memset(&stats, 0xff, sizeof stats);
    lull_runtime_stats_sized(f->runtime, &stats.known, offsetof(lull_stats, connections_cut));
    assert_int_equal(stats.known.connections_closed, 1);
    assert_int_equal(stats.known.connections_cut, UINT64_MAX);
    lull_runtime_stats_sized(f->runtime, &stats.known, sizeof stats);
    assert_int_equal(stats.unknown, 0);

    lull_report report;
    memset(&report, 0xff, sizeof report);
    assert_int_equal(lull_wait_sized(f->runtime, &report, offsetof(lull_report, bytes_cut)), 0);
    assert_int_equal(report.bytes_delivered, 4);
    assert_int_equal(report.bytes_cut, UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(workers_know_who_they_are),
        GUARDED(threads_come_with_the_start_which_happens_once),
        GUARDED(a_bad_setting_is_refused_by_name),
        GUARDED(workers_are_pinned_as_asked),
        GUARDED(freeing_a_runtime_that_never_started_runs_what_is_pending_and_serves_nobody),
        GUARDED(runtimes_in_one_process_are_independent),
        GUARDED(a_handler_from_an_older_release_has_its_missing_fields_zeroed),
        GUARDED(a_handler_from_a_newer_release_is_taken_only_if_its_new_fields_are_zero),
        GUARDED(results_fill_exactly_the_size_that_the_caller_knows),
    };
    return RUN_SUITE(tests);
}
