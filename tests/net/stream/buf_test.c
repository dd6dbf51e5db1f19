/* Counted buffers, alone and shared between connections. */
#include "tests/support/suite.h"

/* The pattern in the program's own memory, which is overwritten as soon as it is released. */
typedef struct {
    lull_buf *buf;
    atomic_uint releases;
    char bytes[PROBE_STUCK_BYTES];
} loan;

static loan *lent;

static void take_back(void *arg)
{
    loan *returned = arg;
    memset(returned->bytes, 0, sizeof returned->bytes);
    returned->releases++;
}

static void lend(void)
{
    lent = guard_alloc(sizeof *lent);
    pattern_fill(lent->bytes, 0, sizeof lent->bytes);
    assert_int_equal(lull_buf_wrap(&lent->buf, lent->bytes, sizeof lent->bytes, take_back, lent),
                     0);
}

static void send_loan(lull_conn *conn)
{
    CHECK_EQUAL(lull_send_buf(conn, lent->buf), 0);
}

TEST(a_new_buffer_holds_a_copy)
{
    char text[] = "hello";
    lull_buf *buf = NULL;
    assert_int_equal(lull_buf_new(&buf, text, 5), 0);
    text[0] = 'j';
    assert_int_equal(lull_buf_len(buf), 5);
    assert_memory_equal(lull_buf_data(buf), "hello", 5);
    lull_buf_unref(buf);
    lull_buf_unref(NULL);
}

TEST(a_size_that_would_wrap_is_refused)
{
    lull_buf *buf = NULL;
    assert_int_equal(lull_buf_new(&buf, NULL, SIZE_MAX - 1), -ENOMEM);
}

TEST(a_wrapped_buffer_needs_no_release_function)
{
    static char text[] = "hello";
    lull_buf *buf = NULL;
    assert_int_equal(lull_buf_wrap(&buf, text, 5, NULL, NULL), 0);
    assert_ptr_equal(lull_buf_data(buf), text);
    lull_buf_unref(buf);
}

static void churn_then_drop(void *buf)
{
    for (int i = 0; i < 100000; i++)
        lull_buf_unref(lull_buf_ref(buf));
    CHECK_EQUAL(lent->releases, 0);
    lull_buf_unref(buf);
}

TEST(the_last_reference_releases_once_on_any_thread)
{
    lend();
    test_thread *first = thread_start(churn_then_drop, lull_buf_ref(lent->buf));
    test_thread *second = thread_start(churn_then_drop, lent->buf);
    thread_join(first);
    thread_join(second);
    assert_int_equal(lent->releases, 1);
}

TEST(one_buffer_serves_connections_on_several_workers)
{
    fixture *f = fixture_new();
    lend();
    probe *probes[4];
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        probes[i] = probe_accept(f, (lull_handler){0});
        probe_do(probes[i], send_loan);
    }
    lull_buf_unref(lent->buf);
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        assert_int_equal(lent->releases, 0);
        assert_true(client_receives_pattern(probes[i]->fd, 0, PROBE_STUCK_BYTES));
    }
    WAIT_UNTIL(lent->releases == 1);
    assert_int_equal(fixture_stop(f)->bytes_delivered, COUNT_OF(probes) * PROBE_STUCK_BYTES);
}

static void close_then_send_loan(lull_conn *conn)
{
    lull_close(conn);
    CHECK_EQUAL(lull_send_buf(conn, lent->buf), -EPIPE);
}

TEST(a_refused_send_keeps_no_reference)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    lend();
    probe_do(p, close_then_send_loan);
    lull_buf_unref(lent->buf);
    assert_int_equal(lent->releases, 1);
}

static probe *start_sending_loan(void)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    lend();
    probe_do(p, send_loan);
    lull_buf_unref(lent->buf);
    assert_true(client_receives_pattern(p->fd, 0, KIB(300)));
    return p;
}

