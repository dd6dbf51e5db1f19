#include "tests/sweep/trial.h"

#include "runtime/util/error.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_VISITS = 16, MOST_BAD_RUNS = 5, DESCRIPTION_SIZE = 256 };

struct trial trial;

struct process_state {
    unsigned fds;
    sigset_t blocked;
    void (*handlers[NSIG])(int);
};

bool sweep_is_full(void)
{
    const char *extent = getenv("SWEEP");
    return extent && strcmp(extent, "full") == 0;
}

void trial_note(int error)
{
    if (error && CHECK(error < 0) && CHECK_EQUAL(faults_struck() ? error : 0, error))
        trial.errors++;
}

void trial_owe(void)
{
    trial.owed++;
}

bool trial_promised(bool succeeded)
{
    trial.owed -= !succeeded;
    return succeeded;
}

bool trial_may_repeat(int error, const char *call)
{
    if (!error)
        return false;
    if (!CHECK(error == faults_struck() || (error == -ENOMEM && faults_starving()) ||
               (trial.any_error && faults_struck())))
        dprintf(STDERR_FILENO, "%s gave %d: %s\n", call, error, lull_error());
    trial.errors += faults_starving();
    return !faults_starving();
}

void trial_forget_error(void)
{
    error_set(0, "stale");
}

int trial_explained(int error)
{
    CHECK(!error || strcmp(lull_error(), "stale") != 0);
    return error;
}

void trial_paid(void *unused)
{
    (void)unused;
    CHECK(trial.owed-- > 0);
}

void trial_done(void *arg, int status)
{
    trial_note(status);
    trial_paid(arg);
}

void trial_conn_done(lull_conn *conn, void *arg, int status)
{
    (void)conn;
    trial_done(arg, status);
}

bool trial_configure(unsigned workers)
{
    if (!SET_UP(lull_config_init(&trial.config)))
        return false;
    trial.config.workers = workers;
    trial.config.recv_buffers = 4;
    trial.config.recv_buffer_size = KIB(16);
    trial.config.ring_entries = 64;
    trial.config.spin_ns = trial.config.quiet_period_ns = 0;
    trial.config.log_level = getenv("TEST_LOG") ? LULL_LOG_INFO : LULL_LOG_OFF;
    return true;
}

bool trial_create(void)
{
    return SET_UP(lull_runtime_new(&trial.runtime, &trial.config));
}

bool trial_start(void)
{
    return SET_UP(lull_start(trial.runtime));
}

bool trial_serve(unsigned workers)
{
    return trial_configure(workers) && trial_create() && trial_start();
}

const char *trial_path(char out[PATH_MAX], const char *prefix, const char *name)
{
    snprintf(out, PATH_MAX, "%s%s%s", prefix, trial.directory, name);
    return out;
}

void trial_settle(void)
{
    CHECK(EVENTUALLY(trial.owed == 0));
}

static lull_task_fn *task_to_call;

static void call_task(void *arg)
{
    task_to_call(arg);
    trial_paid(NULL);
}

bool trial_call(lull_task_fn *task, void *arg)
{
    task_to_call = task;
    const bool posted = OWING(TRY(lull_post(lull_worker_at(trial.runtime, 0), call_task, arg)));
    trial_settle();
    return posted;
}

void trial_stop(lull_runtime **runtime)
{
    if (!*runtime)
        return;
    lull_report *report = &trial.report;
    lull_stats stats;
    lull_shutdown(*runtime);
    CHECK_EQUAL(lull_wait(*runtime, report), 0);
    lull_runtime_stats(*runtime, &stats);
    CHECK_EQUAL(report->bytes_delivered + report->bytes_abandoned, report->bytes_accepted);
    CHECK_EQUAL(report->bytes_cut + report->connections_cut + report->holds_unreleased, 0);
    CHECK_EQUAL(stats.connections_closed, stats.connections_opened);
    CHECK_EQUAL(stats.memory_held, 0);
    lull_runtime_free(*runtime);
    *runtime = NULL;
}

static void look_at_process(struct process_state *state)
{
    memset(state, 0, sizeof *state);
    state->fds = process_fd_count();
    pthread_sigmask(SIG_BLOCK, NULL, &state->blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        state->handlers[number] = action.sa_handler;
    }
}

static unsigned remove_files(void)
{
    unsigned count = 0;
    DIR *directory = opendir(trial.directory);
    assert_non_null(directory);
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += unlinkat(dirfd(directory), entry->d_name, 0) == 0;
    closedir(directory);
    return count;
}

static bool run(void (*scenario)(void), struct fault fault)
{
    char description[DESCRIPTION_SIZE];
    struct process_state before, after;
    faults_describe(fault, description, sizeof description);
    if (getenv("TEST_LOG"))
        dprintf(STDERR_FILENO, "%s\n", description);
    alarm(GUARD_LIMIT_S);
    look_at_process(&before);
    trial.errors = 0;
    trial.any_error = false;

    faults_plan(fault);
    scenario();
    trial_stop(&trial.runtime);

    look_at_process(&after);
    CHECK_EQUAL(atomic_exchange(&trial.owed, 0), 0);
    CHECK_EQUAL(atomic_exchange(&holdings.blocks, 0), 0);
    CHECK_EQUAL(atomic_exchange(&holdings.mapped_bytes, 0), 0);
    CHECK_EQUAL(atomic_exchange(&holdings.threads, 0), 0);
    CHECK_EQUAL(after.fds, before.fds);
    CHECK_EQUAL(remove_files(), 0);
    CHECK(!memcmp(&after.blocked, &before.blocked, sizeof after.blocked));
    CHECK(!memcmp(after.handlers, before.handlers, sizeof after.handlers));
    const bool passed = check_take_failures() == 0;
    if (!passed)
        print_error("That was with %s\n", description);
    return passed;
}

void trial_run_once(void (*scenario)(void))
{
    trial.directory = scratch_path("");
    assert_true(run(scenario, (struct fault){0}));
}

static bool was_failed(const char *call)
{
    size_t count;
    const struct place *places = faults_places(&count);
    for (size_t i = 0; i < count; i++)
        if (places[i].failed && strcmp(places[i].call, call) == 0)
            return true;
    return false;
}

static bool is_openssl(const struct place *place)
{
    return !place->callers[0];
}

static unsigned visits_to_fail(const struct place *place)
{
    const unsigned most = sweep_is_full() && !is_openssl(place) ? MOST_VISITS : !place->failed;
    return place->visits < most ? place->visits : most;
}

void sweep(void (*scenario)(void), const char *calls)
{
    /* The first run also does what a process does only once. */
    trial_run_once(scenario);
    trial_run_once(scenario);

    size_t count;
    struct place *places = faults_places(&count);
    unsigned runs = 0, struck = 0, bad = 0;
    for (struct place *place = places; place < places + count && bad < MOST_BAD_RUNS; place++) {
        for (unsigned visit = visits_to_fail(place); visit > 0; visit--) {
            for (int lasting = 0; lasting <= !is_openssl(place); lasting++, runs++) {
                bad += !run(scenario, (struct fault){place, visit, lasting});
                struck += faults_struck() != 0;
            }
        }
    }
    faults_plan((struct fault){0});
    print_message("The fault struck in %u of %u runs\n", struck, runs);
    assert_int_equal(bad, 0);
    for (char *rest = scratch_text("%s", calls), *call; (call = strsep(&rest, " "));)
        if (!was_failed(call))
            fail_msg("%s was never failed", call);
}
