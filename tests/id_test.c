/* Ids and holds: answering later, and from other threads. */
#include "net/slots.h"
#include "tests/support/suite.h"

#include <stdlib.h>

static probe *accept_plain(void)
{
    return probe_accept(fixture_new(), (lull_handler){.on_data = probe_on_data});
}

/* Sends the next part of the pattern from this thread; waits for room if timeout_ns is not 0. */
static int send_by_id(probe *p, lull_id id, size_t len, uint64_t timeout_ns)
{
    char *bytes = malloc(len);
    if (!bytes)
        return -ENOMEM;
    pattern_fill(bytes, p->sent, len);
    int result = timeout_ns ? lull_send_wait(p->f->runtime, id, bytes, len, timeout_ns)
                            : lull_send_to(p->f->runtime, id, bytes, len);
    free(bytes);
    if (result == 0)
        p->sent += len;
    return result;
}

static void expect_refused(lull_runtime *runtime, lull_id id)
{
    size_t queued;
    assert_int_equal(lull_send_to(runtime, id, "x", 1), -EPIPE);
    assert_int_equal(lull_send_wait(runtime, id, "x", 1, LULL_SECONDS(1)), -EPIPE);
    lull_buf *buf;
    assert_int_equal(lull_buf_new(&buf, "x", 1), 0);
    assert_int_equal(lull_send_buf_to(runtime, id, buf), -EPIPE);
    lull_buf_unref(buf);
    assert_int_equal(lull_hold_id(runtime, id), -EPIPE);
    assert_int_equal(lull_id_queued(runtime, id, &queued), -EPIPE);
    lull_release(runtime, id);
}

static void expect_no_connection(lull_conn *conn, void *calls, int status)
{
    CHECK(conn == NULL && status == 0);
    ++*(atomic_uint *)calls;
}

TEST(a_connection_has_one_id_of_its_own)
{
    probe *p = accept_plain();
    lull_id id = probe_id(p);
    assert_int_not_equal(id, 0);
    assert_int_equal(probe_id(p), id);
    assert_int_equal(probe_hold(p), id);
    lull_release(p->f->runtime, id);
    assert_int_not_equal(probe_id(probe_accept(p->f, (lull_handler){0})), id);
}

TEST(an_id_that_was_never_given_out_is_refused)
{
    static atomic_uint calls;
    probe *p = accept_plain();
    const lull_id invented[] = {0, UINT64_MAX, ~probe_id(p)};
    for (size_t i = 0; i < COUNT_OF(invented); i++) {
        expect_refused(p->f->runtime, invented[i]);
        assert_int_equal(lull_post_to(p->f->runtime, invented[i], expect_no_connection, &calls),
                         -EINVAL);
    }
    assert_int_equal(fixture_stop(p->f)->bytes_accepted, 0);
    assert_int_equal(calls, 0);
}

static void do_nothing(void *arg)
{
    (void)arg;
}

TEST(an_old_id_never_reaches_the_client_that_took_its_place)
{
    enum { ROUNDS = 20 };
    static atomic_uint calls;
    fixture *f = fixture_new();
    f->config.workers = 1;
    fixture_runtime(f);
    /* Each round's listener and client take two of these numbers, and leave the server its old one.
     */
    int spare[2 * (ROUNDS + 1)];
    for (size_t i = 0; i < COUNT_OF(spare); i++)
        spare[i] = dup(STDERR_FILENO);
    lull_id old = 0;
    int old_fd = -1;
    for (size_t round = 0; round <= ROUNDS; round++) {
        close(spare[2 * round]);
        close(spare[2 * round + 1]);
        probe *p = probe_listen(f, (lull_handler){0});
        /* The first accept finds nobody, but holds a number while it looks. Let it pass. */
        for (int turn = 0; turn < 3; turn++)
            fixture_call(f, 0, do_nothing, NULL);
        probe_connect(p);
        lull_id id = probe_hold(p);
        const int fd = probe_runtime_fd(p);
        client_half_close(p->fd);
        if (old) {
            assert_int_equal(fd, old_fd);
            assert_ptr_equal(slot_find(f->runtime, id), slot_find(f->runtime, old));
            expect_refused(f->runtime, old);
            assert_int_equal(lull_post_to(f->runtime, old, expect_no_connection, &calls), 0);
            WAIT_UNTIL(calls == round);
        }
        assert_int_equal(send_by_id(p, id, 10, 0), 0);
        lull_release(f->runtime, id);
        assert_whole_stream(client_read_to_end(p->fd, 0), 10);
        probe_expect_orderly_end(p, 10);
        old = id;
        old_fd = fd;
    }
    fixture_stop(f);
    expect_refused(f->runtime, old);
}

