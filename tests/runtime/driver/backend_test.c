/* Which driver runs, what is said about it, and the promise where io_uring is forbidden. */
#include "runtime/loop/group.h"
#include "runtime/util/error.h"
#include "tests/support/process/filter.h"
#include "tests/support/process/kv.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define FALLBACK "running on epoll: "

static lull_config config_for(lull_backend backend)
{
    lull_config config;
    CHECK_EQUAL(lull_config_init(&config), 0);
    config.backend = backend;
    config.workers = 2;
    config.quiet_period_ns = LULL_MS(1);
    config.log_level = LULL_LOG_INFO;
    return config;
}

static void skip_without_a_ring(void)
{
    lull_config config = config_for(LULL_BACKEND_IO_URING);
    lull_runtime *runtime;
    config.log_level = LULL_LOG_OFF;
    if (lull_runtime_new(&runtime, &config)) {
        print_message("This test needs a ring to take away, and %s\n", lull_error());
        skip();
    }
    lull_runtime_free(runtime);
}

/* Echoes once on the default backend, and returns the one that ran. */
static lull_backend serve_once(void)
{
    const lull_config config = config_for(LULL_BACKEND_AUTO);
    lull_runtime *runtime;
    lull_listener *listener;
    if (!CHECK_EQUAL(lull_runtime_new(&runtime, &config), 0))
        return LULL_BACKEND_AUTO;
    if (CHECK_EQUAL(lull_listen(runtime, "127.0.0.1:0", &echo_handler, NULL, &listener), 0) &&
        CHECK_EQUAL(lull_start(runtime), 0)) {
        const int fd = client_try_connect(lull_listener_address(listener), 0);
        CHECK(echo_answers(fd));
        close(fd);
    }
    const lull_backend backend = lull_runtime_backend(runtime);
    lull_runtime_free(runtime);
    return backend;
}

typedef struct {
    long call;
    const char *name;
    int error;
    const char *remedy;
} refusal;

/* Prints the sentence that insisting on the ring gives. */
static int run_refused(void *arg)
{
    const refusal *refused = arg;
    CHECK(filter_refuse(refused->call, refused->error));
    const unsigned fds = process_fd_count();
    const lull_config config = config_for(LULL_BACKEND_IO_URING);
    lull_runtime *runtime;
    CHECK_EQUAL(lull_runtime_new(&runtime, &config), -refused->error);
    CHECK(runtime == NULL);
    puts(lull_error());
    CHECK_EQUAL(serve_once(), LULL_BACKEND_EPOLL);
    CHECK_EQUAL(process_fd_count(), fds);
    return 0;
}

static void expect_fallback(refusal refused)
{
    child *process = child_fork(run_refused, &refused);
    assert_int_equal(child_wait(process), 0);
    const char *sentence = child_stdout(process), *log = child_stderr(process);
    assert_holds(sentence, scratch_text("%s: %s", refused.name, strerror(refused.error)));
    assert_holds(sentence, refused.remedy);
    assert_holds(log, scratch_text(FALLBACK "%s", sentence));
    assert_int_equal(occurrences(log, "epoll"), 1);
}

TEST(a_ring_that_cannot_be_made_is_explained_once_and_replaced)
{
    expect_fallback((refusal){SYS_io_uring_setup, "io_uring_setup", EPERM, "seccomp"});
    expect_fallback((refusal){SYS_io_uring_setup, "io_uring_setup", ENOSYS, "seccomp"});
    expect_fallback((refusal){SYS_io_uring_setup, "io_uring_setup", EINVAL, "Linux 6.1"});
    expect_fallback((refusal){SYS_io_uring_setup, "io_uring_setup", ENOMEM, "ulimit -l"});
}

TEST(so_is_a_ring_that_can_be_made_but_not_used)
{
    skip_without_a_ring();
    static const int errors[] = {EPERM, ENOSYS};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        expect_fallback((refusal){SYS_io_uring_enter, "io_uring_enter", errors[i], "seccomp"});
        expect_fallback(
            (refusal){SYS_io_uring_register, "io_uring_register", errors[i], "seccomp"});
    }
}

