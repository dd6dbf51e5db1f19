/* Watches on descriptors that the program owns. */
#include "tests/support/suite.h"

#include <fcntl.h>
#include <sys/socket.h>

typedef struct watcher {
    fixture *f;
    lull_watch *watch;
    int near, far; /* a socket pair; `near` is watched */
    unsigned events;
    void (*react)(struct watcher *w);
    struct watcher *other;
    atomic_int last;
    atomic_uint calls, bytes;
} watcher;

static void on_ready(void *arg, int ready)
{
    watcher *w = arg;
    CHECK(lull_current_worker() == lull_worker_at(w->f->runtime, 0));
    w->last = ready;
    if (w->react)
        w->react(w);
    w->calls++;
}

static void open_pair(watcher *w)
{
    int pair[2] = {-1, -1};
    CHECK_EQUAL(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair), 0);
    w->near = pair[0];
    w->far = pair[1];
}

static void clean_up(void *arg)
{
    watcher *w = arg;
    fixture_free_runtime(w->f);
    lull_watch_free(w->watch);
    close(w->near);
    close(w->far);
}

static watcher *watcher_new(fixture *f, unsigned events, void (*react)(watcher *))
{
    watcher *w = guard_alloc(sizeof *w);
    *w = (watcher){.f = f, .events = events, .react = react};
    open_pair(w);
    assert_int_equal(lull_watch_new(&w->watch, fixture_worker(f, 0), on_ready, w), 0);
    guard_defer(clean_up, w);
    return w;
}

static void start(void *arg)
{
    watcher *w = arg;
    const unsigned calls = w->calls;
    CHECK_EQUAL(lull_watch_start(w->watch, w->near, w->events), 0);
    CHECK_EQUAL(w->calls, calls);
}

static watcher *watching(unsigned events, void (*react)(watcher *))
{
    watcher *w = watcher_new(fixture_new(), events, react);
    start(w);
    fixture_start(w->f);
    fixture_take_turns(w->f, 0);
    return w;
}

static void read_one(watcher *w)
{
    char byte;
    w->bytes += read(w->near, &byte, 1) == 1;
}

static void stop(watcher *w)
{
    lull_watch_stop(w->watch);
}

static void fill(int fd)
{
    static const char block[4096];
    while (write(fd, block, sizeof block) > 0)
        continue;
}

TEST(it_fires_for_as_long_as_there_is_input)
{
    watcher *w = watching(LULL_READABLE, read_one);
    assert_int_equal(w->calls, 0);
    assert_int_equal(client_send_pattern(w->far, 0, 100), 0);
    WAIT_UNTIL(w->bytes == 100);
    fixture_take_turns(w->f, 0);
    assert_int_equal(w->calls, 100);
    assert_int_equal(w->last, LULL_READABLE);
}

TEST(its_events_may_change_while_it_waits)
{
    watcher *w = watching(LULL_READABLE, stop);
    w->events = LULL_READABLE | LULL_WRITABLE;
    fixture_call(w->f, 0, start, w);
    WAIT_UNTIL(w->calls == 1);
    assert_int_equal(w->last, LULL_WRITABLE);
    fixture_stop(w->f);
    assert_int_equal(w->calls, 1);
}

TEST(a_hang_up_is_reported_as_the_wanted_event)
{
    watcher *w = watcher_new(fixture_new(), LULL_READABLE, stop);
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    assert_int_equal(dup3(ends[0], w->near, O_CLOEXEC), w->near);
    close(ends[0]);
    start(w);
    fixture_start(w->f);
    close(ends[1]);
    WAIT_UNTIL(w->calls == 1);
    assert_int_equal(w->last, LULL_READABLE);
}

TEST(a_half_close_neither_fires_nor_spins_a_watch_for_room)
{
    watcher *w = watcher_new(fixture_new(), LULL_WRITABLE, stop);
    fill(w->near);
    client_half_close(w->far);
    start(w);
    const uint64_t began_ns = now_ns();
    fixture_start(w->f);
    sleep_ns(LULL_MS(50));
    const uint64_t turns = fixture_stats(w->f).turns;
    assert_in_range(turns, 0, 20 + 3 * (now_ns() - began_ns) / LULL_MS(1));
    assert_int_equal(w->calls, 0);

    char block[4096];
    while (read(w->far, block, sizeof block) > 0)
        continue;
    WAIT_UNTIL(w->calls == 1);
    assert_int_equal(w->last, LULL_WRITABLE);
}

/* The old file is left ready, and the new one, which has its number, is not. */
static void replace_descriptor(void *arg)
{
    watcher *w = arg;
    const int near = w->near, far = w->far;
    CHECK_EQUAL(write(far, "x", 1), 1);
    if (w->bytes % 2)
        lull_watch_stop(w->watch);
    open_pair(w);
    CHECK_EQUAL(dup3(w->near, near, O_CLOEXEC), near);
    close(w->near);
    close(far);
    w->near = near;
    start(w);
}

