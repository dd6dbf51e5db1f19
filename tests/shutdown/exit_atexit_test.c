/* exit() drains only on request, and only where waiting is safe. */
#include "tests/support/shutdown/exit_rig.h"

#include <stdlib.h>
#include <sys/wait.h>

enum { STATUS = 7 };

/* Registered first, so it runs last. It keeps leak checks away from a runtime left running. */
static void end_now(void)
{
    _exit(check_take_failures() ? EXIT_FAILURE : STATUS);
}

static int exit_when_told(lull_runtime *runtime)
{
    CHECK_EQUAL(lull_start(runtime), 0);
    rig_block(NULL);
    exit(STATUS);
}

static void prepare_without_request(void)
{
    CHECK_EQUAL(atexit(end_now), 0);
    CHECK_EQUAL(lull_add_finalizer(rig->runtime, rig_note_final, WORD("saved")), 0);
}

static void prepare(void)
{
    prepare_without_request();
    CHECK_EQUAL(lull_drain_at_exit(rig->runtime), 0);
    CHECK_EQUAL(lull_drain_at_exit(rig->runtime), 0);
}

TEST(on_request_exit_delivers_and_saves_first)
{
    rig_new();
    rig->run = exit_when_told;
    child *server = rig_fork(prepare);
    int fd = rig_slow_client(RIG_BIG);
    rig->unblocked = true;
    WAIT_UNTIL(rig->drained == 1);
    assert_whole_stream(client_read_to_end(fd, 0), RIG_BIG);
    assert_int_equal(child_wait(server), STATUS);
    assert_string_equal(rig->notes, "saved");
}

static void expect_no_drain(child *server)
{
    assert_int_equal(child_wait(server), STATUS);
    assert_int_equal(rig->drained, 0);
    assert_string_equal(rig->notes, "");
}

TEST(without_a_request_it_does_not)
{
    rig_new();
    rig->run = exit_when_told;
    child *server = rig_fork(prepare_without_request);
    rig_slow_client(MIB(1));
    rig->unblocked = true;
    expect_no_drain(server);
}

static void expect_no_drain_from(void (*act)(lull_conn *conn))
{
    rig_new();
    rig->act = act;
    child *server = rig_fork(prepare);
    assert_int_equal(client_send_text(rig_client(), "act\n"), 0);
    expect_no_drain(server);
}

static void exit_now(void *arg)
{
    (void)arg;
    exit(STATUS);
}

static void exit_in_callback(lull_conn *conn)
{
    exit_now(conn);
}

TEST(nor_on_a_worker)
{
    expect_no_drain_from(exit_in_callback);
}

static void exit_in_job(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload(lull_conn_worker(conn), exit_now, NULL, NULL), 0);
}

TEST(nor_in_a_blocking_job)
{
    expect_no_drain_from(exit_in_job);
}

static int fork_then_exit_when_told(lull_runtime *runtime)
{
    CHECK_EQUAL(lull_start(runtime), 0);
    CHECK(EVENTUALLY(rig->lines == 1));
    pid_t pid = fork();
    if (pid == 0)
        exit(STATUS);
    int status = -1;
    CHECK_EQUAL(waitpid(pid, &status, 0), pid);
    rig->count = (unsigned)WEXITSTATUS(status);
    rig_block(NULL);
    exit(STATUS);
}

TEST(nor_in_a_forked_child_whose_parent_serves_on)
{
    rig_new();
    rig->run = fork_then_exit_when_told;
    child *server = rig_fork(prepare);
    int fd = rig_client();
    WAIT_UNTIL(rig->count == STATUS);
    rig_ask(fd, "more\n");
    assert_true(client_receives(fd, "more\n"));
    assert_int_equal(rig->drained, 0);
    rig->unblocked = true;
    assert_int_equal(child_wait(server), STATUS);
    assert_string_equal(rig->notes, "saved");
}

TEST(a_stopped_runtime_takes_no_request)
{
    rig_new();
    rig_start();
    assert_int_equal(lull_drain_at_exit(rig->runtime), 0);
    rig_stop();
    assert_int_equal(lull_drain_at_exit(rig->runtime), -ESHUTDOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(on_request_exit_delivers_and_saves_first),
        GUARDED(without_a_request_it_does_not),
        GUARDED(nor_on_a_worker),
        GUARDED(nor_in_a_blocking_job),
        GUARDED(nor_in_a_forked_child_whose_parent_serves_on),
        GUARDED(a_stopped_runtime_takes_no_request),
    };
    return RUN_SUITE(tests);
}