static int run_without_locked_memory(void *arg)
{
    enum { NOBODY = 65534 };
    (void)arg;
    CHECK_EQUAL(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){4096, 4096}), 0);
    if (getuid() == 0) {
        CHECK_EQUAL(setuid(NOBODY), 0);
        prctl(PR_SET_DUMPABLE, 1); /* or LeakSanitizer may not look at its own process */
    }
    return (int)serve_once();
}

/* Only some kernels charge a ring to that limit. */
TEST(a_user_with_little_locked_memory_is_served_either_way)
{
    child *process = child_fork(run_without_locked_memory, NULL);
    const int backend = child_wait(process);
    assert_in_range(backend, LULL_BACKEND_IO_URING, LULL_BACKEND_EPOLL);
    assert_int_equal(occurrences(child_stderr(process), FALLBACK), backend == LULL_BACKEND_EPOLL);
}

TEST(a_backend_that_is_asked_for_or_is_there_goes_unremarked)
{
    const lull_backend asked[] = {LULL_BACKEND_EPOLL, LULL_BACKEND_AUTO};
    const lull_backend running[] = {LULL_BACKEND_EPOLL, LULL_BACKEND_IO_URING};
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        if (running[i] == LULL_BACKEND_IO_URING)
            skip_without_a_ring();
        fixture *f = fixture_new();
        f->config.backend = asked[i];
        assert_int_equal(lull_runtime_backend(fixture_runtime(f)), running[i]);
        assert_int_equal(fixture_log_count(f, "epoll"), 0);
    }
}

/* A kernel that charges each ring's entries to a limit, and is slow to take the charge back. */
static struct {
    int error;
    unsigned limit, charged, largest, epolls;
    uint64_t refused_ns;
} rings;

/* Epoll stands in for the rings, so that this needs no io_uring. */
static int open_charged(struct driver **out, const lull_config *config, struct log *log, int fd)
{
    lull_config instead = *config;
    instead.backend = LULL_BACKEND_EPOLL;
    if (config->backend == LULL_BACKEND_EPOLL) {
        rings.epolls++;
        return linux_kernel.open_driver(out, config, log, fd);
    }
    if (rings.refused_ns && now_ns() - rings.refused_ns >= LULL_MS(10))
        rings.refused_ns = rings.charged = rings.largest = 0;
    if (rings.charged + config->ring_entries > rings.limit) {
        rings.refused_ns = rings.charged ? now_ns() : 0;
        return error_set_errno(rings.error, "no room for a ring");
    }
    rings.charged += config->ring_entries;
    rings.largest = (unsigned)max_u64(rings.largest, config->ring_entries);
    return linux_kernel.open_driver(out, &instead, log, fd);
}

static int make_group_within(unsigned limit, unsigned workers, int error)
{
    struct kernel kernel = linux_kernel;
    kernel.open_driver = open_charged;
    memset(&rings, 0, sizeof rings);
    rings.limit = limit;
    rings.error = error;
    lull_config config = config_for(LULL_BACKEND_AUTO);
    config.workers = workers;
    config.ring_entries = 1024;
    config.log_level = LULL_LOG_OFF;
    lull_runtime *runtime = NULL;
    const int result = group_new(&runtime, &config, &kernel);
    if (runtime)
        group_free(runtime);
    return result;
}

TEST(rings_that_do_not_all_fit_shrink_together_and_no_further_than_they_must)
{
    assert_int_equal(make_group_within(8192, 24, -ENOMEM), 0);
    assert_int_equal(rings.epolls, 0);
    assert_int_equal(rings.largest, 256);
    assert_int_equal(rings.charged, 25 * 256);

    assert_int_equal(make_group_within(64, 1, -ENOMEM), 0);
    assert_int_equal(rings.epolls, 0);
    assert_int_equal(rings.largest, 32);
}

