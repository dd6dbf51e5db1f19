/* The promise over TLS: records, counts, close_notify, truncation and the handshake's time. */
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/support/tls_peer.h"

#include <stdio.h>

#if WITH_TLS

#include <openssl/ssl.h>

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>

static const int VERSIONS[] = {TLS1_2_VERSION, TLS1_3_VERSION};

static fixture *f;
static lull_tls *serving;
static const certificate *own;
static tls_peer *far; /* the other end of the latest probe */

typedef struct {
    probe base;
    char reason[256];
} explained;

static probe *explained_probe(void)
{
    explained *made = guard_alloc(sizeof *made);

    made->base.f = f;
    return &made->base;
}

static void keep_reason(lull_conn *conn, const lull_outcome *outcome)
{
    explained *kept = lull_conn_data(conn);

    snprintf(kept->reason, sizeof kept->reason, "%s", outcome->reason);
    probe_on_close(conn, outcome);
}

static void begin(void)
{
    own = certificate_local();
    serving = server_context(presenting(own));
    f = fixture_new();
    fixture_start(f);
}

static probe *listen_with(lull_handler handler)
{
    probe *p = explained_probe();

    handler.tls = serving;
    handler.on_close = keep_reason;
    handler = probe_handler(handler);
    fixture_listen(f, &handler, p);
    return p;
}

static probe *accept_with(lull_handler handler, int version)
{
    probe *p = listen_with(handler);

    far = tls_peer_connect(f->address, version);
    p->fd = far->fd;
    WAIT_UNTIL(p->opens);
    return p;
}

/* The far end has accepted, and has yet to answer the hello. */
static probe *dial_with(lull_handler handler, lull_id *id)
{
    probe *p = explained_probe();
    const peer *listener = peer_listen();

    handler.tls = client_context((lull_tls_options){.ca_file = own->cert_file});
    handler.on_close = keep_reason;
    handler = probe_handler(handler);
    assert_int_equal(lull_connect_id(fixture_worker(f, 0), listener->address, &handler, p, id), 0);
    p->fd = peer_accept(listener);
    far = tls_peer_new(p->fd, (tls_peer_options){.server = true, .identity = own});
    return p;
}

static void send_pattern_to(lull_id id, size_t len)
{
    char *bytes = guard_alloc(len);

    pattern_fill(bytes, 0, len);
    assert_int_equal(lull_send_to(f->runtime, id, bytes, len), 0);
}

static void expect_end(probe *p, int error, const char *words)
{
    const char *reason = ((explained *)p)->reason;

    assert_int_equal(probe_outcome(p)->error, error);
    if (!strstr(reason, words))
        fail_msg("\"%s\" lacks \"%s\"", reason, words);
}

TEST(a_close_after_n_bytes_gives_those_and_close_notify)
{
    const size_t sizes[] = {0,       1,           KIB(16) - 1, KIB(16),      KIB(16) + 1,
                            KIB(32), KIB(32) + 1, KIB(240),    KIB(240) + 1, MIB(1) - 1};

    begin();
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(VERSIONS); i++) {
        probe *p = accept_with((lull_handler){0}, VERSIONS[i % 2]);
        assert_int_equal(probe_send(p, sizes[i / 2]), 0);
        probe_do(p, lull_close);
        assert_whole_stream(tls_peer_read_to_end(far), sizes[i / 2]);
        assert_true(client_receives_eof(p->fd));
        client_half_close(p->fd);
        probe_expect_orderly_end(p, sizes[i / 2]);
    }
}

TEST(the_deadline_after_n_bytes_gives_an_error_and_no_close_notify)
{
    const size_t sizes[] = {0, 1, KIB(16) - 1, KIB(16), KIB(16) + 1, KIB(32), KIB(240), MIB(1)};
    enum { CASES = COUNT_OF(sizes) * COUNT_OF(VERSIONS) };
    probe *probes[CASES];
    tls_peer *ends[CASES];

    begin();
    for (size_t i = 0; i < CASES; i++) {
        probes[i] = accept_with((lull_handler){.drain = LULL_DRAIN_MANUAL}, VERSIONS[i % 2]);
        ends[i] = far;
        assert_int_equal(probe_send(probes[i], sizes[i / 2]), 0);
    }
    lull_shutdown_within(f->runtime, 0, LULL_MS(20));
    assert_int_equal(fixture_wait(f)->connections_cut, CASES);
    for (size_t i = 0; i < CASES; i++) {
        const client_stream stream = tls_peer_read_to_end(ends[i]);
        assert_true(stream.intact);
        assert_true(stream.error < 0);
        assert_int_equal(probes[i]->outcome.error, -ETIMEDOUT);
        assert_in_range(stream.bytes, probes[i]->outcome.delivered, sizes[i / 2]);
    }
}