TEST(a_reused_number_hears_nothing_of_the_old_descriptor)
{
    watcher *w = watching(LULL_READABLE, read_one);
    for (unsigned round = 1; round <= 20; round++) {
        fixture_call(w->f, 0, replace_descriptor, w);
        fixture_take_turns(w->f, 0);
        assert_int_equal(w->calls, round - 1);
        assert_int_equal(write(w->far, "y", 1), 1);
        WAIT_UNTIL(w->bytes == round && w->calls == round);
    }
}

static void stop_and_replace_other(watcher *w)
{
    stop(w);
    if (w->last > 0)
        replace_descriptor(w->other);
}

TEST(readiness_that_was_already_collected_is_dropped_with_its_descriptor)
{
    fixture *f = fixture_new();
    watcher *a = watcher_new(f, LULL_READABLE, stop_and_replace_other);
    watcher *b = watcher_new(f, LULL_READABLE, stop_and_replace_other);
    a->other = b;
    b->other = a;
    assert_int_equal(write(a->far, "x", 1) + write(b->far, "x", 1), 2);
    start(a);
    start(b);
    fixture_start(f);
    WAIT_UNTIL(a->calls + b->calls > 0);
    fixture_take_turns(f, 0);
    assert_int_equal(a->calls + b->calls, 1);
}

static void stop_and_close(void *arg)
{
    watcher *w = arg;
    stop(w);
    close(w->near);
    w->near = -1;
}

TEST(a_stopped_watch_does_not_keep_the_file_open)
{
    watcher *w = watching(LULL_READABLE, NULL);
    fixture_call(w->f, 0, stop_and_close, w);
    char byte;
    WAIT_UNTIL(read(w->far, &byte, 1) == 0);
    fixture_stop(w->f);
    assert_int_equal(w->calls, 0);
}

static void free_both(watcher *w)
{
    lull_watch_free(w->watch);
    lull_watch_free(w->other->watch);
    w->watch = w->other->watch = NULL;
}

TEST(a_callback_may_free_its_watch_and_another_that_is_ready)
{
    fixture *f = fixture_new();
    watcher *a = watcher_new(f, LULL_WRITABLE, free_both);
    watcher *b = watcher_new(f, LULL_WRITABLE, free_both);
    a->other = b;
    b->other = a;
    start(a);
    start(b);
    fixture_start(f);
    WAIT_UNTIL(a->calls + b->calls > 0);
    fixture_stop(f);
    assert_int_equal(a->calls + b->calls, 1);
}

static void try_to_restart(watcher *w)
{
    if (w->last < 0)
        CHECK_EQUAL(lull_watch_start(w->watch, w->near, w->events), -ESHUTDOWN);
}

TEST(idle_and_busy_watches_hold_nothing_up_and_are_told)
{
    fixture *f = fixture_new();
    f->config.shutdown_timeout_ns = GUARD_NEVER_NS;
    watcher *idle = watcher_new(f, LULL_READABLE, try_to_restart);
    watcher *busy = watcher_new(f, LULL_WRITABLE, try_to_restart);
    start(idle);
    start(busy);
    fixture_start(f);
    WAIT_UNTIL(busy->calls > 0);
    assert_true(fixture_stop(f)->clean);
    assert_int_equal(idle->calls, 1);
    assert_int_equal(idle->last, -ECANCELED);
    assert_int_equal(busy->last, -ECANCELED);
}

TEST(bad_arguments_are_refused_and_a_closed_descriptor_is_reported)
{
    watcher *w = watcher_new(fixture_new(), LULL_READABLE, NULL);
    assert_int_equal(lull_watch_start(w->watch, w->near, 0), -EINVAL);
    assert_int_equal(lull_watch_start(w->watch, w->near, 4), -EINVAL);
    assert_int_equal(lull_watch_start(w->watch, -1, LULL_READABLE), -EBADF);
    assert_int_equal(lull_watch_start(w->watch, 999, LULL_READABLE), 0);
    fixture_start(w->f);
    WAIT_UNTIL(w->calls == 1);
    fixture_stop(w->f);
    assert_int_equal(w->last, -EBADF);
    assert_int_equal(w->calls, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(it_fires_for_as_long_as_there_is_input),
        GUARDED(its_events_may_change_while_it_waits),
        GUARDED(a_hang_up_is_reported_as_the_wanted_event),
        GUARDED(a_half_close_neither_fires_nor_spins_a_watch_for_room),
        GUARDED(a_reused_number_hears_nothing_of_the_old_descriptor),
        GUARDED(readiness_that_was_already_collected_is_dropped_with_its_descriptor),
        GUARDED(a_stopped_watch_does_not_keep_the_file_open),
        GUARDED(a_callback_may_free_its_watch_and_another_that_is_ready),
        GUARDED(idle_and_busy_watches_hold_nothing_up_and_are_told),
        GUARDED(bad_arguments_are_refused_and_a_closed_descriptor_is_reported),
    };
    return RUN_SUITE(tests);
}
