/* Notices to systemd, heard on a socket of the test's own. */
#include "tests/support/suite.h"

#include "runtime/loop/post.h"
#include "shutdown/admin/health.h"
#include "shutdown/request.h"
#include "shutdown/service/notify.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

static struct {
    int fd;
    char heard[KIB(64)];
    size_t used;
} manager;

/* As in a program that has a file capability, such as the one to bind port 80. */
char *secure_getenv(const char *name)
{
    (void)name;
    return NULL;
}

static void manage_at(const char *name)
{
    memset(&manager, 0, sizeof manager);
    manager.fd = peer_bind(scratch_text("unix:%s", name), SOCK_DGRAM | SOCK_NONBLOCK);
    guard_setenv("NOTIFY_SOCKET", name);
}

static fixture *managed_fixture(void)
{
    manage_at(scratch_text("@lull-notify-test-%d", (int)getpid()));
    return fixture_new();
}

/* All that has come so far. */
static const char *heard(void)
{
    for (ssize_t len; (len = read(manager.fd, manager.heard + manager.used,
                                  sizeof manager.heard - 1 - manager.used)) > 0;)
        manager.used += (size_t)len;
    return manager.heard;
}

static unsigned times_heard(const char *line)
{
    return occurrences(heard(), line);
}

TEST(a_service_says_ready_then_stopping_and_asks_for_its_time)
{
    manage_at(scratch_path("notify"));
    child *server = child_spawn_example("echo", NULL, STRINGS("LULL_SHUTDOWN_TIMEOUT=1h"));
    WAIT_UNTIL(times_heard("READY=1\n"));
    assert_string_equal(heard(), "READY=1\nSTATUS=serving\n");
    assert_true(echo_answers(client_connect(child_address(server))));

    child_signal(server, SIGTERM);
    WAIT_UNTIL(times_heard("STATUS=draining\n"));
    assert_int_equal(child_wait(server), 0);
    assert_int_equal(times_heard("STOPPING=1\n"), 1);
    assert_int_equal(times_heard("EXTEND_TIMEOUT_USEC="), 1);
    const char *extension = strchr(strstr(heard(), "EXTEND_TIMEOUT_USEC="), '=') + 1;
    assert_in_range(strtoull(extension, NULL, 10) / 1000000, 3610 - WAIT_LIMIT_S, 3610);
}

TEST(ready_waits_for_every_workers_first_tasks)
{
    fixture *f = managed_fixture();
    blockade *warming_up = blockade_post(f, 1);
    fixture_start(f);
    WAIT_UNTIL(warming_up->entered);
    sleep_ns(LULL_MS(50));
    assert_string_equal(heard(), "");
    warming_up->released = true;
    WAIT_UNTIL(times_heard("READY=1\n"));
}

TEST(a_runtime_that_never_starts_says_nothing)
{
    fixture *f = managed_fixture();
    assert_int_equal(lull_handle_signals(fixture_runtime(f)), 0);
    fixture_free_runtime(f);
    assert_string_equal(heard(), "");
}

TEST(a_runtime_whose_host_may_go_on_does_not_say_stopping)
{
    fixture *f = managed_fixture();
    fixture_start(f);
    fixture_stop(f);
    assert_int_equal(times_heard("STATUS=stopped\n"), 1);
    assert_int_equal(times_heard("STOPPING"), 0);
}

TEST(ready_is_not_lost_to_a_full_queue)
{
    fixture *f = managed_fixture();
    for (unsigned sent = 1; sent;) {
        const int filler =
            guard_fd(client_try_unix(client_address(manager.fd), SOCK_DGRAM | SOCK_NONBLOCK));
        sent = 0;
        while (client_send_text(filler, "\n") == 0)
            sent++;
    }
    fixture_start(f);
    WAIT_UNTIL(health_ready(exit_of(f->runtime)));
    sleep_ns(LULL_MS(30));
    WAIT_UNTIL(times_heard("READY=1\n") == 1);
}

