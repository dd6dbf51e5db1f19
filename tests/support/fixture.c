#include "tests/support/fixture.h"

#include "runtime/loop/group.h"
#include "tests/support/guard.h"
#include "tests/support/wait.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct kept_line {
    struct kept_line *next;
    char text[];
} kept_line;

typedef struct {
    fixture base; /* first, so that a fixture's address is this struct's too */
    pthread_mutex_t lock;
    kept_line *lines;
} logged_fixture;

typedef struct {
    lull_task_fn *task;
    void *arg;
    atomic_bool returned; /* hands what the task wrote to the test's thread */
} call;

static void keep_line(void *arg, lull_log_level level, const char *text)
{
    (void)level;
    logged_fixture *logged = arg;
    if (getenv("TEST_LOG"))
        dprintf(STDERR_FILENO, "log: %s\n", text);
    size_t size = strlen(text) + 1;
    kept_line *line = malloc(sizeof *line + size);
    if (!line)
        abort();
    memcpy(line->text, text, size);
    pthread_mutex_lock(&logged->lock);
    line->next = logged->lines;
    logged->lines = line;
    pthread_mutex_unlock(&logged->lock);
}

unsigned fixture_log_count(fixture *f, const char *text)
{
    logged_fixture *logged = (logged_fixture *)f;
    unsigned count = 0;
    pthread_mutex_lock(&logged->lock);
    for (const kept_line *line = logged->lines; line; line = line->next)
        count += strstr(line->text, text) != NULL;
    pthread_mutex_unlock(&logged->lock);
    return count;
}

static bool bytes_add_up(const lull_report *report)
{
    return report->bytes_accepted ==
           report->bytes_delivered + report->bytes_cut + report->bytes_abandoned;
}

void fixture_free_runtime(fixture *f)
{
    lull_runtime_free(f->runtime);
    f->runtime = NULL;
}

static void destroy(void *arg)
{
    logged_fixture *logged = arg;
    /* A test that failed midway may have left a connection stuck. */
    if (logged->base.runtime)
        lull_shutdown_within(logged->base.runtime, 0, LULL_SECONDS(1));
    fixture_free_runtime(&logged->base);
    while (logged->lines) {
        kept_line *line = logged->lines;
        logged->lines = line->next;
        free(line);
    }
    pthread_mutex_destroy(&logged->lock);
}

fixture *fixture_new(void)
{
    logged_fixture *logged = guard_alloc(sizeof *logged);
    pthread_mutex_init(&logged->lock, NULL);
    guard_defer(destroy, logged);

    lull_config *config = &logged->base.config;
    if (lull_config_init(config) != 0)
        fail_msg("%s", lull_error());
    config->workers = 2;
    config->quiet_period_ns = LULL_MS(5);
    config->linger_ns = LULL_MS(50);
    config->log_level = LULL_LOG_INFO;
    config->log = keep_line;
    config->log_arg = logged;
    return &logged->base;
}

lull_runtime *fixture_runtime(fixture *f)
{
    if (!f->runtime && lull_runtime_new(&f->runtime, &f->config) != 0)
        fail_msg("%s", lull_error());
    return f->runtime;
}

lull_worker *fixture_worker(fixture *f, unsigned index)
{
    lull_worker *worker = lull_worker_at(fixture_runtime(f), index);
    assert_non_null(worker);
    return worker;
}

const char *fixture_listen(fixture *f, const lull_handler *handler, void *data)
{
    lull_listener *listener = NULL;
    if (lull_listen(fixture_runtime(f), "127.0.0.1:0", handler, data, &listener) != 0)
        fail_msg("%s", lull_error());
    /* A copy, so that it can be used once the runtime is freed. */
    char *address = guard_alloc(LULL_ADDRESS_MAX);
    (void)snprintf(address, LULL_ADDRESS_MAX, "%s", lull_listener_address(listener));
    f->address = address;
    return address;
}

void fixture_start(fixture *f)
{
    if (lull_start(fixture_runtime(f)) != 0)
        fail_msg("%s", lull_error());
}

const char *fixture_serve(fixture *f, const lull_handler *handler, void *data)
{
    fixture_listen(f, handler, data);
    fixture_start(f);
    return f->address;
}

static void run_call(void *arg)
{
    call *pending = arg;
    pending->task(pending->arg);
    pending->returned = true;
}

void fixture_call(fixture *f, unsigned worker, lull_task_fn *task, void *arg)
{
    call *pending = guard_alloc(sizeof *pending);
    pending->task = task;
    pending->arg = arg;
    assert_int_equal(lull_post(fixture_worker(f, worker), run_call, pending), 0);
    WAIT_UNTIL(pending->returned);
}

void do_nothing(void *unused)
{
    (void)unused;
}

void fixture_take_turns(fixture *f, unsigned worker)
{
    for (int turn = 0; turn < 5; turn++)
        fixture_call(f, worker, do_nothing, NULL);
}

const lull_report *fixture_wait(fixture *f)
{
    assert_int_equal(lull_wait(f->runtime, &f->report), 0);
    assert_true(bytes_add_up(&f->report));
    lull_stats stats = fixture_stats(f);
    assert_int_equal(stats.connections_opened, stats.connections_closed);
    return &f->report;
}

const lull_report *fixture_stop(fixture *f)
{
    lull_shutdown(f->runtime);
    return fixture_wait(f);
}

lull_stats fixture_stats(const fixture *f)
{
    lull_stats stats;
    lull_runtime_stats(f->runtime, &stats);
    return stats;
}

struct kernel *fixture_own_kernel(fixture *f)
{
    struct kernel *kernel = guard_alloc(sizeof *kernel);
    *kernel = *fixture_runtime(f)->kernel;
    f->runtime->kernel = kernel;
    return kernel;
}