TEST(a_slow_reader_that_keeps_talking_gets_everything)
{
    begin();
    probe *p = accept_with((lull_handler){0}, 0);
    probe_send(p, MIB(8));
    probe_do(p, lull_close);
    assert_whole_stream(tls_peer_read_slowly_talking(far), MIB(8));
    probe_expect_orderly_end(p, MIB(8));
}

static void send_many_small(lull_conn *conn)
{
    for (int i = 0; i < 2000; i++)
        probe_send_next(conn, 10);
}

TEST(the_small_sends_of_a_turn_share_records)
{
    char record[TLS_PEER_RECORD];

    begin();
    probe_do(accept_with((lull_handler){0}, 0), send_many_small);
    assert_int_equal(tls_peer_read(far, record), TLS_PEER_RECORD);
    assert_true(pattern_matches(record, 0, TLS_PEER_RECORD));
    assert_int_equal(tls_peer_read(far, record), 20000 - TLS_PEER_RECORD);
}

static void send_many_shared(lull_conn *conn)
{
    lull_buf *buf;

    CHECK_EQUAL(lull_buf_new(&buf, (char[600]){0}, 600), 0);
    for (int i = 0; i < 27; i++)
        lull_send_buf(conn, buf);
    lull_buf_unref(buf);
}

TEST(shared_buffers_share_records_too)
{
    char record[TLS_PEER_RECORD];

    begin();
    probe_do(accept_with((lull_handler){0}, 0), send_many_shared);
    assert_int_equal(tls_peer_read(far, record), 27 * 600);
}

static void upload(void *arg)
{
    CHECK_EQUAL(tls_peer_send_pattern(arg, 0, MIB(4)), 0);
    CHECK_EQUAL(tls_peer_goodbye(arg), 0);
}

TEST(a_client_that_only_writes_loses_nothing_by_closing)
{
    begin();
    probe *p = listen_with((lull_handler){.on_data = probe_on_data});
    tls_peer *end = tls_peer_new(client_try_connect(f->address, 0), (tls_peer_options){0});
    assert_true(tls_peer_handshake(end));
    upload(end);
    close(end->fd);
    assert_int_equal(probe_outcome(p)->error, 0);
    assert_int_equal(p->received, MIB(4));

    /* The loss needs unread bytes at the client, and comes only now and then. */
    p = accept_with((lull_handler){0}, TLS1_3_VERSION);
    probe_settle(p);
    assert_true(client_is_silent(p->fd));
}

TEST(a_reply_follows_the_clients_close_notify)
{
    begin();
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        probe *p = accept_with((lull_handler){.on_data = probe_on_data, .on_eof = probe_on_eof},
                               VERSIONS[i]);
        tls_peer_send_pattern(far, 0, 100);
        tls_peer_goodbye(far);
        if (i)
            client_half_close(p->fd);
        WAIT_UNTIL(p->eofs);
        assert_int_equal(p->received, 100);
        probe_send(p, MIB(2));
        probe_do(p, lull_close);
        assert_whole_stream(tls_peer_read_to_end(far), MIB(2));
        probe_expect_orderly_end(p, MIB(2));
    }
}

TEST(input_goes_on_after_a_half_close)
{
    begin();
    probe *p = accept_with((lull_handler){.on_data = probe_on_data}, 0);
    probe_send(p, 100);
    probe_do(p, lull_close_write);
    assert_whole_stream(tls_peer_read_to_end(far), 100);
    upload(far);
    probe_expect_orderly_end(p, 100);
    assert_int_equal(p->received, MIB(4));
}

TEST(an_eof_without_close_notify_is_an_error_after_the_replies)
{
    begin();
    for (size_t kept = 0; kept < 8; kept++) {
        probe *p = accept_with((lull_handler){.on_eof = probe_on_eof}, VERSIONS[kept % 2]);
        probe_send(p, MIB(1));
        client_send(p->fd, tls_peer_seal(far, "cut").bytes, kept);
        client_half_close(p->fd);
        client_stream stream = tls_peer_read_to_end(far);
        assert_true(stream.bytes == MIB(1) && stream.intact && stream.error != 0);
        expect_end(p, -EPROTO, "without close_notify");
        assert_int_equal(p->outcome.delivered, MIB(1));
        assert_int_equal(p->eofs, 0);
    }
}

