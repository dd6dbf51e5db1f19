/* A relay in the default drain mode, with no hold: its client's EOF means that the reply is whole.
 */
#include "tests/support/exit_rig.h"

static const peer *backend;
static lull_conn *client, *upstream; /* the only worker's */

static size_t pass_down(lull_conn *conn, const void *data, size_t len)
{
    if (client && lull_send(client, data, len) == 0 && !lull_writable(client))
        lull_pause(conn);
    rig->count += (unsigned)len;
    return len;
}

static size_t swallow(lull_conn *conn, const void *data, size_t len)
{
    (void)conn;
    (void)data;
    rig->count += (unsigned)len;
    return len;
}

static void resume_upstream(lull_conn *conn)
{
    (void)conn;
    if (upstream)
        lull_resume(upstream);
}

static void forget_upstream(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    (void)outcome;
    upstream = NULL;
}

static void (*keep_outcome)(lull_conn *conn, const lull_outcome *outcome);

static void forget_client(lull_conn *conn, const lull_outcome *outcome)
{
    client = NULL;
    keep_outcome(conn, outcome);
}

static lull_handler upstream_handler;

static void dial(void *arg)
{
    (void)arg;
    CHECK_EQUAL(lull_connect(rig_worker(0), backend->address, &upstream_handler, NULL, &upstream),
                0);
}

static void subscribe(lull_conn *conn)
{
    client = conn;
}

static void ask(lull_conn *conn)
{
    client = conn;
    if (!upstream)
        dial(NULL);
    CHECK_EQUAL(lull_send(upstream, "?", 1), 0);
}

static lull_config *relay_new(void)
{
    lull_config *config = rig_new();
    config->workers = 1;
    config->linger_ns = NEVER;
    client = upstream = NULL;
    upstream_handler = (lull_handler){.on_data = pass_down, .on_close = forget_upstream};
    keep_outcome = rig->handler.on_close;
    rig->handler.on_close = forget_client;
    rig->handler.on_writable = resume_upstream;
    rig->act = ask;
    backend = peer_listen();
    return config;
}

struct ends {
    int client, upstream;
};

static struct ends open_tunnel(void)
{
    rig_start();
    const int fd = client_connect_small(rig->address);
    rig_ask(fd, "act\n");
    const struct ends ends = {fd, peer_accept(backend)};
    assert_true(client_receives(ends.upstream, "?"));
    return ends;
}

/* The upstream is dialled before any client comes. */
static struct ends open_pooled(void)
{
    rig_start();
    fixture_call(rig->f, 0, dial, NULL);
    const struct ends ends = {client_connect(rig->address), peer_accept(backend)};
    rig_ask(ends.client, "act\n");
    return ends;
}

static void relay_text(struct ends ends, const char *text)
{
    assert_int_equal(client_send_text(ends.upstream, text), 0);
    assert_true(client_receives(ends.client, text));
}

static void stop_in_mid_reply(struct ends ends)
{
    relay_text(ends, "head");
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_FLUSHING));
    relay_text(ends, "more");
}

static void expect_clean_end(struct ends ends)
{
    client_half_close(ends.upstream);
    assert_true(rig_ends_with(ends.client, ""));
    assert_true(rig_wait()->clean);
}

TEST(a_reply_that_has_begun_is_relayed_to_its_end)
{
    relay_new();
    const struct ends ends = open_tunnel();
    stop_in_mid_reply(ends);
    expect_clean_end(ends);
}

TEST(so_is_one_from_an_upstream_that_was_dialled_beforehand)
{
    relay_new();
    const struct ends ends = open_pooled();
    stop_in_mid_reply(ends);
    expect_clean_end(ends);
}

static void ask_now(lull_conn *conn, void *arg, int status)
{
    (void)arg;
    if (CHECK(conn != NULL) && CHECK_EQUAL(status, 0))
        ask(conn);
}

static void ask_after_a_job(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload_conn(conn, rig_note, ask_now, WORD("checked")), 0);
}

TEST(and_one_that_is_asked_for_after_a_blocking_job)
{
    relay_new();
    rig->act = ask_after_a_job;
    const struct ends ends = open_tunnel();
    stop_in_mid_reply(ends);
    expect_clean_end(ends);
}

static void send_big_reply(void *fd)
{
    CHECK_EQUAL(client_send_pattern(*(int *)fd, 0, 4 * RIG_BIG), 0);
    client_half_close(*(int *)fd);
}

