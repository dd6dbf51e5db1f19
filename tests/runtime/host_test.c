/* The library as a guest: the host's signals and children. */
#include "tests/support/suite.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

static void restore_sigpipe(void *action)
{
    sigaction(SIGPIPE, action, NULL);
}

static void send_into_the_reset(lull_conn *conn)
{
    client_reset(probe_of(conn)->fd);
    CHECK_EQUAL(probe_send_next(conn, MIB(1)), 0);
}

/* A SIGPIPE would end this program. */
TEST(peers_that_reset_raise_no_sigpipe)
{
    struct sigaction *old = guard_alloc(sizeof *old), now;
    assert_int_equal(sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_DFL}, old), 0);
    guard_defer(restore_sigpipe, old);
    fixture *f = fixture_new();
    for (int i = 0; i < 10; i++) {
        /* After the peer's FIN, its reset makes the next send fail with EPIPE. */
        probe *p = probe_accept(f, (lull_handler){.on_eof = probe_on_eof});
        client_half_close(p->fd);
        WAIT_UNTIL(p->eofs);
        probe_do(p, send_into_the_reset);
        assert_int_not_equal(probe_outcome(p)->error, 0);
    }
    assert_int_equal(fixture_stop(f)->bytes_abandoned, MIB(10));
    assert_int_equal(sigaction(SIGPIPE, NULL, &now), 0);
    assert_true(now.sa_handler == SIG_DFL);
}

static unsigned count_inheritable_fds(void)
{
    unsigned count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) == 0;
    return count;
}

TEST(every_descriptor_is_close_on_exec)
{
    unsigned before = count_inheritable_fds();
    fixture *f = fixture_new();
    probe_accept(f, (lull_handler){0});
    probe_dial(f, (lull_handler){0});
    assert_int_equal(lull_handle_signals(f->runtime), 0);
    assert_int_equal(count_inheritable_fds(), before);
}

static int hold_descriptors(void *arg)
{
    (void)arg;
    return pause();
}

TEST(a_forked_child_delays_neither_eof_nor_reset_nor_the_ports_release)
{
    fixture *f = fixture_new();
    probe *closed = probe_accept(f, (lull_handler){0});
    probe *aborted = probe_accept(f, (lull_handler){0});
    child_fork(hold_descriptors, NULL);

    probe_do(closed, lull_close);
    assert_true(client_receives_eof(closed->fd));
    probe_do(aborted, lull_abort);
    assert_int_equal(client_read_to_end(aborted->fd, 0).error, -ECONNRESET);
    fixture_stop(f);
    assert_int_equal(
        lull_listen(fixture_runtime(fixture_new()), f->address, &echo_handler, NULL, NULL), 0);
}

/* It ends with _exit(), since a leak checker would miss the parent's threads. */
static int use_the_parents_runtime(void *runtime)
{
    CHECK_EQUAL(lull_start(runtime), -EPERM);
    CHECK(strstr(lull_error(), "fork"));
    CHECK_EQUAL(lull_run(runtime), 1);
    lull_shutdown(runtime);
    CHECK_EQUAL(lull_wait(runtime, NULL), -EPERM);
    lull_runtime_free(runtime);
    _exit(check_take_failures() != 0);
}

TEST(a_forked_child_is_refused_the_runtime_and_cannot_harm_the_parents)
{
    for (unsigned workers = 1; workers <= 4; workers += 3) {
        fixture *f = fixture_new();
        const char *path = scratch_text("unix:%s", scratch_path("socket"));
        f->config.workers = workers;
        f->config.log = NULL;
        f->config.log_level = LULL_LOG_ERROR;
        fixture_listen(f, &echo_handler, NULL);
        assert_int_equal(lull_listen(f->runtime, path, &echo_handler, NULL, NULL), 0);
        for (int started = 0; started < 2; started++) {
            child *process = child_fork(use_the_parents_runtime, f->runtime);
            expect_exit(process, 0);
            assert_holds(child_stderr(process), "before a fork");
            if (!started)
                fixture_start(f);
            assert_true(echo_answers(client_connect(f->address)));
            assert_true(echo_answers(client_connect(path)));
        }
        assert_int_equal(lull_current_phase(f->runtime), LULL_SERVING);
        fixture_stop(f);
    }
}

static int serve_on_a_runtime_of_its_own(void *inherited)
{
    lull_runtime *runtime = NULL;
    lull_listener *listener = NULL;
    lull_runtime_free(inherited);
    if (lull_runtime_new(&runtime, NULL) ||
        lull_listen(runtime, "127.0.0.1:0", &echo_handler, NULL, &listener) ||
        lull_handle_signals(runtime))
        return 2;
    dprintf(STDOUT_FILENO, "listening on %s\n", lull_listener_address(listener));
    _exit(lull_run(runtime));
}

TEST(a_forked_child_can_make_a_runtime_of_its_own)
{
    lull_runtime *inherited = fixture_runtime(fixture_new());
    assert_int_equal(lull_handle_signals(inherited), 0);
    child *process = child_fork(serve_on_a_runtime_of_its_own, inherited);
    const int fd = client_connect(child_address(process));
    assert_true(echo_answers(fd));
    client_half_close(fd);
    child_stop(process);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(peers_that_reset_raise_no_sigpipe),
        GUARDED(every_descriptor_is_close_on_exec),
        GUARDED(a_forked_child_delays_neither_eof_nor_reset_nor_the_ports_release),
        GUARDED(a_forked_child_is_refused_the_runtime_and_cannot_harm_the_parents),
        GUARDED(a_forked_child_can_make_a_runtime_of_its_own),
    };
    return RUN_SUITE(tests);
}