TEST(a_damaged_record_ends_the_connection)
{
    begin();
    probe *p = accept_with((lull_handler){.on_data = probe_on_data}, 0);
    tls_peer_send_pattern(far, 0, 100);
    tls_peer_seal(far, "lost on the way");
    tls_peer_send_pattern(far, 100, 100);
    expect_end(p, -EPROTO, "damaged or forged");
    assert_int_equal(p->received, 100);
    assert_int_not_equal(tls_peer_read_to_end(far).error, 0);
}

TEST(records_arrive_whole_however_they_are_split)
{
    begin();
    listen_with((lull_handler){.on_data = echo_on_data});
    far = tls_peer_connect(f->address, 0);
    for (size_t split = 1; split < 27; split++) {
        ciphertext record = tls_peer_seal(far, "split");
        client_send(far->fd, record.bytes, split);
        sleep_ns(LULL_MS(1));
        client_send(far->fd, record.bytes + split, record.len - split);
        assert_true(tls_peer_receives(far, "split"));
        assert_true(SSL_key_update(far->ssl, SSL_KEY_UPDATE_REQUESTED));
        assert_true(tls_peer_handshake(far));
    }
}

enum { SUBSCRIBERS = 16 };

static void broadcast(void *arg)
{
    probe *const *subscribers = arg;
    lull_buf *buf;

    CHECK_EQUAL(lull_buf_new(&buf, NULL, KIB(256)), 0);
    pattern_fill(lull_buf_data(buf), 0, KIB(256));
    for (size_t i = 0; i < SUBSCRIBERS; i++)
        CHECK_EQUAL(lull_send_buf(subscribers[i]->conn, buf), 0);
    lull_buf_unref(buf);
}

/* The buffer is shared and fits, but each connection makes records of its own from it. */
TEST(records_count_towards_the_memory_limit)
{
    probe **subscribers = guard_alloc(SUBSCRIBERS * sizeof(probe *));

    serving = server_context(presenting(certificate_local()));
    f = fixture_new();
    f->config.workers = 1;
    f->config.memory_limit = MIB(2);
    fixture_start(f);
    for (size_t i = 0; i < SUBSCRIBERS; i++)
        subscribers[i] = accept_with((lull_handler){.socket_send_buffer = KIB(4)}, 0);
    fixture_call(f, 0, broadcast, subscribers);
    WAIT_UNTIL(fixture_stats(f).connections_evicted && fixture_stats(f).memory_held <= MIB(2));
}

TEST(a_paused_connection_keeps_its_input)
{
    begin();
    probe *p = accept_with((lull_handler){.on_data = probe_on_data, .on_eof = probe_on_eof}, 0);
    probe_do(p, lull_pause);
    test_thread *sender = thread_start(upload, far);
    probe_settle(p);
    assert_int_equal(p->received, 0);
    probe_do(p, lull_resume);
    thread_join(sender);
    WAIT_UNTIL(p->eofs);
    assert_int_equal(p->received, MIB(4));
    probe_do(p, lull_close);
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

    begin();
    probe *p = dial_with((lull_handler){0}, &id);
    send_pattern_to(id, KIB(100));
    assert_int_equal(lull_post_to(f->runtime, id, close_now, NULL), 0);
    sleep_ns(LULL_MS(10));
    assert_int_equal(p->opens, 0);
    assert_true(tls_peer_handshake(far));
    assert_whole_stream(tls_peer_read_to_end(far), KIB(100));
    probe_expect_orderly_end(p, KIB(100));
}

/* The far end sends the first record of a ticket that takes several, and returns the rest. */
static ciphertext begin_long_ticket(probe *p)
{
    enum { HEADER = 5 };

    assert_true(tls_peer_handshake(far));
    WAIT_UNTIL(p->opens);
    assert_true(SSL_set_max_send_fragment(far->ssl, 512));
    assert_true(SSL_SESSION_set1_ticket_appdata(SSL_get_session(far->ssl), (char[999]){0}, 999));
    assert_true(SSL_new_session_ticket(far->ssl));
    const ciphertext all = tls_peer_hello(far);
    const size_t first = HEADER + (size_t)all.bytes[3] * 256 + all.bytes[4];
    assert_true(first < all.len);
    client_send(p->fd, all.bytes, first);
    probe_settle(p);
    return (ciphertext){all.bytes + first, all.len - first};
}

