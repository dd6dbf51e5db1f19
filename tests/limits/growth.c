/* Runs each workload at a usual size and at ten times that, from start to exit, and compares the
 * CPU time. Linear growth gives 10, and quadratic 100. */
#include "sched/base.h"
#include "tests/limits/limits.h"
#include "tests/support/datagram.h"
#include "tests/support/kv.h"
#include "tests/support/name_server.h"

#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

enum { FACTOR = 10, MOST_RATIO = 25, RUNS = 3, MOST_FDS = 17000, SHORT_SHARED = 200 };

static atomic_size_t count;

/* The least of a few, since a neighbour can only add to it. Each run is a guarded test of its own.
 */
static uint64_t cost_ns(void **state, void (*workload)(size_t n), size_t n)
{
    uint64_t least_ns = UINT64_MAX;
    for (int run = 0; run < RUNS; run++) {
        process_limit_fds(MOST_FDS);
        count = 0;
        const uint64_t began_ns = cpu_time_ns();
        workload(n);
        least_ns = min_u64(least_ns, cpu_time_ns() - began_ns);
        assert_int_equal(guard_teardown(state), 0);
        assert_int_equal(guard_setup(state), 0);
    }
    return least_ns;
}

static void compare(void **state, void (*workload)(size_t n), size_t usual)
{
    const uint64_t usual_ns = cost_ns(state, workload, usual);
    const uint64_t tenfold_ns = cost_ns(state, workload, FACTOR * usual);
    printf("%zu: %.1f ms; %zu: %.1f ms; ratio %.1f\n", usual, (double)usual_ns / 1e6,
           FACTOR * usual, (double)tenfold_ns / 1e6, (double)tenfold_ns / (double)usual_ns);
    assert_true(tenfold_ns <= MOST_RATIO * usual_ns);
}