TEST(a_reply_that_a_slow_client_holds_back_arrives_whole)
{
    static struct ends ends;
    relay_new()->linger_ns = LULL_SECONDS(1);
    ends = open_tunnel();
    thread_start(send_big_reply, &ends.upstream);
    WAIT_UNTIL(fixture_stats(rig->f).bytes_queued > rig->f->config.send_high);
    lull_shutdown(rig->runtime);
    sleep_ns(LULL_MS(1300));
    assert_whole_stream(client_read_to_end(ends.client, 0), 4 * RIG_BIG);
    assert_true(rig_wait()->clean);
}

static void pass_failure_on(lull_conn *conn, const lull_outcome *outcome)
{
    forget_upstream(conn, outcome);
    if (client && outcome->error)
        lull_close_reset(client);
}

TEST(the_client_is_still_open_when_the_program_hears_that_the_upstream_failed)
{
    relay_new();
    upstream_handler.on_close = pass_failure_on;
    const struct ends ends = open_tunnel();
    stop_in_mid_reply(ends);
    client_reset(ends.upstream);
    assert_true(rig_ends_in_reset(ends.client));
    rig_wait();
}

TEST(a_reply_that_the_deadline_cuts_ends_in_a_reset_and_is_reported)
{
    relay_new();
    const struct ends ends = open_tunnel();
    stop_in_mid_reply(ends);
    rig_expire();
    assert_true(rig_ends_in_reset(ends.client));
    assert_false(rig_wait()->clean);
    assert_int_equal(rig->outcomes[0].error, -ETIMEDOUT);
}

static void expect_client_reset(struct ends ends)
{
    assert_true(rig_ends_in_reset(ends.client));
    const lull_report *report = rig_wait();
    assert_int_equal(rig->outcomes[0].error, -ECONNABORTED);
    assert_int_equal(report->clients_reset, 1);
    assert_true(report->clean);
}

/* Neither the linger nor the quiet period ends the wait. */
static void expect_cut_at_the_deadline(const int *clients, size_t count)
{
    assert_true(rig_stays_in(LULL_FLUSHING));
    sleep_ns(2 * rig->f->config.linger_ns);
    assert_int_equal(rig->closed, 0);
    rig_expire();
    for (size_t i = 0; i < count; i++)
        assert_true(rig_ends_in_reset(clients[i]));
    assert_false(rig_wait()->clean);
    assert_int_equal(rig->outcomes[0].error, -ETIMEDOUT);
}

TEST(silence_after_a_reply_ends_in_a_reset_since_more_may_be_due)
{
    relay_new()->linger_ns = LULL_MS(50);
    const struct ends ends = open_tunnel();
    rig_ask(ends.client, "act\n");
    relay_text(ends, "first reply");
    lull_shutdown(rig->runtime);
    expect_client_reset(ends);
}

TEST(a_request_that_the_upstream_leaves_unanswered_is_waited_for_until_the_deadline)
{
    relay_new()->linger_ns = LULL_MS(50);
    const struct ends ends = open_tunnel();
    relay_text(ends, "reply");
    rig_ask(ends.client, "act\n");
    lull_shutdown(rig->runtime);
    expect_cut_at_the_deadline(&ends.client, 1);
}

TEST(a_reply_that_comes_long_after_the_linger_is_relayed)
{
    relay_new()->linger_ns = LULL_MS(20);
    const struct ends ends = open_tunnel();
    lull_shutdown(rig->runtime);
    assert_true(rig_stays_in(LULL_FLUSHING));
    assert_int_equal(client_send_text(ends.upstream, "late"), 0);
    client_half_close(ends.upstream);
    assert_true(client_receives(ends.client, "late"));
}

static void pass_line_down(lull_conn *conn, const void *line, size_t len)
{
    pass_down(conn, line, len);
}

TEST(a_reply_that_stops_inside_a_message_ends_in_a_reset)
{
    relay_new()->linger_ns = LULL_MS(50);
    upstream_handler = (lull_handler){
        .on_message = pass_line_down, .framing = LULL_LINES(64), .on_close = forget_upstream};
    const struct ends ends = open_tunnel();
    assert_int_equal(client_send_text(ends.upstream, "one\ntw"), 0);
    assert_true(client_receives(ends.client, "one"));
    lull_shutdown(rig->runtime);
    expect_client_reset(ends);
}

TEST(each_of_the_clients_that_ask_a_shared_upstream_in_one_turn_is_known_to_wait)
{
    relay_new()->linger_ns = LULL_MS(50);
    const struct ends first = open_pooled();
    const int others[] = {rig_client(), rig_client()};
    rig_block_worker(0);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        rig_deposit(others[i], "act\n");
    rig->unblocked = true;
    assert_true(client_receives(first.upstream, "???"));
    lull_shutdown(rig->runtime);
    expect_cut_at_the_deadline((const int[]){first.client, others[0], others[1]}, 3);
}