TEST(a_limit_that_even_the_smallest_rings_meet_moves_the_whole_runtime)
{
    assert_int_equal(make_group_within(16, 2, -ENOMEM), 0);
    assert_int_equal(rings.epolls, 3);
}

TEST(a_want_of_descriptors_is_an_error_and_no_reason_to_fall_back)
{
    assert_int_equal(make_group_within(1024, 2, -EMFILE), -EMFILE);
    assert_int_equal(rings.epolls, 0);
    assert_int_equal(make_group_within(1024, 2, -ENFILE), -ENFILE);
}

static child *spawn_confined(const char *example, const char *backend)
{
    return child_spawn(STRINGS(build_path("tests/without_uring"),
                               build_path(scratch_text("examples/%s", example)), "127.0.0.1:0"),
                       STRINGS(scratch_text("LULL_BACKEND=%s", backend), "LULL_LINGER=50ms"));
}

TEST(without_io_uring_echo_runs_unless_the_ring_is_demanded)
{
    child *echo = spawn_confined("echo", "auto");
    assert_true(echo_answers(client_connect(child_address(echo))));
    child_stop(echo);
    assert_int_equal(occurrences(child_stderr(echo), FALLBACK), 1);

    echo = spawn_confined("echo", "io_uring");
    assert_int_equal(child_wait(echo), 1);
    assert_holds(child_stderr(echo), "Docker");
}

TEST(without_io_uring_a_slow_talkative_reader_loses_nothing_at_exit)
{
    enum { VALUE = 2 << 20 };
    child *kv = spawn_confined("kv", "auto");
    const int fd = client_connect_small(child_address(kv));
    kv_send_pattern(fd, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n", VALUE);
    kv_expect(fd, "+OK\r\n");
    kv_ask(fd, "GET k\r\n", "$");
    assert_true(client_receives(fd, scratch_text("%d\r\n", VALUE)));
    child_signal(kv, SIGTERM);
    child_await_stderr(kv, "SIGTERM");
    for (size_t offset = 0; offset < VALUE; offset += KIB(4)) {
        sleep_ns(LULL_US(500));
        assert_int_equal(client_send_text(fd, " "), 0);
        assert_true(client_receives_pattern(fd, offset, KIB(4)));
    }
    kv_expect(fd, "\r\n");
    assert_true(client_receives_eof(fd));
    client_half_close(fd);
    assert_int_equal(child_wait(kv), 0);
    assert_holds(child_stderr(kv), FALLBACK);
}

TEST(without_io_uring_the_demo_passes)
{
    child *demo =
        child_spawn(STRINGS(build_path("tests/without_uring"), "python3",
                            source_path("examples/demo/demo.py"), build_path("examples/kv")),
                    STRINGS("LULL_BACKEND=auto"));
    assert_int_equal(child_wait(demo), 0);
    assert_holds(child_stdout(demo), "Nothing was lost");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_ring_that_cannot_be_made_is_explained_once_and_replaced),
        GUARDED(so_is_a_ring_that_can_be_made_but_not_used),
        GUARDED(a_user_with_little_locked_memory_is_served_either_way),
        GUARDED(a_backend_that_is_asked_for_or_is_there_goes_unremarked),
        GUARDED(rings_that_do_not_all_fit_shrink_together_and_no_further_than_they_must),
        GUARDED(a_limit_that_even_the_smallest_rings_meet_moves_the_whole_runtime),
        GUARDED(a_want_of_descriptors_is_an_error_and_no_reason_to_fall_back),
        GUARDED(without_io_uring_echo_runs_unless_the_ring_is_demanded),
        GUARDED(without_io_uring_a_slow_talkative_reader_loses_nothing_at_exit),
        GUARDED(without_io_uring_the_demo_passes),
    };
    return RUN_SUITE(tests);
}