static void expect_cut_but_intact(probe *p, int error)
{
    client_stream rest = client_read_to_end(p->fd, KIB(300));
    assert_true(rest.intact);
    assert_int_equal(rest.error, -ECONNRESET);
    assert_int_equal(probe_outcome(p)->error, error);
    assert_true(p->outcome.delivered <= KIB(300) + rest.bytes);
    fixture_wait(p->f);
    assert_int_equal(lent->releases, 1);
}

TEST(an_abort_in_mid_send_never_shows_the_released_memory)
{
    probe *p = start_sending_loan();
    probe_do(p, lull_abort);
    lull_shutdown(p->f->runtime);
    expect_cut_but_intact(p, -ECONNABORTED);
}

TEST(the_deadline_in_mid_send_never_shows_the_released_memory)
{
    probe *p = start_sending_loan();
    lull_shutdown_within(p->f->runtime, 0, LULL_MS(20));
    WAIT_UNTIL(lent->releases);
    expect_cut_but_intact(p, -ETIMEDOUT);
}

enum { READERS = 4, BURSTS = 30, LONGEST_BURST = 600, LONGEST_SMALL = 2100 };

static struct {
    probe *probe;
    size_t len;
    char due[LONGEST_BURST * LONGEST_SMALL * 2];
} readers[READERS];

static void send_small(size_t reader, lull_buf *buf, bool shared)
{
    lull_conn *conn = readers[reader].probe->conn;
    const size_t len = lull_buf_len(buf);
    CHECK_EQUAL(shared ? lull_send_buf(conn, buf) : lull_send(conn, lull_buf_data(buf), len), 0);
    memcpy(readers[reader].due + readers[reader].len, lull_buf_data(buf), len);
    readers[reader].len += len;
}

/* The first reader gets every message. Now and then the others miss one, get it twice, or get it
 * by a plain send. Many messages are equal, or differ only in their bytes. */
static void send_small_burst(void *random)
{
    const size_t longest = 1 + prng_below(random, LONGEST_SMALL >> prng_below(random, 6));
    for (size_t left = 1 + prng_below(random, LONGEST_BURST); left; left--) {
        lull_buf *buf = NULL;
        const size_t len = longest - prng_below(random, 2);
        CHECK_EQUAL(lull_buf_new(&buf, NULL, len), 0);
        pattern_fill(lull_buf_data(buf), prng_below(random, 3), len);
        for (size_t i = 0; i < READERS; i++) {
            const bool odd = prng_below(random, 100) == 0;
            if (!odd || i != 1)
                send_small(i, buf, !odd || i != 2);
            if (odd && i == 3)
                send_small(i, buf, true);
        }
        lull_buf_unref(buf);
    }
}

TEST(bursts_of_small_buffers_reach_each_reader_as_they_were_sent)
{
    fixture *f = fixture_new();
    prng random = prng_new(0);
    char *got = guard_alloc(sizeof readers->due);
    f->config.workers = 1;
    for (size_t i = 0; i < READERS; i++)
        readers[i].probe = probe_accept(f, (lull_handler){0});
    for (int burst = 0; burst < BURSTS; burst++) {
        fixture_call(f, 0, send_small_burst, &random);
        for (size_t i = 0; i < READERS; i++) {
            assert_int_equal(client_read(readers[i].probe->fd, got, readers[i].len), 0);
            assert_memory_equal(got, readers[i].due, readers[i].len);
            readers[i].len = 0;
        }
    }
    fixture_stop(f);
}

enum { NOTE = 100, NOTES_TO_HIGH_MARK = 10 };

