/* The promise while a handshake or a ticket is under way: sends, closes, failures and time. */
#include "tests/support/tls/tls_rig.h"

#include <openssl/ssl.h>

/* The far end has accepted, and has yet to answer the hello. */
static probe *dial_with(lull_handler handler, lull_id *id)
{
    probe *p = probe_new(tls_rig.f);
    const peer *listener = peer_listen();

    handler.tls = trusting(tls_rig.own);
    handler = probe_handler(handler);
    assert_int_equal(
        lull_connect_id(fixture_worker(tls_rig.f, 0), listener->address, &handler, p, id), 0);
    p->fd = peer_accept(listener);
    tls_rig.far = tls_peer_new(p->fd, (tls_peer_options){.server = true, .identity = tls_rig.own});
    return p;
}

static void send_pattern_to(lull_id id, size_t len)
{
    char *bytes = guard_alloc(len);

    pattern_fill(bytes, 0, len);
    assert_int_equal(lull_send_to(tls_rig.f->runtime, id, bytes, len), 0);
}

static void close_now(lull_conn *conn, void *arg, int status)
{
    (void)arg;
    CHECK_EQUAL(status, 0);
    lull_close(conn);
}

TEST(sends_and_a_close_wait_for_the_handshake)
{
    lull_id id;

    tls_rig_start();
    probe *p = dial_with((lull_handler){0}, &id);
    send_pattern_to(id, KIB(100));
    assert_int_equal(lull_post_to(tls_rig.f->runtime, id, close_now, NULL), 0);
    fixture_take_turns(tls_rig.f, 0);
    assert_int_equal(p->opens, 0);
    assert_true(tls_peer_handshake(tls_rig.far));
    assert_whole_stream(tls_peer_read_to_end(tls_rig.far), KIB(100));
    probe_expect_orderly_end(p, KIB(100));
}

/* The far end sends the first record of a ticket that takes several, and returns the rest. */
static ciphertext begin_long_ticket(probe *p)
{
    enum { HEADER = 5 };

    assert_true(tls_peer_handshake(tls_rig.far));
    WAIT_UNTIL(p->opens);
    assert_true(SSL_set_max_send_fragment(tls_rig.far->ssl, 512));
    assert_true(
        SSL_SESSION_set1_ticket_appdata(SSL_get_session(tls_rig.far->ssl), (char[999]){0}, 999));
    assert_true(SSL_new_session_ticket(tls_rig.far->ssl));
    const ciphertext all = tls_peer_hello(tls_rig.far);
    const size_t first = HEADER + (size_t)all.bytes[3] * 256 + all.bytes[4];
    assert_true(first < all.len);
    client_send(p->fd, all.bytes, first);
    probe_settle(p);
    return (ciphertext){all.bytes + first, all.len - first};
}

TEST(sends_and_a_close_wait_for_the_rest_of_a_ticket)
{
    lull_id id;

    tls_rig_start();
    for (size_t len = 0; len <= 100; len += 100) {
        probe *p = dial_with((lull_handler){0}, &id);
        const ciphertext rest = begin_long_ticket(p);
        probe_send(p, len);
        probe_do(p, lull_close);
        probe_settle(p);
        client_send(p->fd, rest.bytes, rest.len);
        assert_whole_stream(tls_peer_read_to_end(tls_rig.far), len);
        client_half_close(p->fd);
        probe_expect_orderly_end(p, len);
    }
}

TEST(a_ticket_that_is_cut_short_ends_the_wait)
{
    lull_id id;

    tls_rig_start();
    for (int politely = 0; politely < 2; politely++) {
        probe *p = dial_with((lull_handler){0}, &id);
        begin_long_ticket(p);
        probe_send(p, 100);
        probe_do(p, lull_close);
        if (politely)
            tls_peer_goodbye(tls_rig.far);
        else
            client_half_close(p->fd);
        assert_int_equal(probe_outcome(p)->error, -EPROTO);
        assert_int_equal(p->outcome.accepted, 100);
        assert_int_equal(p->outcome.delivered, 0);
    }
}

TEST(a_server_that_never_answers_runs_out_of_time)
{
    lull_id id;

    tls_rig_start();
    probe *p = dial_with((lull_handler){.handshake_timeout_ns = LULL_MS(30)}, &id);
    probe_expect_failure(p, -ETIMEDOUT, "handshake");
    assert_int_equal(p->opens, 0);
}

