/* Running short of receive buffers, ring entries and descriptors. */
#include "tests/support/suite.h"

#include "runtime/driver/kernel.h"

#include <fcntl.h>
#include <signal.h>

/* A worker that spins makes thousands of turns in this time; one that backs off makes a few. */
static void expect_no_spinning(const fixture *f)
{
    uint64_t before = fixture_stats(f).turns;
    uint64_t began_ns = now_ns();
    sleep_ns(LULL_MS(200));
    uint64_t turns = fixture_stats(f).turns - before;
    assert_in_range(turns, 0, (now_ns() - began_ns) / LULL_MS(2));
}

enum { MESSAGE = 100 };

static size_t echo_whole_messages(lull_conn *conn, const void *data, size_t len)
{
    return len < MESSAGE ? 0 : echo_on_data(conn, data, MESSAGE);
}

static fixture *with_four_buffers(void)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    f->config.recv_buffers = 4;
    return f;
}

TEST(half_messages_pin_no_buffers)
{
    fixture *f = with_four_buffers();
    fixture_listen(f, &(lull_handler){.on_data = echo_whole_messages}, NULL);
    int fds[200];
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        fds[i] = client_connect(f->address);
        assert_int_equal(client_send_pattern(fds[i], i, MESSAGE / 2), 0);
    }
    fixture_start(f);
    WAIT_UNTIL(fixture_stats(f).bytes_received == COUNT_OF(fds) * MESSAGE / 2);
    expect_no_spinning(f);

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        assert_int_equal(client_send_pattern(fds[i], i + MESSAGE / 2, MESSAGE / 2), 0);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        assert_true(client_receives_pattern(fds[i], i, MESSAGE));
    fixture_stop(f);
}

TEST(paused_connections_pin_no_buffers)
{
    fixture *f = with_four_buffers();
    probe *paused[8];
    for (size_t i = 0; i < COUNT_OF(paused); i++) {
        paused[i] = probe_accept(f, (lull_handler){.on_data = probe_on_data});
        probe_do(paused[i], lull_pause);
        assert_int_equal(client_send_pattern(paused[i]->fd, 0, KIB(32)), 0);
    }
    assert_true(echo_answers(client_connect(fixture_listen(f, &echo_handler, NULL))));
    expect_no_spinning(f);
    for (size_t i = 0; i < COUNT_OF(paused); i++) {
        probe_do(paused[i], lull_resume);
        WAIT_UNTIL(paused[i]->received == KIB(32));
    }
}

TEST(the_smallest_ring_serves_a_crowd_that_gathered_behind_a_slow_callback)
{
    enum { CLIENTS = 2000 };
    process_limit_fds(2 * CLIENTS + 200);
    fixture *f = fixture_new();
    f->config.workers = 1;
    for (f->config.ring_entries = 1; lull_runtime_new(&f->runtime, &f->config) == -EINVAL;)
        assert_in_range(++f->config.ring_entries, 1, 64);
    fixture_serve(f, &echo_handler, NULL);

    int *fds = guard_alloc(CLIENTS * sizeof *fds);
    for (size_t i = 0; i < CLIENTS / 2; i++)
        fds[i] = client_connect(f->address);
    WAIT_UNTIL(fixture_stats(f).connections_opened == CLIENTS / 2);
    blockade *block = blockade_hold(f, 0);
    for (size_t i = CLIENTS / 2; i < CLIENTS; i++)
        fds[i] = client_connect(f->address);
    for (size_t i = 0; i < CLIENTS; i++) {
        assert_int_equal(client_send_pattern(fds[i], i, MESSAGE), 0);
        client_half_close(fds[i]);
    }
    block->released = true;
    for (size_t i = 0; i < CLIENTS; i++)
        assert_whole_stream(client_read_to_end(fds[i], i), MESSAGE);
    WAIT_UNTIL(fixture_stats(f).connections_closed == CLIENTS);
    assert_int_equal(fixture_stop(f)->bytes_delivered, CLIENTS * MESSAGE);
}

/* An inherited descriptor may lie above the limit, which leaves more free below it. */
enum { SPARE_FDS = 32, MOST_HOARDED = 1024 };

/* Descriptors that are open only so that nobody else can have them. */
typedef struct {
    int fds[MOST_HOARDED];
    size_t count;
} hoard;

static void give_back(hoard *taken, size_t count)
{
    for (; count && taken->count; count--)
        close(taken->fds[--taken->count]);
}

static void give_all_back(void *taken)
{
    give_back(taken, MOST_HOARDED);
}