TEST(a_client_that_half_closes_gets_a_held_reply)
{
    probe *p = accept_plain();
    lull_id id = probe_hold(p);
    client_half_close(p->fd);
    probe_settle(p);
    assert_int_equal(send_by_id(p, id, MIB(8), 0), 0);
    lull_release(p->f->runtime, id);
    assert_whole_stream(client_read_to_end(p->fd, 0), MIB(8));
    probe_expect_orderly_end(p, MIB(8));
}

TEST(a_close_waits_for_every_hold_and_takes_sends_meanwhile)
{
    probe *p = accept_plain();
    lull_id id = probe_hold(p);
    assert_int_equal(lull_hold_id(p->f->runtime, id), 0);
    probe_do(p, lull_close);
    lull_release(p->f->runtime, id);
    probe_settle(p);
    assert_true(client_is_silent(p->fd));

    assert_int_equal(probe_send(p, 10), 0);
    assert_int_equal(send_by_id(p, id, 10, 0), 0);
    lull_release(p->f->runtime, id);
    assert_whole_stream(client_read_to_end(p->fd, 0), 20);
    probe_expect_orderly_end(p, 20);
}

TEST(the_close_timeout_spares_a_held_reply_until_the_program_closes)
{
    fixture *f = fixture_new();
    f->config.close_timeout_ns = LULL_MS(50);
    probe *p = probe_accept(f, (lull_handler){0});
    probe_hold(p);
    client_half_close(p->fd);
    sleep_ns(LULL_MS(150));
    assert_int_equal(p->closes, 0);
    probe_do(p, lull_close);
    assert_int_equal(probe_outcome(p)->error, -ETIMEDOUT);
    assert_int_equal(client_read_to_end(p->fd, 0).error, -ECONNRESET);
}

static void never_run(void *arg)
{
    CHECK(arg != NULL);
}

static void close_then_ask_for_holds(lull_conn *conn)
{
    lull_close(conn);
    lull_hold(conn);
    CHECK_EQUAL(lull_offload_conn(conn, never_run, expect_no_connection, NULL), -EPIPE);
}

TEST(a_closing_connection_takes_no_hold_and_no_send)
{
    probe *p = accept_plain();
    lull_id id = probe_id(p);
    assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
    probe_do(p, close_then_ask_for_holds);
    WAIT_UNTIL(!client_is_silent(p->fd));
    probe_settle(p);
    assert_int_equal(lull_hold_id(p->f->runtime, id), -EPIPE);
    assert_int_equal(send_by_id(p, id, 1, 0), -EPIPE);
    assert_whole_stream(client_read_to_end(p->fd, 0), PROBE_STUCK_BYTES);
    assert_true(fixture_stop(p->f)->clean);
}

TEST(holds_lapse_when_the_connection_fails)
{
    probe *p = accept_plain();
    lull_id id = probe_hold(p);
    client_reset(p->fd);
    assert_int_equal(probe_outcome(p)->error, -ECONNRESET);
    assert_true(fixture_stop(p->f)->clean);
    expect_refused(p->f->runtime, id);
}

static void send_on_worker(lull_conn *conn, void *offset, int status)
{
    if (CHECK(conn && status == 0))
        CHECK_EQUAL(pattern_send(conn, *(const uint64_t *)offset, 7), 0);
}