TEST(sends_and_a_close_wait_for_the_rest_of_a_ticket)
{
    lull_id id;

    begin();
    for (size_t len = 0; len <= 100; len += 100) {
        probe *p = dial_with((lull_handler){0}, &id);
        const ciphertext rest = begin_long_ticket(p);
        probe_send(p, len);
        probe_do(p, lull_close);
        probe_settle(p);
        client_send(p->fd, rest.bytes, rest.len);
        assert_whole_stream(tls_peer_read_to_end(far), len);
        client_half_close(p->fd);
        probe_expect_orderly_end(p, len);
    }
}

TEST(a_ticket_that_is_cut_short_ends_the_wait)
{
    lull_id id;

    begin();
    for (int politely = 0; politely < 2; politely++) {
        probe *p = dial_with((lull_handler){0}, &id);
        begin_long_ticket(p);
        probe_send(p, 100);
        probe_do(p, lull_close);
        if (politely)
            tls_peer_goodbye(far);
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

    begin();
    probe *p = dial_with((lull_handler){.handshake_timeout_ns = LULL_MS(30)}, &id);
    expect_end(p, -ETIMEDOUT, "handshake");
    assert_int_equal(p->opens, 0);
}

static void stand_still(void *arg)
{
    atomic_uint *step = arg;

    *step = 1;
    CHECK(EVENTUALLY(*step == 2));
}

/* The worker hears of the failure while the send is still on its way to it. */
TEST(what_was_sent_before_a_failed_handshake_is_reported)
{
    lull_id id;

    begin();
    probe *p = dial_with((lull_handler){0}, &id);
    atomic_uint *step = guard_alloc(sizeof *step);
    WAIT_UNTIL(!client_is_silent(p->fd));
    assert_int_equal(lull_post(fixture_worker(f, 0), stand_still, step), 0);
    WAIT_UNTIL(*step);
    send_pattern_to(id, 100);
    client_half_close(p->fd);
    *step = 2;
    expect_end(p, -EPROTO, "during the TLS handshake");
    assert_int_equal(p->outcome.accepted, 100);
    assert_int_equal(p->outcome.delivered, 0);
}

TEST(a_client_that_never_finishes_runs_out_of_time_unseen)
{
    begin();
    probe *p = listen_with((lull_handler){.handshake_timeout_ns = LULL_MS(30)});
    const int silent = client_connect(f->address), halting = client_connect(f->address);
    ciphertext hello = tls_peer_hello(tls_peer_new(halting, (tls_peer_options){0}));
    client_send(halting, hello.bytes, hello.len);
    assert_int_equal(client_read_to_end(silent, 0).error, -ECONNRESET);
    assert_int_equal(client_read_to_end(halting, 0).error, -ECONNRESET);
    fixture_stop(f);
    assert_int_equal(p->opens + p->closes, 0);
}

/* A reset would overtake the alert at a client that writes before it reads. */
TEST(a_refused_client_is_not_reset_before_it_learns_why)
{
    begin();
    lull_tls_options options = presenting(own);
    options.ca_file = own->cert_file;
    serving = server_context(options);
    listen_with((lull_handler){0});
    far = tls_peer_connect(f->address, TLS1_3_VERSION);
    WAIT_UNTIL(fixture_log_count(f, "sent no certificate"));
    for (int i = 0; i < 4; i++) {
        assert_int_equal(tls_peer_send_text(far, "request"), 0);
        sleep_ns(LULL_MS(2));
    }
    assert_int_equal(tls_peer_read_to_end(far).error, -EPROTO);
    client_half_close(far->fd);
    WAIT_UNTIL(fixture_stats(f).connections_closed == 1);
}

/* OpenSSL's live blocks that are large enough for a record. */
static atomic_int large_blocks;

static int is_large(void *block)
{
    return block && malloc_usable_size(block) > TLS_PEER_RECORD;
}

static void *counting_realloc(void *block, size_t size, const char *file, int line)
{
    (void)file, (void)line;
    large_blocks -= is_large(block);
    block = realloc(block, size);
    large_blocks += is_large(block);
    return block;
}

static void *counting_malloc(size_t size, const char *file, int line)
{
    return counting_realloc(NULL, size, file, line);
}

static void counting_free(void *block, const char *file, int line)
{
    (void)file, (void)line;
    large_blocks -= is_large(block);
    free(block);
}

static void expect_no_more_blocks_than(int usual)
{
    assert_true(SSL_free_buffers(far->ssl));
    WAIT_UNTIL(large_blocks == usual);
}

TEST(an_idle_connection_holds_no_record_buffers)
{
    begin();
    const int usual = large_blocks;
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        accept_with((lull_handler){.on_data = echo_on_data}, VERSIONS[i]);
        expect_no_more_blocks_than(usual);
        for (int round = 0; round < 2; round++) {
            tls_peer_send_text(far, "ping");
            assert_true(tls_peer_receives(far, "ping"));
            expect_no_more_blocks_than(usual);
        }
    }
}

