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
    };
    return RUN_SUITE(tests);
}
