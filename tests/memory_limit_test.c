/* LULL_MEMORY_LIMIT: connections wait if that helps. If not, the one that holds most goes, and no
 * other. */
#include "tests/support/datagram.h"
#include "tests/support/suite.h"
#include "tests/support/swarm.h"

static fixture *limited_to(size_t limit)
{
    fixture *f = fixture_new();

    f->config.memory_limit = limit;
    return f;
}

static void expect_only_eviction(probe *p)
{
    assert_int_equal(probe_outcome(p)->error, -ENOMEM);
    assert_int_equal(p->outcome.accepted, p->sent);
    probe_settle(p);
    assert_int_equal(fixture_stats(p->f).connections_evicted, 1);
    assert_int_equal(fixture_log_count(p->f, "LULL_MEMORY_LIMIT"), 1);
}

TEST(the_one_that_holds_most_goes_though_another_worker_passed_the_limit)
{
    for (unsigned largest = 0; largest < 2; largest++) {
        fixture *f = limited_to(MIB(12));
        probe *p[] = {probe_accept(f, (lull_handler){0}), probe_accept(f, (lull_handler){0})};
        probe *idle = probe_accept(f, (lull_handler){0});

        assert_ptr_not_equal(p[0]->worker, p[1]->worker);
        assert_int_equal(probe_send(p[largest], MIB(10)), 0);
        probe_settle(p[largest]);
        assert_int_equal(fixture_stats(f).connections_evicted, 0);
        assert_int_equal(probe_send(p[!largest], MIB(4)), 0);
        expect_only_eviction(p[largest]);

        const client_stream stream = client_read_to_end(p[largest]->fd, 0);
        assert_true(stream.intact && stream.bytes >= p[largest]->outcome.delivered);
        assert_int_equal(stream.error, -ECONNRESET);
        probe_close_and_expect_all(p[!largest]);
        probe_close_and_expect_all(idle);
        assert_true(fixture_stop(f)->clean);
    }
}

TEST(a_large_send_counts_whole_until_its_last_byte_has_left)
{
    fixture *f = limited_to(MIB(12));
    probe *nearly_done = probe_accept(f, (lull_handler){0});
    probe *other = probe_accept(f, (lull_handler){0});

    assert_int_equal(probe_send(nearly_done, MIB(10)), 0);
    assert_true(client_receives_pattern(nearly_done->fd, 0, MIB(8)));
    assert_int_equal(probe_send(other, MIB(4)), 0);
    WAIT_UNTIL(fixture_stats(f).connections_evicted);
    probe_close_and_expect_all(other);
    expect_only_eviction(nearly_done);
}

TEST(input_that_is_left_over_counts)
{
    fixture *f = limited_to(MIB(8));
    probe *hoarder = probe_accept(f, (lull_handler){.on_data = probe_take_nothing});
    probe *other = probe_accept(f, (lull_handler){0});

    assert_int_equal(probe_send(other, PROBE_STUCK_BYTES), 0);
    client_send_pattern(hoarder->fd, 0, MIB(16));
    expect_only_eviction(hoarder);
    probe_close_and_expect_all(other);
}

TEST(output_from_another_thread_counts)
{
    fixture *f = limited_to(MIB(4));
    probe *p = probe_accept(f, (lull_handler){0});
    const lull_id id = probe_id(p);
    const char *piece = guard_alloc(KIB(64));

    while (p->sent < MIB(16) && lull_send_to(f->runtime, id, piece, KIB(64)) == 0)
        p->sent += KIB(64);
    expect_only_eviction(p);
}

TEST(among_equals_no_more_go_than_must)
{
    enum { COUNT = 16, FITTING = 9 };
    fixture *f = limited_to(MIB(2 * FITTING + 1));
    probe *p[COUNT];

    for (size_t i = 0; i < COUNT; i++) {
        p[i] = probe_accept(f, (lull_handler){0});
        assert_int_equal(probe_send(p[i], MIB(2)), 0);
        WAIT_UNTIL(fixture_stats(f).memory_held <= f->config.memory_limit);
    }
    probe_settle(p[0]);
    assert_int_equal(fixture_stats(f).connections_evicted, COUNT - FITTING);
    for (size_t i = 0; i < COUNT; i++)
        client_reset(p[i]->fd);
}

TEST(what_has_passed_through_no_longer_counts)
{
    probe *p = probe_accept(limited_to(MIB(4)), (lull_handler){0});

    for (size_t at = 0; at < MIB(16); at += MIB(1)) {
        assert_int_equal(probe_send(p, MIB(1)), 0);
        assert_true(client_receives_pattern(p->fd, at, MIB(1)));
    }
    WAIT_UNTIL(fixture_stats(p->f).memory_held == 0);
    assert_int_equal(p->closes, 0);
}

