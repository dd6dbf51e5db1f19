/* Input that shutdown discards ends in a reset, unless all that came before it was answered. The
 * rig's "act" line stands for a piece of an upload, to which there is no answer. */
#include "tests/support/exit_rig.h"

static void take_silently(lull_conn *conn)
{
    (void)conn;
}

static void greet(lull_conn *conn)
{
    CHECK_EQUAL(pattern_send(conn, 0, 10), 0);
    rig->opened++;
}

static void send_next_byte(lull_conn *conn)
{
    pattern_send(conn, rig->count++, 1);
}

static void uploads_new(unsigned workers)
{
    rig_new()->workers = workers;
    rig->act = take_silently;
}

static int begin_upload(void)
{
    rig_start();
    const int fd = client_connect(rig->address);
    rig_ask(fd, "act\n");
    return fd;
}

static void go_on_after_the_cut(int fd)
{
    rig_hold_drain();
    rig_deposit(fd, "act\n");
    rig_end_drain();
}

static void expect_reset(int fd)
{
    assert_true(rig_ends_in_reset(fd));
    const lull_report *report = rig_wait();
    assert_int_equal(rig->outcomes[0].error, -ECONNABORTED);
    assert_int_equal(rig->outcomes[0].delivered, rig->outcomes[0].accepted);
    assert_int_equal(report->clients_reset, 1);
}

static void expect_cut_upload_to_be_reset(void)
{
    const int fd = begin_upload();

    go_on_after_the_cut(fd);
    expect_reset(fd);
}

TEST(a_greeting_is_no_answer)
{
    for (unsigned workers = 1; workers <= 4; workers += 3) {
        uploads_new(workers);
        rig->handler.on_open = greet;
        expect_cut_upload_to_be_reset();
    }
}

static void say_goodbye(lull_conn *conn)
{
    send_next_byte(conn);
    rig->drained++;
}

TEST(nor_is_a_goodbye)
{
    uploads_new(1);
    rig->handler.on_drain = say_goodbye;
    expect_cut_upload_to_be_reset();
}

static void beat_on_timeout(lull_conn *conn, lull_timeout which)
{
    (void)which;
    send_next_byte(conn);
}

static void beat_on(lull_conn *conn, void *arg, int status)
{
    (void)arg;
    (void)status;
    if (conn)
        send_next_byte(conn);
}

static void beat(void *arg, int status)
{
    if (status == 0)
        lull_post_to(rig->runtime, rig->id, beat_on, arg);
}

TEST(nor_a_heartbeat)
{
    for (int by_timer = 0; by_timer < 2; by_timer++) {
        uploads_new(4);
        rig->handler.on_timeout = beat_on_timeout;
        rig->handler.read_timeout_ns = by_timer ? 0 : LULL_MS(2);
        const int fd = begin_upload();
        if (by_timer)
            assert_int_equal(
                lull_post_after(rig_worker(3), LULL_MS(2), LULL_TIMER_REPEAT, beat, NULL), 0);
        WAIT_UNTIL(rig->count >= 3);
        go_on_after_the_cut(fd);
        expect_reset(fd);
    }
}

static void push(void *arg)
{
    beat(arg, 0);
}

static _Atomic lull_id uploader;

static void push_to_uploader(lull_conn *conn)
{
    (void)conn;
    CHECK_EQUAL(lull_post_to(rig->runtime, uploader, beat_on, NULL), 0);
}

TEST(nor_what_another_client_has_caused)
{
    uploads_new(1);
    const int fd = begin_upload();
    uploader = rig->id;
    rig->act = push_to_uploader;
    const int other = rig_client();
    rig_ask(other, "act\n");
    client_reset(other);
    WAIT_UNTIL(rig->count && rig->closed);
    go_on_after_the_cut(fd);
    assert_true(rig_ends_in_reset(fd));
}

TEST(nor_the_answer_to_an_earlier_request)
{
    uploads_new(1);
    rig_start();
    const int fd = rig_client();
    rig_ask(fd, "act\n");
    go_on_after_the_cut(fd);
    expect_reset(fd);
}

TEST(input_that_comes_only_after_the_fin_still_brings_the_reset)
{
    uploads_new(1);
    rig->f->config.linger_ns = NEVER;
    rig->handler.on_open = greet;
    const int fd = begin_upload();
    lull_shutdown(rig->runtime);
    assert_whole_stream(client_read_to_end(fd, 0), 10);
    assert_int_equal(client_send_text(fd, "act\n"), 0);
    assert_int_equal(rig_wait()->clients_reset, 1);
    assert_int_equal(rig->outcomes[0].error, -ECONNABORTED);
}

TEST(an_upload_that_only_eof_would_end_is_reset_even_while_it_pauses)
{
    uploads_new(1);
    rig->handler.on_open = greet;
    rig->handler.on_eof = lull_close;
    const int fd = begin_upload();
    lull_shutdown(rig->runtime);
    expect_reset(fd);
}

static void expect_eof_after(int fd, size_t len)
{
    assert_whole_stream(client_read_to_end(fd, 0), len);
    client_half_close(fd);
    assert_int_equal(rig_wait()->clients_reset, 0);
}

TEST(a_client_that_expects_no_answer_and_has_said_all_gets_eof)
{
    uploads_new(1);
    rig->handler.on_open = greet;
    const int fd = begin_upload();
    lull_shutdown(rig->runtime);
    expect_eof_after(fd, 10);
}

static void answer_by_id(void *arg)
{
    char byte;

    (void)arg;
    pattern_fill(&byte, rig->count++, 1);
    CHECK_EQUAL(lull_send_to(rig->runtime, rig->id, &byte, 1), 0);
}

static void answer_from_a_job(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload(lull_conn_worker(conn), answer_by_id, NULL, NULL), 0);
}

static void answer_by_way_of_another_worker(lull_conn *conn)
{
    (void)conn;
    CHECK_EQUAL(lull_post(rig_worker(3), push, NULL), 0);
}

static void hold(lull_conn *conn)
{
    lull_hold(conn);
}

TEST(so_does_one_that_pipelines_and_was_answered_in_any_way)
{
    void (*const ways[])(lull_conn *) = {send_next_byte, answer_from_a_job,
                                         answer_by_way_of_another_worker, hold};

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        uploads_new(4);
        rig->act = ways[i];
        const int fd = begin_upload();
        if (ways[i] == hold) {
            answer_by_id(NULL);
            lull_release(rig->runtime, rig->id);
        }
        go_on_after_the_cut(fd);
        expect_eof_after(fd, 1);
    }
}

TEST(and_one_that_talks_while_it_reads_a_long_answer)
{
    uploads_new(1);
    rig_start();
    const int fd = rig_slow_client(KIB(300));
    rig_ask(fd, "act\n");
    go_on_after_the_cut(fd);
    expect_eof_after(fd, KIB(300));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_greeting_is_no_answer),
        GUARDED(nor_is_a_goodbye),
        GUARDED(nor_a_heartbeat),
        GUARDED(nor_what_another_client_has_caused),
        GUARDED(nor_the_answer_to_an_earlier_request),
        GUARDED(input_that_comes_only_after_the_fin_still_brings_the_reset),
        GUARDED(an_upload_that_only_eof_would_end_is_reset_even_while_it_pauses),
        GUARDED(a_client_that_expects_no_answer_and_has_said_all_gets_eof),
        GUARDED(so_does_one_that_pipelines_and_was_answered_in_any_way),
        GUARDED(and_one_that_talks_while_it_reads_a_long_answer),
    };

    return RUN_SUITE(tests);
}
