/* A runtime with nothing to do uses no CPU, and gives memory back. */
#include "tests/support/suite.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdlib.h>
#include <sys/syscall.h>

static uint64_t turns_during(const fixture *f, uint64_t duration_ns)
{
    uint64_t before = fixture_stats(f).turns;
    sleep_ns(duration_ns);
    return fixture_stats(f).turns - before;
}

TEST(an_idle_runtime_makes_no_turns)
{
    fixture *f = fixture_new();
    fixture_serve(f, &echo_handler, NULL);
    for (int i = 0; i < 4; i++)
        assert_true(echo_answers(client_connect(f->address)));
    probe *stuck = probe_accept(f, (lull_handler){0});
    assert_int_equal(probe_send(stuck, PROBE_STUCK_BYTES), 0);

    /* Longer than housekeeping waits, so a worker that kept doing it would never pass. */
    sleep_ns(LULL_MS(1200));
    WAIT_UNTIL(turns_during(f, LULL_MS(2100)) == 0);
    assert_true(fixture_stats(f).sleeps > 0);
}

/* IORING_FEAT_NO_IOWAIT and IORING_ENTER_NO_IOWAIT. */
enum { FEATURE_NO_IOWAIT = 1 << 17, ENTER_NO_IOWAIT = 1 << 7 };

static void read_ring_features(void *features)
{
    struct io_uring_params params = {0};
    const long fd = syscall(SYS_io_uring_setup, 1, &params);
    if (fd >= 0)
        close((int)fd);
    *(unsigned *)features = params.features;
}

static void note_thread(void *id)
{
    *(pid_t *)id = gettid();
}

/* The fourth argument of the io_uring_enter() that the thread sleeps in; 0 if it does not. */
static unsigned long enter_flags(const char *path)
{
    char line[256] = "", *at = line;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    assert_true(read(fd, line, sizeof line - 1) > 0);
    close(fd);
    unsigned long value = strtoul(at, &at, 10);
    if (value != SYS_io_uring_enter)
        return 0;
    for (int argument = 0; argument < 4; argument++)
        value = strtoul(at, &at, 16);
    return value;
}

/* The kernel shows iowait only for a whole machine or cgroup, so this looks at its cause. */
TEST(a_worker_that_sleeps_on_the_ring_does_not_count_as_iowait)
{
    static unsigned features;
    static pid_t id;
    fixture *f = fixture_new();
    f->config.workers = 4;
    fixture_serve(f, &echo_handler, NULL);
    thread_join(thread_start(read_ring_features, &features));
    if (lull_runtime_backend(f->runtime) != LULL_BACKEND_IO_URING ||
        !(features & FEATURE_NO_IOWAIT)) {
        print_message("this needs the ring, on Linux 6.15 or later\n");
        skip();
    }
    for (unsigned i = 0; i < 4; i++) {
        fixture_call(f, i, note_thread, &id);
        const char *path = scratch_text("/proc/self/task/%d/syscall", (int)id);
        WAIT_UNTIL(enter_flags(path) & ENTER_NO_IOWAIT);
    }
}

enum { BURST = 48 << 20 };

static void send_burst(lull_conn *conn)
{
    static const char block[4096];
    for (size_t sent = 0; sent < BURST; sent += sizeof block)
        CHECK_EQUAL(lull_send(conn, block, sizeof block), 0);
    lull_close(conn);
}

TEST(memory_goes_back_to_the_system_after_a_burst)
{
    if (!process_uses_jemalloc())
        skip();
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    size_t before = process_resident_bytes();
    probe_do(p, send_burst);
    assert_true(process_resident_bytes() > before + BURST / 2);
    assert_int_equal(client_read_to_end(p->fd, 0).bytes, BURST);
    WAIT_UNTIL(process_resident_bytes() < before + BURST / 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(an_idle_runtime_makes_no_turns),
        GUARDED(a_worker_that_sleeps_on_the_ring_does_not_count_as_iowait),
        GUARDED(memory_goes_back_to_the_system_after_a_burst),
    };
    return RUN_SUITE(tests);
}