static lull_buf *shared;

static void send_shared(lull_conn *conn)
{
    CHECK_EQUAL(lull_send_buf(conn, shared), 0);
    probe_of(conn)->sent += lull_buf_len(shared);
}

TEST(a_shared_buffer_does_not_count_once_for_each_connection)
{
    fixture *f = limited_to(MIB(6));
    probe *p[6];

    assert_int_equal(lull_buf_new(&shared, NULL, PROBE_STUCK_BYTES), 0);
    pattern_fill(lull_buf_data(shared), 0, PROBE_STUCK_BYTES);
    for (size_t i = 0; i < COUNT_OF(p); i++) {
        p[i] = probe_accept(f, (lull_handler){0});
        probe_do(p[i], send_shared);
    }
    lull_buf_unref(shared);
    for (size_t i = 0; i < COUNT_OF(p); i++)
        probe_close_and_expect_all(p[i]);
}

TEST(it_counts_whole_for_as_long_as_any_queue_has_it)
{
    fixture *f = limited_to(MIB(64));
    probe *p[4];

    assert_int_equal(lull_buf_new(&shared, swarm_pattern(MIB(4)), MIB(4)), 0);
    for (size_t i = 0; i < COUNT_OF(p); i++) {
        p[i] = probe_accept(f, (lull_handler){0});
        probe_do(p[i], send_shared);
    }
    lull_buf_unref(shared);
    for (size_t i = 0; i < COUNT_OF(p); i++) {
        assert_in_range(fixture_stats(f).memory_held, MIB(4), MIB(4) + KIB(64));
        probe_close_and_expect_all(p[i]);
    }
    assert_int_equal(fixture_stats(f).memory_held, 0);
}

TEST(a_buffer_that_two_runtimes_send_counts_in_each)
{
    fixture *f[] = {limited_to(MIB(64)), limited_to(MIB(64))};
    probe *p[4];

    assert_int_equal(lull_buf_new(&shared, swarm_pattern(MIB(4)), MIB(4)), 0);
    for (size_t i = 0; i < COUNT_OF(p); i++) {
        p[i] = probe_accept(f[i % 2], (lull_handler){0});
        probe_do(p[i], send_shared);
    }
    lull_buf_unref(shared);
    for (size_t i = 0; i < COUNT_OF(p); i++) {
        assert_true(fixture_stats(f[i % 2]).memory_held >= MIB(4));
        probe_close_and_expect_all(p[i]);
    }
    assert_int_equal(fixture_stats(f[0]).memory_held + fixture_stats(f[1]).memory_held, 0);
}

TEST(sends_to_a_blocked_worker_are_refused_at_the_limit)
{
    fixture *f = limited_to(MIB(4));
    f->config.workers = 1;
    probe *p = probe_accept(f, (lull_handler){0});
    const lull_id id = probe_id(p);
    blockade *block = blockade_hold(f, 0);
    int error = 0;

    while (!error)
        error = probe_send_by_id(p, id, KIB(64), 0);
    assert_int_equal(error, -ENOMEM);
    assert_in_range(p->sent, MIB(4), MIB(5));
    block->released = true;
    probe_expect_failure(p, -ENOMEM, "LULL_MEMORY_LIMIT");
}

TEST(a_sender_that_may_wait_is_not_refused)
{
    fixture *f = limited_to(MIB(2));
    f->config.workers = 1;
    probe *p = probe_accept(f, (lull_handler){.send_high = MIB(16)});
    const lull_id id = probe_id(p);
    int error = 0;

    blockade_hold(f, 0);
    while (!error)
        error = probe_send_by_id(p, id, KIB(64), LULL_MS(20));
    assert_int_equal(error, -ETIMEDOUT);
    assert_in_range(p->sent, MIB(1), MIB(2) + KIB(64));
    client_reset(p->fd);
}

static void copy_to_all(void *arg)
{
    probe *const *all = arg;
    fixture *f = all[0]->f;

    for (size_t i = 0; all[i]; i++)
        probe_send_next(all[i]->conn, MIB(1));
    CHECK(fixture_stats(f).memory_held <= MIB(5));
}

TEST(the_limit_holds_within_one_callback)
{
    fixture *f = limited_to(MIB(4));
    probe **all = guard_alloc(17 * sizeof(probe *));

    f->config.workers = 1;
    for (size_t i = 0; i < 16; i++)
        all[i] = probe_accept(f, (lull_handler){0});
    fixture_call(f, 0, copy_to_all, all);
    probe_expect_failure(all[15], -ENOMEM, "LULL_MEMORY_LIMIT");
    for (size_t i = 0; i < 16; i++)
        client_reset(all[i]->fd);
}