static void greet_upstream(void *arg)
{
    (void)arg;
    CHECK_EQUAL(lull_send(upstream, "hello", 5), 0);
}

TEST(and_so_is_one_whose_request_follows_a_send_that_no_client_made)
{
    relay_new()->linger_ns = LULL_MS(50);
    rig_start();
    fixture_call(rig->f, 0, dial, NULL);
    const int upstream_fd = peer_accept(backend);
    const struct ends ends = {rig_client(), upstream_fd};
    rig_block_worker(0);
    assert_int_equal(lull_post(rig_worker(0), greet_upstream, NULL), 0);
    assert_int_equal(lull_post_to(rig->runtime, rig->id, ask_now, NULL), 0);
    rig->unblocked = true;
    assert_true(client_receives(ends.upstream, "hello?"));
    lull_shutdown(rig->runtime);
    expect_cut_at_the_deadline(&ends.client, 1);
}

TEST(an_upload_that_is_cut_ends_in_a_reset_at_the_upstream_too)
{
    relay_new()->linger_ns = LULL_MS(50);
    const struct ends ends = open_tunnel();
    relay_text(ends, "go on");
    rig_hold_drain();
    rig_deposit(ends.client, "act\n");
    rig_end_drain();
    assert_true(rig_ends_in_reset(ends.upstream));
    expect_client_reset(ends);
}

/* In the tests from here on, any wait for the upstream would outlast the test. */
static void expect_prompt_end(struct ends ends)
{
    lull_shutdown(rig->runtime);
    assert_true(rig_ends_with(ends.client, ""));
    expect_clean_end(ends);
}

TEST(a_feed_that_the_client_did_not_ask_for_holds_nothing_up)
{
    relay_new();
    rig->act = subscribe;
    const struct ends ends = open_pooled();
    relay_text(ends, "news");
    expect_prompt_end(ends);
}

static void ask_under_a_hold(lull_conn *conn)
{
    ask(conn);
    lull_hold(conn);
}

TEST(nor_a_reply_that_came_under_a_hold)
{
    relay_new();
    rig->act = ask_under_a_hold;
    const struct ends ends = open_tunnel();
    relay_text(ends, "reply");
    lull_release(rig->runtime, rig->id);
    expect_prompt_end(ends);
}

static void ask_and_hold_upstream(lull_conn *conn)
{
    ask(conn);
    lull_hold(upstream);
}

static void release_upstream(void *arg)
{
    (void)arg;
    lull_release(rig->runtime, lull_conn_id(upstream));
}

TEST(nor_one_that_came_under_a_hold_on_the_upstream)
{
    relay_new();
    rig->act = ask_and_hold_upstream;
    const struct ends ends = open_tunnel();
    relay_text(ends, "reply");
    fixture_call(rig->f, 0, release_upstream, NULL);
    expect_prompt_end(ends);
}

TEST(nor_the_upstream_of_an_eager_connection)
{
    relay_new();
    rig->handler.drain = LULL_DRAIN_EAGER;
    const struct ends ends = open_tunnel();
    relay_text(ends, "reply");
    expect_prompt_end(ends);
}

static void send_header_and_ask(lull_conn *conn)
{
    CHECK_EQUAL(lull_send(conn, "header", 6), 0);
    ask(conn);
}

TEST(a_header_of_the_handler_s_own_is_not_the_reply)
{
    relay_new()->linger_ns = LULL_MS(50);
    rig->act = send_header_and_ask;
    const struct ends ends = open_tunnel();
    assert_true(client_receives(ends.client, "header"));
    lull_shutdown(rig->runtime);
    expect_cut_at_the_deadline(&ends.client, 1);
}

TEST(an_answer_that_is_not_passed_on_proves_nothing)
{
    relay_new()->linger_ns = LULL_MS(50);
    upstream_handler.on_data = swallow;
    const struct ends ends = open_tunnel();
    assert_int_equal(client_send_text(ends.upstream, "!"), 0);
    lull_shutdown(rig->runtime);
    expect_client_reset(ends);
}

TEST(a_backend_that_is_never_read_holds_nothing_up)
{
    relay_new()->linger_ns = LULL_MS(50);
    upstream_handler.on_data = NULL;
    rig->act = send_header_and_ask;
    const struct ends ends = open_tunnel();
    assert_true(client_receives(ends.client, "header"));
    expect_prompt_end(ends);
}