static hoard *take_every_descriptor(void)
{
    hoard *taken = guard_alloc(sizeof *taken);
    guard_defer(give_all_back, taken);
    for (int fd; (fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0;) {
        assert_true(taken->count < MOST_HOARDED);
        taken->fds[taken->count++] = fd;
    }
    return taken;
}

/* The kernel sets a descriptor aside while it tries to accept, so one may be briefly missing. */
static int connect_with_the_last_descriptor(fixture *f, hoard *taken)
{
    int fd = -1;
    give_back(taken, 1);
    WAIT_UNTIL((fd = client_try_connect(f->address, 0)) != -EMFILE);
    return guard_fd(fd);
}

TEST(at_the_descriptor_limit_old_clients_are_served_and_accepts_resume)
{
    fixture *f = fixture_new();
    fixture_listen(f, &echo_handler, NULL);
    assert_int_equal(lull_handle_signals(f->runtime), 0);
    process_limit_fds(process_fd_count() + SPARE_FDS);
    fixture_start(f);
    int old = client_connect(f->address);
    assert_true(echo_answers(old));

    hoard *taken = take_every_descriptor();
    int waiting = connect_with_the_last_descriptor(f, taken);
    assert_int_equal(client_send_text(waiting, "hello"), 0);
    WAIT_UNTIL(fixture_log_count(f, "accept"));
    expect_no_spinning(f);
    assert_true(echo_answers(old));
    assert_true(client_is_silent(waiting));
    assert_int_equal(fixture_log_count(f, "accept"), 1);

    give_back(taken, 1);
    assert_true(client_receives(waiting, "hello"));

    connect_with_the_last_descriptor(f, taken);
    assert_int_equal(raise(SIGTERM), 0);
    assert_true(fixture_wait(f)->clean);
    assert_true(client_receives_eof(old));
}

TEST(a_runtime_that_runs_out_of_descriptors_at_any_point_leaves_nothing_behind)
{
    fixture *f = fixture_new();
    unsigned fds = process_fd_count();
    process_limit_fds(fds + SPARE_FDS);
    hoard *taken = take_every_descriptor();
    unsigned failures = 0;
    for (int result; (result = lull_runtime_new(&f->runtime, &f->config)) != 0; failures++) {
        assert_int_equal(result, -EMFILE);
        assert_null(f->runtime);
        assert_holds(lull_error(), strerror(EMFILE));
        assert_true(taken->count > 0);
        give_back(taken, 1);
        assert_int_equal(process_fd_count(), fds + taken->count);
    }
    assert_true(failures >= f->config.workers);
}

static probe *dial(fixture *f, const char *address, uint64_t timeout_ns)
{
    probe *p = probe_new(f);
    const lull_handler handler = probe_handler((lull_handler){.connect_timeout_ns = timeout_ns});
    assert_int_equal(lull_connect_id(fixture_worker(f, 0), address, &handler, p, NULL), 0);
    return p;
}

TEST(dials_wait_their_turn_for_a_descriptor)
{
    fixture *f = fixture_new();
    const char *addresses[] = {peer_listen()->address, peer_listen_at(scratch_path("s"))->address};
    fixture_start(f);
    process_limit_fds(process_fd_count() + SPARE_FDS);
    hoard *taken = take_every_descriptor();
    const probe *dials[COUNT_OF(addresses)];
    for (size_t i = 0; i < COUNT_OF(dials); i++) {
        dials[i] = dial(f, addresses[i], 0);
        fixture_take_turns(f, 0);
    }
    const probe *impatient = dial(f, addresses[0], LULL_MS(20));
    WAIT_UNTIL(impatient->closes);
    expect_no_spinning(f);
    for (size_t i = 0; i < COUNT_OF(dials); i++) {
        assert_int_equal(dials[i]->opens + dials[i]->closes, 0);
        close(taken->fds[i]); /* the lowest, since the highest are reserved */
        taken->fds[i] = -1;
        WAIT_UNTIL(dials[i]->opens);
    }
}

static int refuse_the_second_socket(int family, int type)
{
    static unsigned calls;
    return ++calls == 2 ? -EMFILE : linux_kernel.socket(family, type);
}

TEST(a_names_second_address_waits_for_a_descriptor_while_the_first_is_silent)
{
    peer_listen_ipv6(); /* skips the test on a host without it */
    const char *port = strrchr(peer_listen()->address, ':');
    peer_stall(peer_listen_at(scratch_text("[::1]%s", port)));
    fixture *f = fixture_new();
    fixture_own_kernel(f)->socket = refuse_the_second_socket;
    fixture_start(f);
    const probe *p = dial(f, scratch_text("localhost%s", port), 0);
    WAIT_UNTIL(p->opens);
}

TEST(a_dial_with_no_descriptor_left_reports_it_at_its_timeout)
{
    fixture *f = fixture_new();
    const peer *far = peer_listen();
    fixture_start(f);
    process_limit_fds(process_fd_count() + SPARE_FDS);
    take_every_descriptor();
    probe_expect_failure(dial(f, far->address, LULL_MS(500)), -EMFILE, strerror(EMFILE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(half_messages_pin_no_buffers),
        GUARDED(paused_connections_pin_no_buffers),
        GUARDED(the_smallest_ring_serves_a_crowd_that_gathered_behind_a_slow_callback),
        GUARDED(at_the_descriptor_limit_old_clients_are_served_and_accepts_resume),
        GUARDED(a_runtime_that_runs_out_of_descriptors_at_any_point_leaves_nothing_behind),
        GUARDED(dials_wait_their_turn_for_a_descriptor),
        GUARDED(a_names_second_address_waits_for_a_descriptor_while_the_first_is_silent),
        GUARDED(a_dial_with_no_descriptor_left_reports_it_at_its_timeout),
    };
    return RUN_SUITE(tests);
}
