/* Shutdown over TLS, and tls_echo with other people's clients. */
#include "tests/support/shutdown/exit_rig.h"
#include "tests/support/shutdown/last_call.h"
#include "tests/support/tls/tls_peer.h"

#include <signal.h>
#include <sys/socket.h>

static lull_config *rig_new_secure(void)
{
    lull_tls *tls = server_context(presenting(certificate_local()));
    lull_config *config = rig_new();

    rig->handler.tls = tls;
    return config;
}

static tls_peer *asking(const char *line)
{
    const unsigned before = rig->lines;
    tls_peer *end = tls_peer_connect(rig->address, 0);

    assert_int_equal(tls_peer_send_text(end, line), 0);
    WAIT_UNTIL(rig->lines > before);
    return end;
}

static tls_peer *greeted(void)
{
    tls_peer *end = asking("hello\n");

    assert_true(tls_peer_receives(end, "hello\n"));
    return end;
}

static void deposit(const tls_peer *end, const unsigned char *bytes, size_t len)
{
    assert_int_equal(client_send(end->fd, bytes, len), 0);
    WAIT_UNTIL(client_is_acknowledged(end->fd));
}

static void expect_end_with(tls_peer *end, const char *text)
{
    assert_true(tls_peer_receives(end, text));
    assert_whole_stream(tls_peer_read_to_end(end), 0);
    shutdown(end->fd, SHUT_WR);
}

TEST(the_deadline_counts_whole_records_and_the_peer_sees_an_error)
{
    rig_new_secure();
    rig_start();
    tls_peer *end = asking(scratch_text("send %zu\n", RIG_BIG + 1));
    char record[TLS_PEER_RECORD];
    assert_int_equal(tls_peer_read(end, record), TLS_PEER_RECORD);
    rig_drain();
    assert_true(rig_stays_in(LULL_FLUSHING));
    rig_expire();
    const lull_report *report = rig_wait();

    uint64_t held = TLS_PEER_RECORD;
    int len;
    for (; (len = tls_peer_read(end, record)) > 0; held += (uint64_t)len)
        assert_true(pattern_matches(record, held, (size_t)len));
    assert_int_equal(len, -ECONNRESET);
    assert_int_equal(rig->outcomes[0].error, -ETIMEDOUT);
    assert_int_equal(report->bytes_delivered % TLS_PEER_RECORD, 0);
    assert_in_range(report->bytes_delivered, TLS_PEER_RECORD, held);
    assert_int_equal(report->bytes_cut, RIG_BIG + 1 - report->bytes_delivered);
    assert_false(report->clean);
}

static void handle_signals(void)
{
    CHECK_EQUAL(lull_handle_signals(rig->runtime), 0);
}

TEST(a_slow_reader_that_keeps_talking_outlasts_sigterm)
{
    rig_new_secure()->linger_ns = LATER;
    child *service = rig_fork(handle_signals);
    tls_peer *end = asking(scratch_text("send %zu\n", RIG_BIG));
    child_signal(service, SIGTERM);
    WAIT_UNTIL(rig->drained);
    assert_whole_stream(tls_peer_read_slowly_talking(end), RIG_BIG);
    client_half_close(end->fd);
    assert_int_equal(child_wait(service), 0);
    assert_int_equal(rig->outcomes[0].delivered, RIG_BIG);
}

TEST(unfinished_handshakes_do_not_hold_up_the_exit)
{
    rig_new_secure()->workers = 1;
    rig->handler.drain = LULL_DRAIN_MANUAL;
    rig->handler.handshake_timeout_ns = UINT64_MAX;
    rig_start();
    client_connect(rig->address);
    for (size_t missing = 0; missing <= 50; missing += 50) {
        tls_peer *end = tls_peer_new(client_connect(rig->address), (tls_peer_options){0});
        ciphertext hello = tls_peer_hello(end);
        deposit(end, hello.bytes, hello.len - missing);
    }
    const int refused = client_connect(rig->address);
    client_send_text(refused, "\x16\x03\x01\xff\xff");
    WAIT_UNTIL(fixture_stats(rig->f).connections_opened == 4 && !client_is_silent(refused));
    assert_true(rig_stop()->clean);
    assert_int_equal(rig->opened + rig->drained + rig->closed, 0);
}