TEST(a_client_that_half_closes_in_service_gets_its_reply_and_then_eof)
{
    relay_new();
    const struct ends ends = open_tunnel();
    client_half_close(ends.client);
    relay_text(ends, "head");
    fixture_take_turns(rig->f, 0);
    relay_text(ends, "more");
    client_half_close(ends.upstream);
    assert_true(client_receives_eof(ends.client));
}

TEST(it_is_reset_if_the_upstream_falls_silent)
{
    relay_new()->linger_ns = LULL_MS(50);
    const struct ends ends = open_tunnel();
    relay_text(ends, "head");
    client_half_close(ends.client);
    assert_true(rig_ends_in_reset(ends.client));
}

TEST(or_never_answers)
{
    relay_new()->close_timeout_ns = LULL_MS(100);
    const struct ends ends = open_tunnel();
    client_half_close(ends.client);
    assert_true(rig_ends_in_reset(ends.client));
    WAIT_UNTIL(rig->closed);
    assert_int_equal(rig->outcomes[0].error, -ETIMEDOUT);
}

TEST(or_has_failed_without_the_program_passing_that_on)
{
    relay_new();
    const struct ends ends = open_tunnel();
    relay_text(ends, "head");
    client_reset(ends.upstream);
    WAIT_UNTIL(fixture_stats(rig->f).connections_closed);
    client_half_close(ends.client);
    assert_true(rig_ends_in_reset(ends.client));
}

static _Atomic lull_id far_upstream;

static size_t pass_down_by_id(lull_conn *conn, const void *data, size_t len)
{
    (void)conn;
    CHECK_EQUAL(lull_send_to(rig->runtime, rig->id, data, len), 0);
    return len;
}

static void ask_by_id(void *arg)
{
    (void)arg;
    CHECK_EQUAL(lull_send_to(rig->runtime, far_upstream, "?", 1), 0);
}

static void ask_another_worker(lull_conn *conn)
{
    CHECK(lull_conn_worker(conn) != rig_worker(3));
    ask_by_id(NULL);
}

static void ask_from_a_job(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload(lull_conn_worker(conn), ask_by_id, NULL, NULL), 0);
}

static void ask_on_upstream(lull_conn *conn, void *arg, int status)
{
    (void)arg;
    if (CHECK(conn != NULL) && CHECK_EQUAL(status, 0))
        CHECK_EQUAL(lull_send(conn, "?", 1), 0);
}

static void ask_by_a_post(lull_conn *conn)
{
    (void)conn;
    CHECK_EQUAL(lull_post_to(rig->runtime, far_upstream, ask_on_upstream, NULL), 0);
}

static void expect_far_reply_and_reset(void (*ask_far)(lull_conn *))
{
    lull_config *config = relay_new();
    config->workers = 4;
    config->linger_ns = LULL_MS(50);
    rig->act = ask_far;
    rig_start();
    const lull_handler handler = {.on_data = pass_down_by_id};
    lull_id id;
    assert_int_equal(lull_connect_id(rig_worker(3), backend->address, &handler, NULL, &id), 0);
    far_upstream = id;
    const struct ends ends = {client_connect(rig->address), peer_accept(backend)};
    rig_ask(ends.client, "act\n");
    client_half_close(ends.client);
    assert_true(client_receives(ends.upstream, "?"));
    sleep_ns(3 * config->linger_ns);
    relay_text(ends, "reply");
    assert_true(rig_ends_in_reset(ends.client));
}

TEST(an_upstream_on_another_worker_is_waited_for_too)
{
    expect_far_reply_and_reset(ask_another_worker);
}

TEST(also_when_a_job_asks_it)
{
    expect_far_reply_and_reset(ask_from_a_job);
}

TEST(or_a_post)
{
    expect_far_reply_and_reset(ask_by_a_post);
}

static void ask_from_a_held_job(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload_conn(conn, ask_by_id, NULL, NULL), 0);
}

TEST(the_hold_of_a_job_that_asks_is_no_word_on_the_reply)
{
    expect_far_reply_and_reset(ask_from_a_held_job);
}

static void ask_on_open(lull_conn *conn)
{
    CHECK_EQUAL(lull_send(conn, "?", 1), 0);
}

static void dial_on_another_worker(lull_conn *conn)
{
    const lull_handler handler = {.on_open = ask_on_open, .on_data = pass_down_by_id};

    (void)conn;
    CHECK_EQUAL(lull_connect_id(rig_worker(1), backend->address, &handler, NULL, NULL), 0);
}

