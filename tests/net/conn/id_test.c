/* Ids and holds: naming a connection, and keeping it open for a later answer. */
#include "net/remote/id.h"
#include "net/remote/slots.h"
#include "runtime/loop/group.h"
#include "tests/support/suite.h"

static probe *accept_plain(void)
{
    return probe_accept(fixture_new(), (lull_handler){.on_data = probe_on_data});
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
        fixture_take_turns(f, 0);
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
        assert_int_equal(probe_send_by_id(p, id, 10, 0), 0);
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
    assert_int_equal(probe_send_by_id(p, id, MIB(8), 0), 0);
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
    assert_int_equal(probe_send_by_id(p, id, 10, 0), 0);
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
    (void)arg;
    CHECK(!"a job that was refused has run");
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
    assert_int_equal(probe_send_by_id(p, id, 1, 0), -EPIPE);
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

static atomic_bool call_began, call_ended;

static void linger_in_a_call(void *arg)
{
    struct slot *slot = arg;
    pthread_mutex_lock(&slot->lock);
    call_began = true;
    sleep_ns(LULL_MS(100));
    call_ended = true;
    pthread_mutex_unlock(&slot->lock);
}

TEST(the_runtime_is_not_freed_under_a_call_by_id)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    struct slot *slot = slot_find(p->f->runtime, probe_id(p));
    fixture_stop(p->f);
    thread_start(linger_in_a_call, slot);
    WAIT_UNTIL(call_began);
    fixture_free_runtime(p->f);
    assert_true(call_ended);
}

struct late_send {
    lull_runtime *runtime;
    lull_id id;
};

static void send_too_late(void *arg)
{
    const struct late_send *send = arg;
    CHECK_EQUAL(lull_send_to(send->runtime, send->id, "late", 4), -EPIPE);
}

/* The sanitizers see what the call touches after it has had the lock. */
TEST(nor_under_a_call_that_waits_for_another_and_is_then_refused)
{
    probe *p = probe_accept(fixture_new(), (lull_handler){0});
    struct late_send *send = guard_alloc(sizeof *send);
    *send = (struct late_send){p->f->runtime, probe_id(p)};
    struct slot *slot = slot_find(send->runtime, send->id);
    fixture_stop(p->f);
    pthread_mutex_lock(&slot->lock);
    test_thread *sender = thread_start(send_too_late, send);
    const bool awaited = EVENTUALLY(send->runtime->visitors > 0);
    pthread_mutex_unlock(&slot->lock);
    assert_true(awaited);
    fixture_free_runtime(p->f);
    thread_join(sender);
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
        GUARDED(the_runtime_is_not_freed_under_a_call_by_id),
        GUARDED(nor_under_a_call_that_waits_for_another_and_is_then_refused),
    };
    return RUN_SUITE(tests);
}