/* Two other readers get it first, so that for this one it only lengthens a shared stretch. */
static int send_note(lull_conn *conn)
{
    lull_buf *buf = NULL;
    probe *p = probe_of(conn);
    CHECK_EQUAL(lull_buf_new(&buf, NULL, NOTE), 0);
    pattern_fill(lull_buf_data(buf), p->sent, NOTE);
    CHECK_EQUAL(lull_send_buf(readers[0].probe->conn, buf), 0);
    CHECK_EQUAL(lull_send_buf(readers[1].probe->conn, buf), 0);
    const int result = lull_send_buf(conn, buf);
    p->sent += result ? 0 : NOTE;
    lull_buf_unref(buf);
    return result;
}

static void send_notes_past_the_high_mark(lull_conn *conn)
{
    for (int i = 0; i <= NOTES_TO_HIGH_MARK; i++) {
        CHECK(lull_writable(conn));
        CHECK_EQUAL(send_note(conn), 0);
    }
    CHECK(!lull_writable(conn));
    CHECK_EQUAL(send_note(conn), 0);
    lull_close_write(conn);
    CHECK_EQUAL(send_note(conn), -EPIPE);
}

TEST(a_burst_of_small_buffers_meets_the_high_mark_and_the_end_of_output)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    for (size_t i = 0; i < 2; i++)
        readers[i].probe = probe_accept(f, (lull_handler){0});
    probe *p = probe_accept(f, (lull_handler){.send_high = (size_t)NOTE * NOTES_TO_HIGH_MARK});
    probe_do(p, send_notes_past_the_high_mark);
    assert_whole_stream(client_read_to_end(p->fd, 0), p->sent);
}

static lull_conn *sender;
static atomic_int send_in_release;

static void take_back_and_send(void *arg)
{
    send_in_release = lull_send(sender, "more", 4);
    take_back(arg);
}

static void send_loan_that_sends(lull_conn *conn)
{
    sender = conn;
    CHECK_EQUAL(
        lull_buf_wrap(&lent->buf, lent->bytes, sizeof lent->bytes, take_back_and_send, lent), 0);
    send_loan(conn);
    lull_buf_unref(lent->buf);
}

static void expect_released(lull_conn *conn, const lull_outcome *outcome)
{
    CHECK_EQUAL(lent->releases, 1);
    probe_on_close(conn, outcome);
}

static probe *with_a_release_that_sends(void)
{
    lent = guard_alloc(sizeof *lent);
    pattern_fill(lent->bytes, 0, sizeof lent->bytes);
    probe *p = probe_accept(fixture_new(), (lull_handler){.on_close = expect_released});
    probe_do(p, send_loan_that_sends);
    return p;
}

TEST(a_release_may_send)
{
    probe *p = with_a_release_that_sends();

    assert_true(client_receives_pattern(p->fd, 0, sizeof lent->bytes));
    assert_true(client_receives(p->fd, "more"));
    client_reset(p->fd);
    probe_outcome(p);
}

TEST(also_when_the_peer_has_reset_and_then_it_comes_before_on_close)
{
    probe *p = with_a_release_that_sends();

    client_reset(p->fd);
    assert_int_equal(probe_outcome(p)->accepted, sizeof lent->bytes);
    assert_int_equal(send_in_release, -EPIPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_new_buffer_holds_a_copy),
        GUARDED(a_size_that_would_wrap_is_refused),
        GUARDED(a_wrapped_buffer_needs_no_release_function),
        GUARDED(the_last_reference_releases_once_on_any_thread),
        GUARDED(one_buffer_serves_connections_on_several_workers),
        GUARDED(a_refused_send_keeps_no_reference),
        GUARDED(an_abort_in_mid_send_never_shows_the_released_memory),
        GUARDED(the_deadline_in_mid_send_never_shows_the_released_memory),
        GUARDED(bursts_of_small_buffers_reach_each_reader_as_they_were_sent),
        GUARDED(a_burst_of_small_buffers_meets_the_high_mark_and_the_end_of_output),
        GUARDED(a_release_may_send),
        GUARDED(also_when_the_peer_has_reset_and_then_it_comes_before_on_close),
    };
    return RUN_SUITE(tests);
}