TEST(a_dial_on_another_worker_asks_too)
{
    relay_new()->workers = 2;
    rig->act = dial_on_another_worker;
    const struct ends ends = open_tunnel();
    client_half_close(ends.client);
    fixture_take_turns(rig->f, 0);
    relay_text(ends, "reply");
    rig_expire();
}

static size_t ask_a_second_upstream(lull_conn *conn, const void *data, size_t len)
{
    const lull_handler handler = {.on_open = ask_on_open, .on_data = pass_down_by_id};

    (void)data;
    CHECK_EQUAL(lull_connect(rig_worker(0), backend->address, &handler, NULL, NULL), 0);
    lull_close(conn);
    return len;
}

TEST(an_upstream_that_asks_another_hands_its_client_on)
{
    relay_new();
    rig->act = send_header_and_ask;
    upstream_handler.on_data = ask_a_second_upstream;
    struct ends ends = open_tunnel();
    assert_true(client_receives(ends.client, "header"));
    client_half_close(ends.client);
    assert_int_equal(client_send_text(ends.upstream, "!"), 0);
    client_half_close(ends.upstream);
    ends.upstream = peer_accept(backend);
    WAIT_UNTIL(fixture_stats(rig->f).connections_closed);
    relay_text(ends, "reply");
    client_half_close(ends.upstream);
    assert_true(client_receives_eof(ends.client));
}

static size_t reply_after_a_job_and_close(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    CHECK_EQUAL(lull_offload(rig_worker(0), rig_block, rig_reply_done, WORD("reply")), 0);
    lull_close(conn);
    return len;
}

TEST(a_reply_that_a_closed_upstream_has_left_to_a_job_is_waited_for)
{
    relay_new();
    upstream_handler.on_data = reply_after_a_job_and_close;
    const struct ends ends = open_tunnel();
    client_half_close(ends.client);
    assert_int_equal(client_send_text(ends.upstream, "!"), 0);
    assert_true(rig_ends_with(ends.upstream, ""));
    sleep_ns(LULL_MS(30));
    rig->unblocked = true;
    assert_true(rig_ends_with(ends.client, "reply"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_reply_that_has_begun_is_relayed_to_its_end),
        GUARDED(so_is_one_from_an_upstream_that_was_dialled_beforehand),
        GUARDED(and_one_that_is_asked_for_after_a_blocking_job),
        GUARDED(a_reply_that_a_slow_client_holds_back_arrives_whole),
        GUARDED(the_client_is_still_open_when_the_program_hears_that_the_upstream_failed),
        GUARDED(a_reply_that_the_deadline_cuts_ends_in_a_reset_and_is_reported),
        GUARDED(silence_after_a_reply_ends_in_a_reset_since_more_may_be_due),
        GUARDED(a_request_that_the_upstream_leaves_unanswered_is_waited_for_until_the_deadline),
        GUARDED(a_reply_that_comes_long_after_the_linger_is_relayed),
        GUARDED(a_reply_that_stops_inside_a_message_ends_in_a_reset),
        GUARDED(each_of_the_clients_that_ask_a_shared_upstream_in_one_turn_is_known_to_wait),
        GUARDED(and_so_is_one_whose_request_follows_a_send_that_no_client_made),
        GUARDED(an_upload_that_is_cut_ends_in_a_reset_at_the_upstream_too),
        GUARDED(a_feed_that_the_client_did_not_ask_for_holds_nothing_up),
        GUARDED(nor_a_reply_that_came_under_a_hold),
        GUARDED(nor_one_that_came_under_a_hold_on_the_upstream),
        GUARDED(nor_the_upstream_of_an_eager_connection),
        GUARDED(a_header_of_the_handler_s_own_is_not_the_reply),
        GUARDED(an_answer_that_is_not_passed_on_proves_nothing),
        GUARDED(a_backend_that_is_never_read_holds_nothing_up),
        GUARDED(a_client_that_half_closes_in_service_gets_its_reply_and_then_eof),
        GUARDED(it_is_reset_if_the_upstream_falls_silent),
        GUARDED(or_never_answers),
        GUARDED(or_has_failed_without_the_program_passing_that_on),
        GUARDED(an_upstream_on_another_worker_is_waited_for_too),
        GUARDED(also_when_a_job_asks_it),
        GUARDED(or_a_post),
        GUARDED(the_hold_of_a_job_that_asks_is_no_word_on_the_reply),
        GUARDED(a_dial_on_another_worker_asks_too),
        GUARDED(an_upstream_that_asks_another_hands_its_client_on),
        GUARDED(a_reply_that_a_closed_upstream_has_left_to_a_job_is_waited_for),
    };
    return RUN_SUITE(tests);
}