TEST(a_client_refused_after_the_cut_does_not_hold_up_the_exit)
{
    rig_new_secure()->workers = 1;
    rig->handler.handshake_timeout_ns = UINT64_MAX;
    rig_start();
    rig_block_worker(0);
    rig_deposit(client_connect(rig->address), "\x16\x03\x01\xff\xff");
    lull_shutdown(rig->runtime);
    WAIT_UNTIL(rig_phase() == LULL_DRAINING);
    rig->unblocked = true;
    assert_true(rig_wait()->clean);
}

TEST(a_handshake_under_way_gets_its_first_message_through)
{
    rig_new_secure()->linger_ns = LATER;
    rig_start();
    tls_peer *end = tls_peer_new(client_connect(rig->address), (tls_peer_options){0});
    WAIT_UNTIL(fixture_stats(rig->f).connections_opened == 1);
    rig_drain();
    assert_true(rig_stays_in(LULL_DRAINING));
    assert_true(tls_peer_handshake(end));
    assert_true(rig_stays_in(LULL_DRAINING));
    tls_peer_send_text(end, "first\n");
    assert_true(tls_peer_receives(end, "first\n"));
    expect_end_with(end, "");
    assert_true(rig_wait()->clean);
    assert_int_equal(rig->drained, 1);
}

TEST(one_that_last_call_ends_is_counted)
{
    rig_new_secure()->linger_ns = LATER;
    rig_start();
    client_connect(rig->address);
    WAIT_UNTIL(fixture_stats(rig->f).connections_opened == 1);
    lull_shutdown(rig->runtime);
    last_call_bring_near(rig->runtime);
    assert_false(rig_wait()->clean);
    assert_int_equal(rig->f->report.clients_unserved, 1);
}

static void take_silently(lull_conn *conn)
{
    (void)conn;
}

TEST(a_cut_upload_gets_no_close_notify)
{
    rig_new_secure();
    rig->act = take_silently;
    rig_start();
    tls_peer *end = greeted();
    assert_int_equal(tls_peer_send_text(end, "act\n"), 0);
    WAIT_UNTIL(rig->lines == 2);
    rig_hold_drain();
    const ciphertext rest = tls_peer_seal(end, "act\n");
    deposit(end, rest.bytes, rest.len - 1);
    rig_end_drain();
    assert_int_equal(tls_peer_read_to_end(end).error, -ECONNRESET);
    assert_int_equal(rig_wait()->clients_reset, 1);
}

TEST(records_in_the_kernel_are_before_the_cut_and_later_ones_are_not)
{
    rig_new_secure()->workers = 1;
    rig_start();
    tls_peer *end = asking("pause\n");
    const lull_id id = rig->id;
    const uint64_t before = fixture_stats(rig->f).bytes_received;
    tls_peer_send_text(end, "kept\n");
    WAIT_UNTIL(fixture_stats(rig->f).bytes_received > before);
    fixture_call(rig->f, 0, rig_note, WORD("disarmed"));
    tls_peer_send_text(end, "unread\n");
    WAIT_UNTIL(client_is_acknowledged(end->fd));

    rig_hold_drain();
    rig_do(id, lull_resume);
    assert_true(tls_peer_receives(end, "kept\nunread\n"));
    tls_peer_send_text(end, "late\n");
    WAIT_UNTIL(fixture_stats(rig->f).bytes_received == before + 17);
    rig_end_drain();
    expect_end_with(end, "");
    assert_int_equal(rig_wait()->input_discarded, 5);
}

