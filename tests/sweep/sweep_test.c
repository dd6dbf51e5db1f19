/* The sweep of tests/sweep/trial.h, over a runtime's life from its start to its exit. */
#include "tests/sweep/trial.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

/* The runtime's life */

static void on_signal(void *arg, int number)
{
    CHECK_EQUAL(number, SIGUSR1);
    trial_paid(arg);
}

static void on_phase(void *arg, lull_phase phase)
{
    if (phase == LULL_STOPPED)
        trial_paid(arg);
}

static int finalize(void *arg)
{
    trial_paid(arg);
    return 0;
}

static void life(void)
{
    if (!trial_configure(2))
        return;
    trial.config.pin = "on";
    if (!trial_create())
        return;
    lull_worker *worker = lull_worker_at(trial.runtime, 1);
    if (!SET_UP(lull_handle_signals(trial.runtime)) || !SET_UP(lull_drain_at_exit(trial.runtime)) ||
        !SET_UP(lull_on_signal(worker, SIGUSR1, on_signal, NULL)) || !trial_start())
        return;
    OWING(raise(SIGUSR1) == 0);
    trial_settle();
    OWING(TRY(lull_subscribe(trial.runtime, on_phase, NULL)));
    OWING(TRY(lull_add_hook(worker, trial_paid, NULL)));
    OWING(TRY(lull_add_finalizer(trial.runtime, finalize, NULL)));
    raise(SIGTERM);
    CHECK(lull_wait(trial.runtime, &trial.report) == 0 && trial.report.clean);
}

TEST(a_runtime_with_signals_and_hooks)
{
    sweep(life, "mem_alloc mmap eventfd fopen pthread_create pthread_setaffinity_np");
}

/* Timers, watches and jobs */

static struct {
    lull_timer *timer;
    lull_watch *watch;
    int fd;
} chores;

static void on_ready(void *arg, int ready)
{
    lull_watch_stop(chores.watch);
    trial_done(arg, ready < 0 ? ready : 0);
}

static void begin_chores(void *arg)
{
    lull_worker *worker = lull_current_worker();
    if (TRY(lull_timer_new(&chores.timer, worker, trial_done, arg)))
        OWING(TRY(lull_timer_start(chores.timer, 0, 0)));
    if (TRY(lull_watch_new(&chores.watch, worker, on_ready, arg)))
        OWING(TRY(lull_watch_start(chores.watch, chores.fd, LULL_READABLE)));
    OWING(TRY(lull_post_after(worker, 0, 0, trial_done, arg)));
    OWING(TRY(lull_offload(worker, do_nothing, trial_done, arg)));
}

static void tasks(void)
{
    chores.timer = NULL;
    chores.watch = NULL;
    if (trial_serve(1) && trial_call(begin_chores, NULL))
        OWING(TRY(lull_post_after(lull_worker_at(trial.runtime, 0), 0, 0, trial_done, NULL)));
    trial_settle();
    trial_stop(&trial.runtime);
    lull_timer_free(chores.timer);
    lull_watch_free(chores.watch);
}

TEST(timers_watches_and_jobs)
{
    chores.fd = guard_fd(eventfd(1, EFD_CLOEXEC));
    sweep(tasks, "mem_alloc");
}

/* Operators and supervisors */

/* A server with no memory for a connection resets it, and has nobody to tell. */
static bool answers(const char *address, const char *request, const char *reply)
{
    const int fd = client_try_connect(address, 0);
    if (!CHECK(fd >= 0 || (fd == -ECONNRESET && faults_struck())) || fd < 0)
        return false;
    const uint64_t began_ns = now_ns();
    const bool answered = client_send_text(fd, request) == 0 && client_receives(fd, reply);
    CHECK(now_ns() - began_ns < LULL_SECONDS(WAIT_LIMIT_S));
    CHECK(answered || faults_struck());
    close(fd);
    return answered;
}

static void supervised(void)
{
    char address[PATH_MAX];
    if (!trial_configure(1))
        return;
    trial.config.admin = trial_path(address, "unix:", "admin");
    if (!trial_create() || !trial_start())
        return;
    const char *request = "GET /metrics HTTP/1.0\r\n\r\n", *reply = "HTTP/1.1 200";
    CHECK(answers(address, request, reply) || answers(address, request, reply) ||
          faults_starving());
}

TEST(the_admin_endpoint_and_notices)
{
    const char *path = scratch_path("notify");
    peer_bind(path, SOCK_DGRAM);
    guard_setenv("NOTIFY_SOCKET", path);
    guard_setenv("WATCHDOG_USEC", "10000000");
    sweep(supervised, "socket bind");
}