TEST(one_threads_sends_posts_and_release_keep_their_order)
{
    enum { STEPS = 20000 };
    uint64_t *offsets = guard_alloc(STEPS * sizeof *offsets);
    probe *p = accept_plain();
    lull_id id = probe_hold(p);
    probe_do(p, lull_close);
    prng random = prng_new(0);
    for (size_t i = 0; i < STEPS; i++) {
        if (prng_below(&random, 3)) {
            assert_int_equal(send_by_id(p, id, 1 + prng_below(&random, 100), 0), 0);
            continue;
        }
        offsets[i] = atomic_fetch_add(&p->sent, 7);
        assert_int_equal(lull_post_to(p->f->runtime, id, send_on_worker, &offsets[i]), 0);
    }
    lull_release(p->f->runtime, id);
    assert_whole_stream(client_read_to_end(p->fd, 0), p->sent);
}

static void send_both_ways(lull_conn *conn)
{
    probe *p = probe_of(conn);
    lull_id id = lull_conn_id(conn);
    CHECK_EQUAL(send_by_id(p, id, 10, 0), 0);
    CHECK_EQUAL(probe_send_next(conn, 10), 0);
    CHECK_EQUAL(send_by_id(p, id, 10, LULL_SECONDS(1)), -EDEADLK);
    lull_close(conn);
}

TEST(on_its_own_worker_a_send_by_id_is_a_plain_send_and_may_not_wait)
{
    probe *p = accept_plain();
    probe_do(p, send_both_ways);
    assert_whole_stream(client_read_to_end(p->fd, 0), 20);
}

typedef struct {
    uint32_t sender, number;
} record;

typedef struct {
    lull_runtime *runtime;
    lull_id id;
    record next;
} sender;

static void send_until_refused(void *arg)
{
    sender *s = arg;
    int result = 0;
    while (result == 0 && s->next.number < 100000) {
        result = lull_send_to(s->runtime, s->id, &s->next, sizeof s->next);
        s->next.number += result == 0;
    }
    CHECK(result == 0 || result == -EPIPE);
}

/* Reads records up to EOF, checking each sender's order. */
static void count_records(int fd, uint32_t *counts, size_t senders)
{
    record got;
    int result;
    while ((result = client_read(fd, &got, sizeof got)) == 0) {
        assert_in_range(got.sender, 0, senders - 1);
        assert_int_equal(got.number, counts[got.sender]++);
    }
    assert_int_equal(result, -ENODATA);
}

static void race_a_close(fixture *f)
{
    enum { SENDERS = 3 };
    probe *p = probe_accept(f, (lull_handler){0});
    lull_id id = probe_id(p);
    sender *senders = guard_alloc(SENDERS * sizeof *senders);
    test_thread *threads[SENDERS];
    for (uint32_t i = 0; i < SENDERS; i++) {
        senders[i] = (sender){f->runtime, id, {i, 0}};
        threads[i] = thread_start(send_until_refused, &senders[i]);
    }
    WAIT_UNTIL(!client_is_silent(p->fd));
    probe_do(p, lull_close);

    uint32_t counts[SENDERS] = {0};
    count_records(p->fd, counts, SENDERS);
    client_half_close(p->fd);
    uint64_t accepted = 0;
    for (size_t i = 0; i < SENDERS; i++) {
        thread_join(threads[i]);
        assert_int_equal(counts[i], senders[i].next.number);
        accepted += counts[i] * sizeof(record);
    }
    probe_expect_orderly_end(p, accepted);
}

TEST(sends_that_race_a_close_are_refused_or_delivered_in_order)
{
    fixture *f = fixture_new();
    for (int round = 0; round < 10; round++)
        race_a_close(f);
    assert_int_equal(fixture_stop(f)->bytes_abandoned, 0);
}

static atomic_bool worker_is_blocked;

static void block(void *arg)
{
    (void)arg;
    worker_is_blocked = true;
    CHECK(EVENTUALLY(!worker_is_blocked));
}

