/* No AES-GCM key seals more than it safely can. The tests move a session's counts to just below
 * the limits, which would take minutes to reach. */
#include "tests/support/tls/tls_meeting.h"

#include "net/tls/openssl.h"
#include "net/tls/transport.h"

#include <sys/socket.h>

static side server;
static unsigned updates_seen;

/* An echo. "wear" leaves the key room for two short records, that echo included. */
static size_t echo_and_wear(lull_conn *conn, const void *data, size_t len)
{
    struct tls_session *session = tls_transport_session(conn);

    if (len == strlen("wear") && !memcmp(data, "wear", len)) {
        session->records_sealed = TLS_RECORDS_PER_KEY - 2;
        if (SSL_version(session->ssl) == TLS1_2_VERSION)
            session->blocks_sealed = TLS_1_2_BLOCKS_MAX - 4;
    }
    if (len == strlen("many") && !memcmp(data, "many", len))
        session->records_sealed = 4 * TLS_RECORDS_PER_KEY;
    return echo_on_data(conn, data, len);
}

static void count_updates(int sent, int version, int type, const void *bytes, size_t len, SSL *ssl,
                          void *arg)
{
    (void)version, (void)len, (void)ssl, (void)arg;
    updates_seen +=
        !sent && type == SSL3_RT_HANDSHAKE && *(const unsigned char *)bytes == SSL3_MT_KEY_UPDATE;
}

static tls_peer *connect_with(int version, const char *ciphers)
{
    const lull_handler handler = {.on_data = echo_and_wear,
                                  .on_close = meeting_handler(NULL, NULL).on_close,
                                  .tls = server_context(presenting(certificate_local()))};

    memset(&server, 0, sizeof server);
    updates_seen = 0;
    tls_peer *end =
        tls_peer_new(client_connect(fixture_listen(meetings_begin(), &handler, &server)),
                     (tls_peer_options){.version = version});
    assert_true(SSL_set_cipher_list(end->ssl, ciphers));
    SSL_set_msg_callback(end->ssl, count_updates);
    assert_true(tls_peer_handshake(end));
    return end;
}

static void expect_echo(tls_peer *end, const char *text)
{
    assert_int_equal(tls_peer_send_text(end, text), 0);
    assert_true(tls_peer_receives(end, text));
}

TEST(tls_1_3_changes_its_key_each_time_that_it_is_worn)
{
    tls_peer *end = connect_with(TLS1_3_VERSION, "AESGCM");

    for (unsigned round = 0; round < 3; round++) {
        expect_echo(end, "wear");
        expect_echo(end, "last");
        assert_int_equal(updates_seen, round);
        expect_echo(end, "new");
        expect_echo(end, "next");
        assert_int_equal(updates_seen, round + 1);
    }
}

TEST(a_key_changes_while_half_a_record_has_come)
{
    tls_peer *end = connect_with(TLS1_3_VERSION, "AESGCM");
    const ciphertext first = tls_peer_seal(end, "many"), second = tls_peer_seal(end, "whole");
    unsigned char *both = guard_alloc(first.len + second.len);

    memcpy(mempcpy(both, first.bytes, first.len), second.bytes, second.len);
    assert_int_equal(client_send(end->fd, both, first.len + 9), 0);
    assert_true(tls_peer_receives(end, "many"));
    assert_int_equal(updates_seen, 1);
    assert_int_equal(client_send(end->fd, second.bytes + 9, second.len - 9), 0);
    assert_true(tls_peer_receives(end, "whole"));
}

TEST(tls_1_2_ends_with_an_error_at_the_limit_of_its_key)
{
    tls_peer *end = connect_with(TLS1_2_VERSION, "AESGCM");

    expect_echo(end, "many"); /* short records wear it little */
    expect_echo(end, "wear");
    expect_echo(end, "last");
    assert_int_equal(tls_peer_send_text(end, "more"), 0);
    const client_stream rest = tls_peer_read_to_end(end);
    assert_int_equal(rest.bytes, 0);
    assert_int_not_equal(rest.error, 0);
    shutdown(end->fd, SHUT_WR);
    WAIT_UNTIL(server.closed);
    expect_failure(&server, "TLS 1.2 cannot change keys");
}

TEST(chacha20_has_no_such_limit)
{
    tls_peer *end = connect_with(TLS1_2_VERSION, "CHACHA20");

    expect_echo(end, "wear");
    for (int i = 0; i < 4; i++)
        expect_echo(end, "more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(tls_1_3_changes_its_key_each_time_that_it_is_worn),
        GUARDED(a_key_changes_while_half_a_record_has_come),
        GUARDED(tls_1_2_ends_with_an_error_at_the_limit_of_its_key),
        GUARDED(chacha20_has_no_such_limit),
    };
    return RUN_SUITE(tests);
}