static size_t echo(lull_conn *conn, const void *data, size_t len)
{
    trial_note(lull_send(conn, data, len));
    return len;
}

static bool open_shop(const char *address)
{
    const lull_handler handler = {.on_data = echo};
    return trial_create() && SET_UP(lull_listen(trial.runtime, address, &handler, NULL, NULL)) &&
           trial_start();
}

static bool is_leaving(const lull_runtime *runtime)
{
    return runtime && lull_current_phase(runtime) != LULL_SERVING;
}

/* Whatever fails, one of the two is left to serve. */
static void handover(void)
{
    char door[PATH_MAX], address[PATH_MAX];
    if (!trial_configure(1))
        return;
    trial.config.handover = trial_path(door, "", "door");
    if (!open_shop(trial_path(address, "unix:", "s")))
        return;
    lull_runtime *old = trial.runtime;
    trial.runtime = NULL;
    trial.any_error = true;
    if (open_shop(address))
        CHECK(EVENTUALLY(is_leaving(old) || is_leaving(trial.runtime)));
    trial_stop(is_leaving(old) ? &old : &trial.runtime);
    CHECK_UNLESS_ERROR(!old || faults_struck());
    CHECK(answers(address, "a", "a") || answers(address, "a", "a") || faults_starving());
    trial_stop(&old);
}

TEST(a_handover)
{
    sweep(handover, "connect sendmsg recvmsg accept4");
}

/* Ending needs no memory */

enum { REPLY = 1 << 20, CLIENTS = 4 };

static lull_id held[CLIENTS];
static atomic_uint claimed, loaded; /* `loaded` hands the holds to the test's thread */

static void await_famine(void *unused)
{
    (void)unused;
    CHECK(EVENTUALLY(faults_starving()));
}

static void on_cancelled(void *arg, int status)
{
    CHECK_EQUAL(status, -ECANCELED);
    trial_paid(arg);
}

static void load_up(lull_conn *conn)
{
    lull_worker *worker = lull_current_worker();
    CHECK_EQUAL(pattern_send(conn, 0, REPLY), 0);
    CHECK(OWING(TRY(lull_offload_conn(conn, await_famine, trial_conn_done, NULL))));
    CHECK(OWING(TRY(lull_offload(worker, await_famine, trial_done, NULL))));
    CHECK(OWING(TRY(lull_post_after(worker, LULL_SECONDS(3600), 0, on_cancelled, NULL))));
    CHECK(OWING(TRY(lull_add_hook(worker, trial_paid, NULL))));
    CHECK(OWING(TRY(lull_add_finalizer(trial.runtime, finalize, NULL))));
    CHECK_EQUAL(lull_work_begin(trial.runtime), 0);
    held[claimed++] = lull_hold(conn);
    loaded++;
}

static void famine(void)
{
    const lull_handler handler = {.on_open = load_up, .socket_send_buffer = KIB(32)};
    lull_listener *listener = NULL;
    int fds[CLIENTS];
    assert_true(trial_serve(2) && SET_UP(lull_handle_signals(trial.runtime)));
    assert_int_equal(lull_listen(trial.runtime, "127.0.0.1:0", &handler, NULL, &listener), 0);
    for (unsigned i = 0; i < CLIENTS; i++)
        fds[i] = client_try_connect(lull_listener_address(listener), CLIENT_SMALL_BUFFER);
    WAIT_UNTIL(loaded == CLIENTS);
    /* By now each connection has waited to receive, and to send. */
    for (unsigned i = 0; i < CLIENTS; i++)
        CHECK(client_receives_pattern(fds[i], 0, REPLY / 2));

    faults_starve();
    lull_listener_pause(listener);
    lull_listener_close(listener);
    raise(SIGTERM);
    for (unsigned i = 0; i < CLIENTS; i++) {
        lull_release(trial.runtime, held[i]);
        lull_work_end(trial.runtime);
    }
    for (unsigned i = 0; i < CLIENTS; i++) {
        const client_stream rest = client_read_to_end(fds[i], REPLY / 2);
        CHECK(rest.bytes == REPLY / 2 && rest.intact && !rest.error);
        close(fds[i]);
    }
    trial_stop(&trial.runtime);
    CHECK(trial.report.clean);
    CHECK_EQUAL(trial.report.bytes_delivered, CLIENTS * REPLY);
}

TEST(releases_completions_and_shutdown_need_no_memory)
{
    trial_run_once(famine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_runtime_with_signals_and_hooks),
        GUARDED(timers_watches_and_jobs),
        GUARDED(the_admin_endpoint_and_notices),
        GUARDED(a_handover),
        GUARDED(releases_completions_and_shutdown_need_no_memory),
    };
    return RUN_SUITE(tests);
}