static int file_fd;

static void send_around_a_file(lull_conn *conn)
{
    CHECK_EQUAL(pattern_send(conn, 0, 7), 0);
    CHECK_EQUAL(lull_send_file(conn, file_fd, 7, MIB(3)), 0);
    CHECK_EQUAL(pattern_send(conn, 7 + MIB(3), 5), 0);
    lull_close(conn);
}

static void make_file(size_t len)
{
    const char *path = scratch_path("file");
    char *bytes = guard_alloc(len);

    pattern_fill(bytes, 0, len);
    scratch_write(path, bytes, len);
    file_fd = guard_fd(open(path, O_RDWR | O_CLOEXEC));
}

TEST(a_file_keeps_its_place_among_sends)
{
    begin();
    make_file(MIB(4));
    for (int cached = 1; cached >= 0; cached--) {
        probe *p = accept_with((lull_handler){0}, 0);
        probe_do(p, send_around_a_file);
        assert_whole_stream(tls_peer_read_to_end(far), MIB(3) + 12);
        probe_expect_orderly_end(p, MIB(3) + 12);
        fdatasync(file_fd);
        posix_fadvise(file_fd, 0, 0, POSIX_FADV_DONTNEED);
    }
}

TEST(a_file_that_shrinks_never_looks_whole)
{
    begin();
    make_file(MIB(4));
    probe *p = accept_with((lull_handler){.socket_send_buffer = KIB(64)}, 0);
    probe_do(p, send_around_a_file);
    assert_int_equal(ftruncate(file_fd, MIB(2)), 0);
    client_stream stream = tls_peer_read_to_end(far);
    assert_true(stream.intact && stream.error != 0);
    assert_int_equal(probe_outcome(p)->error, -ENODATA);
    assert_true(p->outcome.delivered <= stream.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_close_after_n_bytes_gives_those_and_close_notify),
        GUARDED(the_deadline_after_n_bytes_gives_an_error_and_no_close_notify),
        GUARDED(a_slow_reader_that_keeps_talking_gets_everything),
        GUARDED(the_small_sends_of_a_turn_share_records),
        GUARDED(shared_buffers_share_records_too),
        GUARDED(a_client_that_only_writes_loses_nothing_by_closing),
        GUARDED(a_reply_follows_the_clients_close_notify),
        GUARDED(input_goes_on_after_a_half_close),
        GUARDED(an_eof_without_close_notify_is_an_error_after_the_replies),
        GUARDED(a_damaged_record_ends_the_connection),
        GUARDED(records_arrive_whole_however_they_are_split),
        GUARDED(records_count_towards_the_memory_limit),
        GUARDED(a_paused_connection_keeps_its_input),
        GUARDED(sends_and_a_close_wait_for_the_handshake),
        GUARDED(sends_and_a_close_wait_for_the_rest_of_a_ticket),
        GUARDED(a_ticket_that_is_cut_short_ends_the_wait),
        GUARDED(a_server_that_never_answers_runs_out_of_time),
        GUARDED(what_was_sent_before_a_failed_handshake_is_reported),
        GUARDED(a_client_that_never_finishes_runs_out_of_time_unseen),
        GUARDED(a_refused_client_is_not_reset_before_it_learns_why),
        GUARDED(an_idle_connection_holds_no_record_buffers),
        GUARDED(a_file_keeps_its_place_among_sends),
        GUARDED(a_file_that_shrinks_never_looks_whole),
    };
    CRYPTO_set_mem_functions(counting_malloc, counting_realloc, counting_free);
    return RUN_SUITE(tests);
}

#else

int main(void)
{
    return TLS_SUITE_SKIPPED;
}

#endif
