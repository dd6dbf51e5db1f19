/* The promise over TLS: records, counts, close_notify and truncation. */
#include "tests/support/tls/tls_rig.h"

#include <openssl/ssl.h>

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>

static const int VERSIONS[] = {TLS1_2_VERSION, TLS1_3_VERSION};

TEST(a_close_after_n_bytes_gives_those_and_close_notify)
{
    const size_t sizes[] = {0,       1,           KIB(16) - 1, KIB(16),      KIB(16) + 1,
                            KIB(32), KIB(32) + 1, KIB(240),    KIB(240) + 1, MIB(1) - 1};

    tls_rig_start();
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(VERSIONS); i++) {
        probe *p = tls_rig_accept((lull_handler){0}, VERSIONS[i % 2]);
        assert_int_equal(probe_send(p, sizes[i / 2]), 0);
        probe_do(p, lull_close);
        assert_whole_stream(tls_peer_read_to_end(tls_rig.far), sizes[i / 2]);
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

    tls_rig_start();
    for (size_t i = 0; i < CASES; i++) {
        probes[i] = tls_rig_accept((lull_handler){.drain = LULL_DRAIN_MANUAL}, VERSIONS[i % 2]);
        ends[i] = tls_rig.far;
        assert_int_equal(probe_send(probes[i], sizes[i / 2]), 0);
    }
    lull_shutdown_within(tls_rig.f->runtime, 0, LULL_MS(20));
    assert_int_equal(fixture_wait(tls_rig.f)->connections_cut, CASES);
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
    tls_rig_start();
    probe *p = tls_rig_accept((lull_handler){0}, 0);
    probe_send(p, MIB(8));
    probe_do(p, lull_close);
    assert_whole_stream(tls_peer_read_slowly_talking(tls_rig.far), MIB(8));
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

    tls_rig_start();
    probe_do(tls_rig_accept((lull_handler){0}, 0), send_many_small);
    assert_int_equal(tls_peer_read(tls_rig.far, record), TLS_PEER_RECORD);
    assert_true(pattern_matches(record, 0, TLS_PEER_RECORD));
    assert_int_equal(tls_peer_read(tls_rig.far, record), 20000 - TLS_PEER_RECORD);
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

    tls_rig_start();
    probe_do(tls_rig_accept((lull_handler){0}, 0), send_many_shared);
    assert_int_equal(tls_peer_read(tls_rig.far, record), 27 * 600);
}

static void upload(void *arg)
{
    CHECK_EQUAL(tls_peer_send_pattern(arg, 0, MIB(4)), 0);
    CHECK_EQUAL(tls_peer_goodbye(arg), 0);
}

TEST(a_client_that_only_writes_loses_nothing_by_closing)
{
    tls_rig_start();
    probe *p = tls_rig_listen((lull_handler){.on_data = probe_on_data});
    tls_peer *end = tls_peer_new(client_try_connect(tls_rig.f->address, 0), (tls_peer_options){0});
    assert_true(tls_peer_handshake(end));
    upload(end);
    close(end->fd);
    assert_int_equal(probe_outcome(p)->error, 0);
    assert_int_equal(p->received, MIB(4));

    /* The loss needs unread bytes at the client, and comes only now and then. */
    p = tls_rig_accept((lull_handler){0}, TLS1_3_VERSION);
    probe_settle(p);
    assert_true(client_is_silent(p->fd));
}

TEST(a_reply_follows_the_clients_close_notify)
{
    tls_rig_start();
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        probe *p = tls_rig_accept((lull_handler){.on_data = probe_on_data, .on_eof = probe_on_eof},
                                  VERSIONS[i]);
        tls_peer_send_pattern(tls_rig.far, 0, 100);
        tls_peer_goodbye(tls_rig.far);
        if (i)
            client_half_close(p->fd);
        WAIT_UNTIL(p->eofs);
        assert_int_equal(p->received, 100);
        probe_send(p, MIB(2));
        probe_do(p, lull_close);
        assert_whole_stream(tls_peer_read_to_end(tls_rig.far), MIB(2));
        probe_expect_orderly_end(p, MIB(2));
    }
}

TEST(input_goes_on_after_a_half_close)
{
    tls_rig_start();
    probe *p = tls_rig_accept((lull_handler){.on_data = probe_on_data}, 0);
    probe_send(p, 100);
    probe_do(p, lull_close_write);
    assert_whole_stream(tls_peer_read_to_end(tls_rig.far), 100);
    upload(tls_rig.far);
    probe_expect_orderly_end(p, 100);
    assert_int_equal(p->received, MIB(4));
}

TEST(an_eof_without_close_notify_is_an_error_after_the_replies)
{
    tls_rig_start();
    for (size_t kept = 0; kept < 8; kept++) {
        probe *p = tls_rig_accept((lull_handler){.on_eof = probe_on_eof}, VERSIONS[kept % 2]);
        probe_send(p, MIB(1));
        client_send(p->fd, tls_peer_seal(tls_rig.far, "cut").bytes, kept);
        client_half_close(p->fd);
        client_stream stream = tls_peer_read_to_end(tls_rig.far);
        assert_true(stream.bytes == MIB(1) && stream.intact && stream.error != 0);
        probe_expect_failure(p, -EPROTO, "without close_notify");
        assert_int_equal(p->outcome.delivered, MIB(1));
        assert_int_equal(p->eofs, 0);
    }
}

