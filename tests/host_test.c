/* The library as a guest: the host's signals, children and system call filters. */
#include "tests/support/suite.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static bool refuse_rings(int error)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT_OF(rules), rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

static int insist_on_a_ring(void *arg)
{
    int error = *(const int *)arg;
    CHECK(refuse_rings(error));
    CHECK_EQUAL(setenv("LULL_BACKEND", "io_uring", 1), 0);
    unsigned fds = process_fd_count(), threads = process_thread_count();
    lull_runtime *runtime = NULL;
    CHECK_EQUAL(lull_runtime_new(&runtime, NULL), -error);
    CHECK(runtime == NULL);
    CHECK(strstr(lull_error(), "io_uring") && strstr(lull_error(), strerror(error)));
    CHECK_EQUAL(process_fd_count(), fds);
    CHECK_EQUAL(process_thread_count(), threads);
    return 0;
}

TEST(a_ring_that_the_host_forbids_is_explained_and_leaves_nothing_behind)
{
    int errors[] = {EPERM, ENOSYS};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        child *process = child_fork(insist_on_a_ring, &errors[i]);
        assert_int_equal(child_wait(process), 0);
        assert_string_equal(child_stdout(process), "");
    }
}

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_ring_that_the_host_forbids_is_explained_and_leaves_nothing_behind),
        GUARDED(peers_that_reset_raise_no_sigpipe),
        GUARDED(every_descriptor_is_close_on_exec),
        GUARDED(a_forked_child_delays_neither_eof_nor_reset_nor_the_ports_release),
    };
    return RUN_SUITE(tests);
}