static void outlast_the_turn(void *arg)
{
    (void)arg;
    sleep_ns(LULL_MS(2));
}

TEST(a_release_does_not_travel_with_an_earlier_one_past_a_post)
{
    static uint64_t offset;
    probe *p = accept_plain();
    lull_id id = probe_hold(p);
    probe_hold(p);
    probe_do(p, lull_close);
    assert_int_equal(lull_post(p->worker, block, NULL), 0);
    WAIT_UNTIL(worker_is_blocked);

    lull_release(p->f->runtime, id);
    for (int i = 0; i < 16; i++)
        CHECK_EQUAL(lull_post(p->worker, outlast_the_turn, NULL), 0);
    CHECK_EQUAL(lull_post_to(p->f->runtime, id, send_on_worker, &offset), 0);
    lull_release(p->f->runtime, id);
    worker_is_blocked = false;
    assert_whole_stream(client_read_to_end(p->fd, 0), 7);
}

static void block_then_abort(lull_conn *conn, void *arg, int status)
{
    (void)status;
    block(arg);
    lull_abort(conn);
}

TEST(bytes_on_their_way_to_the_worker_count_as_queued_and_in_the_outcome)
{
    lull_handler handler = {.send_low = 100, .send_high = 200, .send_limit = 1000};
    probe *p = probe_accept(fixture_new(), handler);
    lull_id id = probe_id(p);
    assert_int_equal(lull_post_to(p->f->runtime, id, block_then_abort, NULL), 0);
    WAIT_UNTIL(worker_is_blocked);
    for (int i = 0; i < 11; i++)
        CHECK_EQUAL(send_by_id(p, id, 100, 0), 0);
    size_t queued = 0;
    CHECK_EQUAL(lull_id_queued(p->f->runtime, id, &queued), 0);
    CHECK_EQUAL(queued, 1100);
    CHECK_EQUAL(send_by_id(p, id, 100, 0), -ENOBUFS);
    worker_is_blocked = false;
    assert_int_equal(probe_outcome(p)->accepted, 1100);
    assert_int_equal(fixture_stop(p->f)->bytes_abandoned, 1100);
}

static atomic_uint buffers_out;

static void free_buffer(void *bytes)
{
    free(bytes);
    buffers_out--;
}

/* As send_by_id(), in a buffer to which this thread keeps no reference. */
static int send_buffer_by_id(probe *p, lull_id id, size_t len)
{
    char *bytes = malloc(len);
    lull_buf *buf;
    if (!bytes || lull_buf_wrap(&buf, bytes, len, free_buffer, bytes) < 0) {
        free(bytes);
        return -ENOMEM;
    }
    buffers_out++;
    pattern_fill(bytes, p->sent, len);
    int result = lull_send_buf_to(p->f->runtime, id, buf);
    lull_buf_unref(buf);
    if (result == 0)
        p->sent += len;
    return result;
}

TEST(buffers_sent_by_id_are_not_copied_and_keep_their_place)
{
    static const size_t sizes[] = {1, 128, 129, 700, 70000};
    probe *p = accept_plain();
    lull_id id = probe_id(p);
    assert_int_equal(send_buffer_by_id(p, id, PROBE_STUCK_BYTES), 0);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(send_by_id(p, id, 3, 0), 0);
        assert_int_equal(send_buffer_by_id(p, id, sizes[i]), 0);
        assert_int_equal(send_buffer_by_id(p, id, sizes[i]), 0);
    }
    probe_do(p, lull_close);
    assert_int_equal(buffers_out, 1 + 2 * 3);
    assert_whole_stream(client_read_to_end(p->fd, 0), p->sent);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, p->sent);
    assert_int_equal(buffers_out, 0);
}