TEST(a_record_that_straddles_the_cut_is_completed)
{
    const size_t splits[] = {1, 4, 5, 6, 27};

    rig_new_secure()->linger_ns = LATER;
    rig_start();
    tls_peer *ends[COUNT_OF(splits)];
    ciphertext records[COUNT_OF(splits)];
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        ends[i] = greeted();
        records[i] = tls_peer_seal(ends[i], "begun\nand ");
        deposit(ends[i], records[i].bytes, splits[i]);
    }
    rig_drain();
    assert_true(rig_stays_in(LULL_DRAINING));
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        deposit(ends[i], records[i].bytes + splits[i], records[i].len - splits[i]);
        assert_true(tls_peer_receives(ends[i], "begun\n"));
        tls_peer_send_text(ends[i], "ended\nlate\n");
    }
    for (size_t i = 0; i < COUNT_OF(splits); i++)
        expect_end_with(ends[i], "and ended\n");
    assert_int_equal(rig_wait()->input_discarded, 5 * COUNT_OF(splits));
}

TEST(an_upload_cut_inside_a_record_never_looks_whole)
{
    rig_new_secure();
    rig_start();
    tls_peer *answered = greeted(), *unanswered = tls_peer_connect(rig->address, 0);
    deposit(answered, tls_peer_seal(answered, "never\n").bytes, 9);
    deposit(unanswered, tls_peer_seal(unanswered, "never\n").bytes, 9);
    WAIT_UNTIL(rig->opened == 2);
    rig_drain();
    expect_end_with(answered, "");
    assert_int_equal(tls_peer_read_to_end(unanswered).error, -ECONNRESET);
    assert_true(rig_wait()->clean);
}

static child *spawn_echo(const certificate *own)
{
    return child_spawn_example("tls_echo",
                               STRINGS("--cert", own->cert_file, "--key", own->key_file), NULL);
}

TEST(pythons_ssl_talks_to_tls_echo)
{
    const certificate *own = certificate_local();
    child *service = spawn_echo(own);

    expect_exit(child_spawn(STRINGS("python3", source_path("tests/net/tls/tls_client.py"),
                                    child_address(service), own->cert_file),
                            NULL),
                0);
    child_stop(service);
}

/* With -quiet it waits for the server's end, and fails unless that is a close_notify. */
TEST(s_client_talks_to_tls_echo)
{
    static const char script[] = "echo ping | openssl s_client -quiet -verify_return_error "
                                 "-verify_ip 127.0.0.1 -connect \"$0\" -CAfile \"$1\" \"$2\"";
    const certificate *own = certificate_local();
    child *service = spawn_echo(own), *clients[2];

    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = child_spawn(STRINGS("sh", "-c", script, child_address(service), own->cert_file,
                                         i ? "-tls1_3" : "-tls1_2"),
                                 NULL);
    WAIT_UNTIL(*child_stdout(clients[0]) && *child_stdout(clients[1]));
    child_signal(service, SIGTERM);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        expect_exit(clients[i], 0);
        assert_string_equal(child_stdout(clients[i]), "ping\n");
    }
    expect_exit(service, 0);
}

TEST(tls_echo_says_why_it_cannot_start)
{
    certificate mixed = *certificate_local();

    mixed.key_file = certificate_local()->key_file;
    child *service = spawn_echo(&mixed);
    expect_exit(service, 1);
    assert_holds(child_stderr(service), "does not match the certificate");
    expect_exit(child_spawn_example("tls_echo", STRINGS("--cert"), NULL), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_deadline_counts_whole_records_and_the_peer_sees_an_error),
        GUARDED(a_slow_reader_that_keeps_talking_outlasts_sigterm),
        GUARDED(unfinished_handshakes_do_not_hold_up_the_exit),
        GUARDED(a_client_refused_after_the_cut_does_not_hold_up_the_exit),
        GUARDED(a_handshake_under_way_gets_its_first_message_through),
        GUARDED(one_that_last_call_ends_is_counted),
        GUARDED(a_cut_upload_gets_no_close_notify),
        GUARDED(records_in_the_kernel_are_before_the_cut_and_later_ones_are_not),
        GUARDED(a_record_that_straddles_the_cut_is_completed),
        GUARDED(an_upload_cut_inside_a_record_never_looks_whole),
        GUARDED(pythons_ssl_talks_to_tls_echo),
        GUARDED(s_client_talks_to_tls_echo),
        GUARDED(tls_echo_says_why_it_cannot_start),
    };
    return RUN_SUITE(tests);
}