TEST(a_damaged_record_ends_the_connection)
{
    tls_rig_start();
    probe *p = tls_rig_accept((lull_handler){.on_data = probe_on_data}, 0);
    tls_peer_send_pattern(tls_rig.far, 0, 100);
    tls_peer_seal(tls_rig.far, "lost on the way");
    tls_peer_send_pattern(tls_rig.far, 100, 100);
    probe_expect_failure(p, -EPROTO, "damaged or forged");
    assert_int_equal(p->received, 100);
    assert_int_not_equal(tls_peer_read_to_end(tls_rig.far).error, 0);
}

TEST(records_arrive_whole_however_they_are_split)
{
    tls_rig_start();
    const probe *p = tls_rig_accept((lull_handler){.on_data = echo_on_data}, 0);
    for (size_t split = 1; split < 27; split++) {
        ciphertext record = tls_peer_seal(tls_rig.far, "split");
        client_send(tls_rig.far->fd, record.bytes, split);
        fixture_take_turns(p->f, lull_worker_index(p->worker));
        client_send(tls_rig.far->fd, record.bytes + split, record.len - split);
        assert_true(tls_peer_receives(tls_rig.far, "split"));
        assert_true(SSL_key_update(tls_rig.far->ssl, SSL_KEY_UPDATE_REQUESTED));
        assert_true(tls_peer_handshake(tls_rig.far));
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
TEST(sessions_and_records_count_towards_the_memory_limit)
{
    probe **subscribers = guard_alloc(SUBSCRIBERS * sizeof(probe *));

    tls_rig.serving = server_context(presenting(certificate_local()));
    tls_rig.f = fixture_new();
    tls_rig.f->config.workers = 1;
    tls_rig.f->config.memory_limit = MIB(2);
    fixture_start(tls_rig.f);
    for (size_t i = 0; i < SUBSCRIBERS; i++)
        subscribers[i] = tls_rig_accept((lull_handler){.socket_send_buffer = KIB(4)}, 0);
    const uint64_t idle = fixture_stats(tls_rig.f).memory_held;
    assert_true(idle >= SUBSCRIBERS * KIB(16));
    fixture_call(tls_rig.f, 0, broadcast, subscribers);
    fixture_take_turns(tls_rig.f, 0);
    assert_in_range(fixture_stats(tls_rig.f).memory_held, idle + KIB(256) + SUBSCRIBERS * KIB(16),
                    MIB(2) + KIB(512));
}

TEST(a_paused_connection_keeps_its_input)
{
    tls_rig_start();
    probe *p = tls_rig_accept((lull_handler){.on_data = probe_on_data, .on_eof = probe_on_eof}, 0);
    probe_do(p, lull_pause);
    test_thread *sender = thread_start(upload, tls_rig.far);
    probe_settle(p);
    assert_int_equal(p->received, 0);
    probe_do(p, lull_resume);
    thread_join(sender);
    WAIT_UNTIL(p->eofs);
    assert_int_equal(p->received, MIB(4));
    probe_do(p, lull_close);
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
    assert_true(SSL_free_buffers(tls_rig.far->ssl));
    WAIT_UNTIL(large_blocks == usual);
}

TEST(an_idle_connection_holds_no_record_buffers)
{
    tls_rig_start();
    const int usual = large_blocks;
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        tls_rig_accept((lull_handler){.on_data = echo_on_data}, VERSIONS[i]);
        expect_no_more_blocks_than(usual);
        for (int round = 0; round < 2; round++) {
            tls_peer_send_text(tls_rig.far, "ping");
            assert_true(tls_peer_receives(tls_rig.far, "ping"));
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

TEST(a_file_keeps_its_place_among_sends)
{
    tls_rig_start();
    file_fd = scratch_pattern_file(MIB(4));
    for (int cached = 1; cached >= 0; cached--) {
        probe *p = tls_rig_accept((lull_handler){0}, 0);
        probe_do(p, send_around_a_file);
        assert_whole_stream(tls_peer_read_to_end(tls_rig.far), MIB(3) + 12);
        probe_expect_orderly_end(p, MIB(3) + 12);
        fdatasync(file_fd);
        posix_fadvise(file_fd, 0, 0, POSIX_FADV_DONTNEED);
    }
}

TEST(a_file_that_shrinks_never_looks_whole)
{
    tls_rig_start();
    file_fd = scratch_pattern_file(MIB(4));
    probe *p = tls_rig_accept((lull_handler){.socket_send_buffer = KIB(64)}, 0);
    probe_do(p, send_around_a_file);
    assert_int_equal(ftruncate(file_fd, MIB(2)), 0);
    client_stream stream = tls_peer_read_to_end(tls_rig.far);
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
        GUARDED(sessions_and_records_count_towards_the_memory_limit),
        GUARDED(a_paused_connection_keeps_its_input),
        GUARDED(an_idle_connection_holds_no_record_buffers),
        GUARDED(a_file_keeps_its_place_among_sends),
        GUARDED(a_file_that_shrinks_never_looks_whole),
    };
    CRYPTO_set_mem_functions(counting_malloc, counting_realloc, counting_free);
    return RUN_SUITE(tests);
}