TEST(buffers_on_their_way_count_towards_the_limit_and_are_released_by_an_abort)
{
    lull_handler handler = {.send_low = 100, .send_high = 200, .send_limit = 2000};
    probe *p = probe_accept(fixture_new(), handler);
    lull_id id = probe_id(p);
    assert_int_equal(lull_post_to(p->f->runtime, id, block_then_abort, NULL), 0);
    WAIT_UNTIL(worker_is_blocked);
    for (int i = 0; i < 4; i++)
        CHECK_EQUAL(send_buffer_by_id(p, id, 1000), i < 3 ? 0 : -ENOBUFS);
    CHECK_EQUAL(buffers_out, 3);
    worker_is_blocked = false;
    assert_int_equal(probe_outcome(p)->accepted, 3000);
    assert_int_equal(fixture_stop(p->f)->bytes_abandoned, 3000);
    assert_int_equal(buffers_out, 0);
}

TEST(a_wait_that_times_out_sends_nothing_and_does_no_harm)
{
    probe *p = accept_plain();
    lull_id id = probe_id(p);
    assert_int_equal(send_by_id(p, id, PROBE_STUCK_BYTES, LULL_MS(20)), 0);
    uint64_t began_ns = now_ns();
    assert_int_equal(send_by_id(p, id, 10, LULL_MS(20)), -ETIMEDOUT);
    assert_true(now_ns() - began_ns >= LULL_MS(20));

    assert_true(client_receives_pattern(p->fd, 0, PROBE_STUCK_BYTES));
    assert_int_equal(send_by_id(p, id, 10, UINT64_MAX), 0);
    client_half_close(p->fd);
    assert_whole_stream(client_read_to_end(p->fd, PROBE_STUCK_BYTES), 10);
}

static struct {
    lull_id id;
    _Atomic int result; /* of the send that ended the producer */
} producer;

static void produce(void *p)
{
    int result = 0;
    while (result == 0)
        result = send_by_id(p, producer.id, KIB(16), UINT64_MAX);
    producer.result = result;
}

TEST(a_waiting_sender_keeps_the_readers_pace_and_wakes_when_the_connection_fails)
{
    lull_handler handler = {.send_low = KIB(16), .send_high = KIB(64), .send_limit = KIB(128)};
    probe *p = probe_accept(fixture_new(), handler);
    producer.id = probe_id(p);
    thread_start(produce, p);
    CHECK(client_receives_pattern(p->fd, 0, MIB(16)));
    probe_settle(p);
    CHECK_EQUAL(producer.result, 0);
    client_reset(p->fd);
    WAIT_UNTIL(producer.result == -EPIPE);
    assert_int_equal(probe_outcome(p)->accepted, p->sent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_connection_has_one_id_of_its_own),
        GUARDED(an_id_that_was_never_given_out_is_refused),
        GUARDED(an_old_id_never_reaches_the_client_that_took_its_place),
        GUARDED(a_client_that_half_closes_gets_a_held_reply),
        GUARDED(a_close_waits_for_every_hold_and_takes_sends_meanwhile),
        GUARDED(the_close_timeout_spares_a_held_reply_until_the_program_closes),
        GUARDED(a_closing_connection_takes_no_hold_and_no_send),
        GUARDED(holds_lapse_when_the_connection_fails),
        GUARDED(one_threads_sends_posts_and_release_keep_their_order),
        GUARDED(on_its_own_worker_a_send_by_id_is_a_plain_send_and_may_not_wait),
        GUARDED(sends_that_race_a_close_are_refused_or_delivered_in_order),
        GUARDED(a_release_does_not_travel_with_an_earlier_one_past_a_post),
        GUARDED(bytes_on_their_way_to_the_worker_count_as_queued_and_in_the_outcome),
        GUARDED(buffers_sent_by_id_are_not_copied_and_keep_their_place),
        GUARDED(buffers_on_their_way_count_towards_the_limit_and_are_released_by_an_abort),
        GUARDED(a_wait_that_times_out_sends_nothing_and_does_no_harm),
        GUARDED(a_waiting_sender_keeps_the_readers_pace_and_wakes_when_the_connection_fails),
    };
    return RUN_SUITE(tests);
}