/* The worker hears of the failure while the send is still on its way to it. */
TEST(what_was_sent_before_a_failed_handshake_is_reported)
{
    lull_id id;

    tls_rig_start();
    probe *p = dial_with((lull_handler){0}, &id);
    WAIT_UNTIL(!client_is_silent(p->fd));
    blockade *block = blockade_hold(tls_rig.f, 0);
    send_pattern_to(id, 100);
    client_half_close(p->fd);
    block->released = true;
    probe_expect_failure(p, -EPROTO, "during the TLS handshake");
    assert_int_equal(p->outcome.accepted, 100);
    assert_int_equal(p->outcome.delivered, 0);
}

/* The time begins once the hello is sent, or that send might take the reset from the read. */
TEST(a_client_that_never_finishes_runs_out_of_time_unseen)
{
    tls_rig_start();
    probe *p = tls_rig_listen((lull_handler){.handshake_timeout_ns = LULL_MS(30)});
    blockade *blocks[] = {blockade_hold(tls_rig.f, 0), blockade_hold(tls_rig.f, 1)};
    const int silent = client_connect(tls_rig.f->address),
              halting = client_connect(tls_rig.f->address);
    ciphertext hello = tls_peer_hello(tls_peer_new(halting, (tls_peer_options){0}));
    assert_int_equal(client_send(halting, hello.bytes, hello.len), 0);
    blocks[0]->released = blocks[1]->released = true;
    assert_int_equal(client_read_to_end(silent, 0).error, -ECONNRESET);
    assert_int_equal(client_read_to_end(halting, 0).error, -ECONNRESET);
    fixture_stop(tls_rig.f);
    assert_int_equal(p->opens + p->closes, 0);
}

/* A reset would overtake the alert at a client that writes before it reads. */
TEST(a_refused_client_is_not_reset_before_it_learns_why)
{
    tls_rig_start();
    lull_tls_options options = presenting(tls_rig.own);
    options.ca_file = tls_rig.own->cert_file;
    tls_rig.serving = server_context(options);
    tls_rig_listen((lull_handler){0});
    tls_rig.far = tls_peer_connect(tls_rig.f->address, TLS1_3_VERSION);
    WAIT_UNTIL(fixture_log_count(tls_rig.f, "sent no certificate"));
    for (int i = 0; i < 4; i++) {
        assert_int_equal(tls_peer_send_text(tls_rig.far, "request"), 0);
        sleep_ns(LULL_MS(2));
    }
    assert_int_equal(tls_peer_read_to_end(tls_rig.far).error, -EPROTO);
    client_half_close(tls_rig.far->fd);
    WAIT_UNTIL(fixture_stats(tls_rig.f).connections_closed == 1);
}

static atomic_bool tasks_end;

static void lengthen_every_turn(void *worker)
{
    sleep_ns(LULL_MS(2));
    if (!tasks_end)
        CHECK_EQUAL(lull_post(worker, lengthen_every_turn, worker), 0);
}

TEST(handshakes_do_not_take_a_turn_each)
{
    enum { CLIENTS = 100 };
    const lull_handler handler = {.tls = server_context(presenting(certificate_local()))};
    fixture *f = fixture_new();
    int fds[CLIENTS];

    f->config.workers = 1;
    fixture_serve(f, &handler, NULL);
    for (int i = 0; i < CLIENTS; i++)
        fds[i] = client_connect(f->address);
    WAIT_UNTIL(fixture_stats(f).connections_opened == CLIENTS);
    tls_peer_connect(f->address, 0);
    fixture_take_turns(f, 0);
    blockade *block = blockade_hold(f, 0);
    for (int i = 0; i < CLIENTS; i++) {
        const ciphertext hello = tls_peer_hello(tls_peer_new(fds[i], (tls_peer_options){0}));
        CHECK_EQUAL(client_send(fds[i], hello.bytes, hello.len), 0);
    }
    const uint64_t before = fixture_stats(f).turns;
    tasks_end = false;
    CHECK_EQUAL(lull_post(fixture_worker(f, 0), lengthen_every_turn, fixture_worker(f, 0)), 0);
    block->released = true;
    for (int i = 0; i < CLIENTS; i++)
        CHECK(EVENTUALLY(!client_is_silent(fds[i])));
    const uint64_t turns = fixture_stats(f).turns - before;
    tasks_end = true;
    assert_in_range(turns, 0, CLIENTS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(sends_and_a_close_wait_for_the_handshake),
        GUARDED(sends_and_a_close_wait_for_the_rest_of_a_ticket),
        GUARDED(a_ticket_that_is_cut_short_ends_the_wait),
        GUARDED(a_server_that_never_answers_runs_out_of_time),
        GUARDED(what_was_sent_before_a_failed_handshake_is_reported),
        GUARDED(a_client_that_never_finishes_runs_out_of_time_unseen),
        GUARDED(a_refused_client_is_not_reset_before_it_learns_why),
        GUARDED(handshakes_do_not_take_a_turn_each),
    };
    return RUN_SUITE(tests);
}
