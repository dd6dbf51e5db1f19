/* Sending by id from other threads: order, limits, buffers and waiting for room. */
#include "tests/support/suite.h"

#include <stdlib.h>

static void send_on_worker(lull_conn *conn, void *offset, int status)
{
    if (CHECK(conn && status == 0))
        CHECK_EQUAL(pattern_send(conn, *(const uint64_t *)offset, 7), 0);
}

TEST(one_threads_sends_posts_and_release_keep_their_order)
{
    enum { STEPS = 20000 };
    uint64_t *offsets = guard_alloc(STEPS * sizeof *offsets);
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    lull_id id = probe_hold(p);
    probe_do(p, lull_close);
    prng random = prng_new(0);
    for (size_t i = 0; i < STEPS; i++) {
        if (prng_below(&random, 3)) {
            assert_int_equal(probe_send_by_id(p, id, 1 + prng_below(&random, 100), 0), 0);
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
    CHECK_EQUAL(probe_send_by_id(p, id, 10, 0), 0);
    CHECK_EQUAL(probe_send_next(conn, 10), 0);
    CHECK_EQUAL(probe_send_by_id(p, id, 10, LULL_SECONDS(1)), -EDEADLK);
    lull_close(conn);
}

TEST(on_its_own_worker_a_send_by_id_is_a_plain_send_and_may_not_wait)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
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

static void outlast_the_turn(void *arg)
{
    (void)arg;
    sleep_ns(LULL_MS(2));
}

TEST(a_release_does_not_travel_with_an_earlier_one_past_a_post)
{
    static uint64_t offset;
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    lull_id id = probe_hold(p);
    probe_hold(p);
    probe_do(p, lull_close);
    blockade *block = blockade_hold(p->f, lull_worker_index(p->worker));

    lull_release(p->f->runtime, id);
    for (int i = 0; i < 16; i++)
        CHECK_EQUAL(lull_post(p->worker, outlast_the_turn, NULL), 0);
    CHECK_EQUAL(lull_post_to(p->f->runtime, id, send_on_worker, &offset), 0);
    lull_release(p->f->runtime, id);
    block->released = true;
    assert_whole_stream(client_read_to_end(p->fd, 0), 7);
}

static void block_then_abort(lull_conn *conn, void *block, int status)
{
    (void)status;
    blockade_enter(block);
    lull_abort(conn);
}

static blockade *block_before_an_abort(const probe *p, lull_id id)
{
    blockade *block = blockade_new();
    assert_int_equal(lull_post_to(p->f->runtime, id, block_then_abort, block), 0);
    WAIT_UNTIL(block->entered);
    return block;
}

TEST(bytes_on_their_way_to_the_worker_count_as_queued_and_in_the_outcome)
{
    lull_handler handler = {.send_low = 100, .send_high = 200, .send_limit = 1000};
    probe *p = probe_accept(fixture_new(), handler);
    lull_id id = probe_id(p);
    blockade *block = block_before_an_abort(p, id);
    for (int i = 0; i < 11; i++)
        CHECK_EQUAL(probe_send_by_id(p, id, 100, 0), 0);
    size_t queued = 0;
    CHECK_EQUAL(lull_id_queued(p->f->runtime, id, &queued), 0);
    CHECK_EQUAL(queued, 1100);
    CHECK_EQUAL(probe_send_by_id(p, id, 100, 0), -ENOBUFS);
    block->released = true;
    assert_int_equal(probe_outcome(p)->accepted, 1100);
    assert_int_equal(fixture_stop(p->f)->bytes_abandoned, 1100);
}

static atomic_uint buffers_out;

static void free_buffer(void *bytes)
{
    free(bytes);
    buffers_out--;
}

/* As probe_send_by_id(), in a buffer to which this thread keeps no reference. */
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
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    lull_id id = probe_id(p);
    assert_int_equal(send_buffer_by_id(p, id, PROBE_STUCK_BYTES), 0);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(probe_send_by_id(p, id, 3, 0), 0);
        for (int in_a_row = 0; in_a_row < 50; in_a_row++)
            assert_int_equal(send_buffer_by_id(p, id, sizes[i]), 0);
    }
    probe_do(p, lull_close);
    assert_int_equal(buffers_out, 1 + 50 * 3);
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
    blockade *block = block_before_an_abort(p, id);
    for (int i = 0; i < 4; i++)
        CHECK_EQUAL(send_buffer_by_id(p, id, 1000), i < 3 ? 0 : -ENOBUFS);
    CHECK_EQUAL(buffers_out, 3);
    block->released = true;
    assert_int_equal(probe_outcome(p)->accepted, 3000);
    assert_int_equal(fixture_stop(p->f)->bytes_abandoned, 3000);
    assert_int_equal(buffers_out, 0);
}

TEST(a_wait_that_times_out_sends_nothing_and_does_no_harm)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    lull_id id = probe_id(p);
    assert_int_equal(probe_send_by_id(p, id, PROBE_STUCK_BYTES, LULL_MS(20)), 0);
    uint64_t began_ns = now_ns();
    assert_int_equal(probe_send_by_id(p, id, 10, LULL_MS(20)), -ETIMEDOUT);
    assert_true(now_ns() - began_ns >= LULL_MS(20));

    assert_true(client_receives_pattern(p->fd, 0, PROBE_STUCK_BYTES));
    assert_int_equal(probe_send_by_id(p, id, 10, UINT64_MAX), 0);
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
        result = probe_send_by_id(p, producer.id, KIB(16), UINT64_MAX);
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

static void block_then_close_write(lull_conn *conn, void *block, int status)
{
    (void)status;
    blockade_enter(block);
    lull_close_write(conn);
}

TEST(a_refusal_that_a_half_close_overtakes_still_ends_the_connection)
{
    lull_handler handler = {.send_low = 100, .send_high = 200, .send_limit = 1000};
    probe *p = probe_accept(fixture_new(), handler);
    lull_id id = probe_id(p);
    blockade *block = blockade_new();
    assert_int_equal(lull_post_to(p->f->runtime, id, block_then_close_write, block), 0);
    WAIT_UNTIL(block->entered);
    for (int i = 0; i < 12; i++)
        CHECK_EQUAL(probe_send_by_id(p, id, 100, 0), i < 11 ? 0 : -ENOBUFS);
    block->released = true;
    assert_int_equal(client_read_to_end(p->fd, 0).error, -ECONNRESET);
    assert_int_equal(probe_outcome(p)->error, -ENOBUFS);
    assert_int_equal(p->outcome.delivered, 1100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(one_threads_sends_posts_and_release_keep_their_order),
        GUARDED(on_its_own_worker_a_send_by_id_is_a_plain_send_and_may_not_wait),
        GUARDED(sends_that_race_a_close_are_refused_or_delivered_in_order),
        GUARDED(a_release_does_not_travel_with_an_earlier_one_past_a_post),
        GUARDED(bytes_on_their_way_to_the_worker_count_as_queued_and_in_the_outcome),
        GUARDED(buffers_sent_by_id_are_not_copied_and_keep_their_place),
        GUARDED(buffers_on_their_way_count_towards_the_limit_and_are_released_by_an_abort),
        GUARDED(a_wait_that_times_out_sends_nothing_and_does_no_harm),
        GUARDED(a_waiting_sender_keeps_the_readers_pace_and_wakes_when_the_connection_fails),
        GUARDED(a_refusal_that_a_half_close_overtakes_still_ends_the_connection),
    };
    return RUN_SUITE(tests);
}