static void acknowledge(lull_conn *conn, const void *message, size_t len)
{
    CHECK(pattern_matches(message, 0, len));
    pattern_send(conn, 0, 1);
}

TEST(messages_that_do_not_fit_together_are_read_in_turn)
{
    enum { CLIENTS = 48, LEN = 500 << 10 };
    const lull_handler handler = {.on_message = acknowledge, .framing = LULL_FIXED(LEN)};

    for (unsigned workers = 1; workers <= 4; workers += 3) {
        fixture *f = limited_to(MIB(12));
        f->config.workers = workers;
        f->config.recv_buffers = 4;
        const swarm_plan plan = {CLIENTS, swarm_pattern(LEN), LEN, 1};
        assert_int_equal(swarm_run(fixture_serve(f, &handler, NULL), plan).whole, CLIENTS);
    }
}

TEST(a_light_client_is_served_beside_those_that_wait)
{
    fixture *f = limited_to(MIB(2));
    f->config.recv_buffers = 4;
    const char *hoarding = fixture_listen(f, &(lull_handler){.on_data = probe_take_nothing}, NULL);
    const int light = client_connect(fixture_serve(f, &echo_handler, NULL));

    swarm_run(hoarding, (swarm_plan){200, swarm_pattern(KIB(30)), KIB(30), 0});
    do
        assert_true(echo_answers(light));
    while (fixture_stats(f).bytes_received < 200 * KIB(30));
    assert_true(fixture_stats(f).connections_evicted > 0);
    assert_true(echo_answers(client_connect(f->address)));
}

/* Its socket would take megabytes, in which a reader that is far behind could hide. */
TEST(the_kernel_holds_little_unsent_beside_a_small_send_limit)
{
    probe *p = probe_listen(fixture_new(),
                            (lull_handler){.send_limit = KIB(256), .socket_send_buffer = MIB(4)});

    probe_connect(p);
    while (probe_send(p, KIB(16)) == 0)
        ;
    assert_in_range(p->sent, KIB(256), KIB(512));
    client_reset(p->fd);
}

static void note_and_pause(lull_udp *udp, const lull_datagram *datagram)
{
    lull_udp_pause(udp);
    udp_probe_note(udp, datagram);
}

TEST(no_connection_goes_for_what_a_udp_socket_holds)
{
    fixture *f = limited_to(MIB(4));
    atomic_bool *jammed = datagram_jam(f);
    udp_probe *u = udp_probe_bind(
        f, "127.0.0.1:0", (lull_udp_handler){.on_datagram = note_and_pause, .send_limit = MIB(8)});
    const int fd = datagram_connect(u->address);
    const lull_peer to = datagram_peer(fd);

    while (lull_udp_send(u->udp, &to, datagram_bytes(0), KIB(32)) == 0)
        ;
    assert_true(lull_udp_queued(u->udp) >= KIB(256));
    datagram_send(fd, 0, 1);
    datagram_send(fd, 1, 2);
    probe *p = probe_accept(f, (lull_handler){0});
    WAIT_UNTIL(u->datagrams == 1);
    const uint64_t held_for_udp = fixture_stats(f).memory_held;
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    probe_settle(p);
    *jammed = false;
    assert_int_equal(fixture_stats(f).connections_evicted, 0);
    assert_int_equal(held_for_udp, 0);
    probe_close_and_expect_all(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_one_that_holds_most_goes_though_another_worker_passed_the_limit),
        GUARDED(a_large_send_counts_whole_until_its_last_byte_has_left),
        GUARDED(input_that_is_left_over_counts),
        GUARDED(output_from_another_thread_counts),
        GUARDED(among_equals_no_more_go_than_must),
        GUARDED(what_has_passed_through_no_longer_counts),
        GUARDED(a_shared_buffer_does_not_count_once_for_each_connection),
        GUARDED(it_counts_whole_for_as_long_as_any_queue_has_it),
        GUARDED(a_buffer_that_two_runtimes_send_counts_in_each),
        GUARDED(sends_to_a_blocked_worker_are_refused_at_the_limit),
        GUARDED(a_sender_that_may_wait_is_not_refused),
        GUARDED(the_limit_holds_within_one_callback),
        GUARDED(messages_that_do_not_fit_together_are_read_in_turn),
        GUARDED(a_light_client_is_served_beside_those_that_wait),
        GUARDED(the_kernel_holds_little_unsent_beside_a_small_send_limit),
        GUARDED(no_connection_goes_for_what_a_udp_socket_holds),
    };
    return RUN_SUITE(tests);
}