static unsigned pings_during(uint64_t duration_ns)
{
    const unsigned before = times_heard("WATCHDOG=1\n");
    sleep_ns(duration_ns);
    return times_heard("WATCHDOG=1\n") - before;
}

TEST(the_watchdog_is_fed_only_while_every_worker_turns)
{
    fixture *f = managed_fixture();
    guard_setenv("WATCHDOG_USEC", "40000");
    guard_setenv("WATCHDOG_PID", scratch_text("%d", (int)getpid()));
    fixture_start(f);
    WAIT_UNTIL(times_heard("WATCHDOG=1\n") >= 5);

    blockade *block = blockade_post(f, 1);
    WAIT_UNTIL(block->entered && pings_during(LULL_MS(300)) == 0);
    block->released = true;
    WAIT_UNTIL(pings_during(LULL_MS(20)) > 0);
}

static int finalize_slowly(void *block)
{
    blockade_enter(block);
    return 0;
}

TEST(the_watchdog_is_fed_while_a_finalizer_saves_state)
{
    fixture *f = managed_fixture();
    guard_setenv("WATCHDOG_USEC", "40000");
    fixture_start(f);
    blockade *saving = blockade_new();
    assert_int_equal(lull_add_finalizer(f->runtime, finalize_slowly, saving), 0);
    WAIT_UNTIL(times_heard("READY=1\n"));
    lull_shutdown(f->runtime);
    WAIT_UNTIL(saving->entered && fixture_stats(f).blocked_ns > LULL_MS(100));
    WAIT_UNTIL(pings_during(LULL_MS(20)) > 0);
}

TEST(another_process_s_watchdog_is_left_alone)
{
    fixture *f = managed_fixture();
    guard_setenv("WATCHDOG_USEC", "4000");
    guard_setenv("WATCHDOG_PID", scratch_text("%d", (int)getpid() + 1));
    fixture_start(f);
    WAIT_UNTIL(times_heard("READY=1\n"));
    fixture_stop(f);
    assert_int_equal(times_heard("WATCHDOG"), 0);
}

static void make_way(void *exit)
{
    notify_main_pid(exit, 4242);
    request_as_replaced(exit);
}

TEST(a_replaced_process_names_its_successor_and_skips_the_notice)
{
    fixture *f = managed_fixture();
    f->config.notice_ns = LULL_SECONDS(600);
    assert_int_equal(lull_handle_signals(fixture_runtime(f)), 0);
    fixture_start(f);
    WAIT_UNTIL(times_heard("READY=1\n"));
    const struct inbox_task task = {make_way, exit_of(f->runtime), TASK_INTERNAL};
    assert_int_equal(post_task(group_boss(f->runtime), task), 0);
    assert_true(fixture_wait(f)->clean);
    assert_string_equal(heard(), "READY=1\nSTATUS=serving\nMAINPID=4242\n");
}

TEST(a_manager_that_is_gone_costs_one_line)
{
    fixture *f = managed_fixture();
    guard_setenv("NOTIFY_SOCKET", scratch_path("nobody"));
    fixture_start(f);
    assert_true(fixture_stop(f)->clean);
    assert_int_equal(fixture_log_count(f, "cannot write to NOTIFY_SOCKET: No such file"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_service_says_ready_then_stopping_and_asks_for_its_time),
        GUARDED(ready_waits_for_every_workers_first_tasks),
        GUARDED(a_runtime_that_never_starts_says_nothing),
        GUARDED(a_runtime_whose_host_may_go_on_does_not_say_stopping),
        GUARDED(ready_is_not_lost_to_a_full_queue),
        GUARDED(the_watchdog_is_fed_only_while_every_worker_turns),
        GUARDED(the_watchdog_is_fed_while_a_finalizer_saves_state),
        GUARDED(another_process_s_watchdog_is_left_alone),
        GUARDED(a_replaced_process_names_its_successor_and_skips_the_notice),
        GUARDED(a_manager_that_is_gone_costs_one_line),
    };
    return RUN_SUITE(tests);
}