#define WORKLOAD(name, usual)                                                                      \
    static void name##_of_size(size_t n);                                                          \
    TEST(name)                                                                                     \
    {                                                                                              \
        compare(state, name##_of_size, (usual));                                                   \
    }                                                                                              \
    static void name##_of_size(size_t n)

static const lull_report *stop_at_once(fixture *f)
{
    lull_shutdown_within(f->runtime, 0, 0);
    return fixture_wait(f);
}

/* Returns once the runtime has opened n more. They end in a reset, which frees their ports. */
static int *connect_many(fixture *f, size_t n)
{
    const uint64_t before = fixture_stats(f).connections_opened;
    const struct linger abrupt = {.l_onoff = 1};
    int *fds = guard_alloc(n * sizeof *fds);
    for (size_t i = 0; i < n; i++) {
        fds[i] = guard_fd(client_try_connect(f->address, 1));
        setsockopt(fds[i], SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
        if (i % 512 == 511 || i == n - 1)
            WAIT_UNTIL(fixture_stats(f).connections_opened > before + i);
    }
    return fds;
}

static void greet(lull_conn *conn)
{
    CHECK_EQUAL(pattern_send(conn, 0, 1), 0);
}

static void send_more_than_fits(lull_conn *conn)
{
    CHECK_EQUAL(pattern_send(conn, 0, KIB(30)), 0);
}

static const lull_handler greeter = {.on_open = greet, .idle_timeout_ns = LULL_SECONDS(60)};
static const lull_handler stuck = {.on_open = send_more_than_fits, .socket_send_buffer = 1};

WORKLOAD(idle_connections_at_exit, 800)
{
    fixture *f = quiet_fixture();
    fixture_serve(f, &greeter, NULL);
    connect_many(f, n);
    assert_int_equal(fixture_stop(f)->bytes_delivered, n);
}

WORKLOAD(lingering_connections_that_end_one_by_one, 800)
{
    fixture *f = quiet_fixture();
    f->config.linger_ns = LULL_SECONDS(WAIT_LIMIT_S);
    f->config.shutdown_timeout_ns = LULL_SECONDS(WAIT_LIMIT_S);
    fixture_serve(f, &greeter, NULL);
    const int *fds = connect_many(f, n);
    lull_shutdown(f->runtime);
    for (size_t i = 0; i < n; i++) {
        assert_whole_stream(client_read_to_end(fds[i], 0), 1);
        client_half_close(fds[i]);
        sleep_ns(LULL_US(20));
    }
    assert_true(fixture_wait(f)->clean);
}

WORKLOAD(stuck_connections_at_the_deadline, 800)
{
    fixture *f = quiet_fixture();
    fixture_serve(f, &stuck, NULL);
    connect_many(f, n);
    assert_int_equal(stop_at_once(f)->connections_cut, n);
}

/* The limit grows with the crowd and holds a part of it, so most arrivals cause an eviction. They
 * come in waves of a sixteenth of the limit: a burst past 19/16 of it would have its sends refused,
 * and would never be weighed against the others. */
WORKLOAD(evictions, 800)
{
    enum { WAVES = 32 };
    fixture *f = quiet_fixture();
    f->config.memory_limit = n * KIB(16);
    fixture_serve(f, &stuck, NULL);
    for (int wave = 0; wave < WAVES; wave++) {
        connect_many(f, n / WAVES);
        WAIT_UNTIL(fixture_stats(f).memory_held <= f->config.memory_limit);
    }
    assert_true(fixture_stats(f).connections_evicted >= n / 3);
    stop_at_once(f);
}

/* Not on port 0, where the kernel's own search for a free port grows with those in use. */
WORKLOAD(listeners, 800)
{
    fixture *f = quiet_fixture();
    for (size_t i = 0; i < n; i++) {
        f->address = scratch_text("unix:@lull-limits-%d-%zu", getpid(), i);
        assert_int_equal(lull_listen(fixture_runtime(f), f->address, &echo_handler, NULL, NULL), 0);
    }
    fixture_start(f);
    assert_true(echo_answers(client_connect(f->address)));
    assert_true(fixture_stop(f)->clean);
}

WORKLOAD(udp_sockets, 800)
{
    fixture *f = quiet_fixture();
    for (size_t i = 0; i < n; i++)
        udp_probe_bind(f, "127.0.0.1:0", (lull_udp_handler){0});
    fixture_start(f);
    assert_true(fixture_stop(f)->clean);
}

WORKLOAD(watches_at_exit, 1500)
{
    fixture *f = quiet_fixture();
    lull_watch **watches = guard_alloc(n * sizeof(lull_watch *));
    for (size_t i = 0; i < n; i++) {
        assert_int_equal(lull_watch_new(&watches[i], fixture_worker(f, 0), count_done, &count), 0);
        assert_int_equal(
            lull_watch_start(watches[i], guard_fd(eventfd(0, EFD_CLOEXEC)), LULL_READABLE), 0);
    }
    fixture_start(f);
    fixture_stop(f);
    assert_int_equal(count, n);
    for (size_t i = 0; i < n; i++)
        lull_watch_free(watches[i]);
}

/* A third fire during the exit, a third are due after the deadline, and a third are background. */
WORKLOAD(timers_at_exit, 90000)
{
    fixture *f = quiet_fixture();
    prng random = prng_new(0);
    for (size_t i = 0; i < n; i++) {
        const uint64_t delay_ns = prng_below(&random, LULL_MS(50)) + LULL_SECONDS(i % 3 * 3600);
        assert_int_equal(lull_post_after(fixture_worker(f, 0), delay_ns,
                                         i % 3 == 2 ? LULL_TIMER_BACKGROUND : 0, count_done,
                                         &count),
                         0);
    }
    fixture_start(f);
    assert_int_equal(fixture_stop(f)->timers_cancelled, n / 3 * 2);
    assert_int_equal(count, n);
}

static int count_finalizer(void *arg)
{
    count_task(arg);
    return 0;
}

static void count_last_phase(void *arg, lull_phase phase)
{
    if (phase == LULL_STOPPED)
        count_task(arg);
}

WORKLOAD(hooks_finalizers_and_subscribers, 50000)
{
    fixture *f = quiet_fixture();
    for (size_t i = 0; i < n; i++) {
        assert_int_equal(lull_add_hook(fixture_worker(f, 0), count_task, &count), 0);
        assert_int_equal(lull_add_finalizer(f->runtime, count_finalizer, &count), 0);
        assert_int_equal(lull_subscribe(f->runtime, count_last_phase, &count), 0);
    }
    fixture_start(f);
    fixture_stop(f);
    WAIT_UNTIL(count == 3 * n);
}

WORKLOAD(waiting_posts, 100000)
{
    fixture *f = quiet_fixture();
    for (size_t i = 0; i < n; i++)
        assert_int_equal(lull_post(fixture_worker(f, 0), count_task, &count), 0);
    fixture_start(f);
    fixture_stop(f);
    assert_int_equal(count, n);
}

WORKLOAD(jobs_cancelled_at_the_deadline, 100000)
{
    fixture *f = quiet_fixture();
    lull_worker *worker = fixture_worker(f, 0);
    blockade *block = blockade_new();
    assert_int_equal(lull_offload(worker, blockade_enter, NULL, block), 0);
    for (size_t i = 0; i < n; i++)
        assert_int_equal(lull_offload(worker, count_task, count_done, &count), 0);
    fixture_start(f);
    WAIT_UNTIL(block->entered);
    lull_shutdown_within(f->runtime, 0, 0);
    WAIT_UNTIL(count == n);
    block->released = true;
    assert_int_equal(fixture_wait(f)->jobs_cancelled, n);
}

static void count_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn, (void)outcome;
    count++;
}

WORKLOAD(dials_that_wait_for_their_names, 10000)
{
    static const lull_handler handler = {.on_close = count_close};
    if (!WITH_DNS)
        skip();
    const name_server *silent =
        name_server_start((const name_rule[]){{"*", "", NAME_SILENCE, NAME_SILENCE}, {0}});
    fixture *f = quiet_fixture();
    f->config.dns_servers = silent->address;
    for (size_t i = 0; i < n; i++) {
        const char *address = scratch_text("n%zu.test:1", i % 10);
        assert_int_equal(lull_connect(fixture_worker(f, 0), address, &handler, NULL, NULL), 0);
    }
    fixture_start(f);
    WAIT_UNTIL(silent->queries > 0);
    stop_at_once(f);
    assert_int_equal(count, n);
}

static void queue_short_buffers(lull_conn *conn)
{
    static const char bytes[SHORT_SHARED];
    lull_buf *buf;
    CHECK_EQUAL(lull_buf_new(&buf, bytes, sizeof bytes), 0);
    for (size_t i = 0; i < count; i++)
        CHECK_EQUAL(lull_send_buf(conn, buf), 0);
    lull_buf_unref(buf);
}

/* Echoed input joins the end of the chain while its front is being sent. */
WORKLOAD(a_long_chain_of_segments, 30000)
{
    static char chunk[KIB(32)];
    probe *p = probe_accept(quiet_fixture(),
                            (lull_handler){.on_data = echo_on_data, .manual_backpressure = true});
    count = n;
    probe_do(p, queue_short_buffers);
    for (size_t left = n * SHORT_SHARED; left > sizeof chunk; left -= sizeof chunk) {
        assert_int_equal(client_send(p->fd, chunk, KIB(1)), 0);
        assert_int_equal(client_read(p->fd, chunk, sizeof chunk), 0);
    }
    stop_at_once(p->f);
}

WORKLOAD(sends_on_their_way_from_another_thread, 50000)
{
    fixture *f = quiet_fixture();
    probe *pair[] = {probe_accept(f, (lull_handler){0}), probe_accept(f, (lull_handler){0})};
    const lull_id ids[] = {probe_id(pair[0]), probe_id(pair[1])};
    blockade *block = blockade_post(f, 0);
    for (size_t i = 0; i < 2 * n; i++)
        assert_int_equal(lull_send_to(f->runtime, ids[i % 2], "x", 1), 0);
    block->released = true;
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(client_read(pair[i]->fd, guard_alloc(n), n), 0);
    assert_int_equal(fixture_stop(f)->bytes_delivered, 2 * n);
}

static void count_message(lull_conn *conn, const void *message, size_t len)
{
    (void)conn, (void)message;
    count += len;
}

WORKLOAD(a_line_in_small_pieces, 6000000)
{
    static const char zeroes[4000];
    fixture *f = quiet_fixture();
    f->config.recv_buffer_size = KIB(4);
    const probe *p =
        probe_accept(f, (lull_handler){.on_message = count_message, .framing = LULL_LINES(0)});
    for (size_t sent = 0; sent < n; sent += sizeof zeroes)
        assert_int_equal(client_send(p->fd, zeroes, sizeof zeroes), 0);
    assert_int_equal(client_send_text(p->fd, "\n"), 0);
    WAIT_UNTIL(count == n);
}

WORKLOAD(queued_datagrams, 20000)
{
    fixture *f = quiet_fixture();
    const udp_probe *p =
        udp_probe_connect(f, client_address(datagram_socket()), (lull_udp_handler){0});
    for (size_t i = 0; i < n; i++)
        assert_int_equal(lull_udp_send(p->udp, NULL, "abc", 1 + i % 2 * 2), 0);
    fixture_start(f);
    assert_int_equal(fixture_stop(f)->bytes_delivered, 2 * n);
}

WORKLOAD(a_kv_command_with_many_keys, 100000)
{
    child *server = kv_spawn(NULL);
    const int fd = kv_connect(server);
    char *const command = guard_alloc(16 * n + 64);
    char *end = stpcpy(command, scratch_text("*%zu\r\n$3\r\nDEL\r\n", n + 1));
    for (size_t i = 0; i < n; i++)
        end += snprintf(end, 16, "$7\r\n%07zu\r\n", i % 10000000);
    kv_ask(fd, command, ":0\r\n");
    child_stop(server);
}

int main(void)
{
    const struct CMUnitTest growth[] = {
        GUARDED(idle_connections_at_exit),
        GUARDED(lingering_connections_that_end_one_by_one),
        GUARDED(stuck_connections_at_the_deadline),
        GUARDED(evictions),
        GUARDED(listeners),
        GUARDED(udp_sockets),
        GUARDED(watches_at_exit),
        GUARDED(timers_at_exit),
        GUARDED(hooks_finalizers_and_subscribers),
        GUARDED(waiting_posts),
        GUARDED(jobs_cancelled_at_the_deadline),
        GUARDED(dials_that_wait_for_their_names),
        GUARDED(a_long_chain_of_segments),
        GUARDED(sends_on_their_way_from_another_thread),
        GUARDED(a_line_in_small_pieces),
        GUARDED(queued_datagrams),
        GUARDED(a_kv_command_with_many_keys),
    };
    return RUN_SUITE(growth);
}
