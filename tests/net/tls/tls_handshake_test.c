/* What the two ends settle on, and what each says when the other breaks the protocol. */
#include "tests/support/tls/tls_meeting.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <sys/socket.h>

TEST(alpn_follows_the_servers_order)
{
    const certificate *own = certificate_local();
    lull_tls_options serving = presenting(own), asking = {.ca_file = own->cert_file};

    serving.alpn = "h3, h2 ,http/1.1";
    lull_tls *server = server_context(serving);
    meetings_begin();
    assert_string_equal(agree(server, client_context(asking), NULL)->server.alpn, "-");
    asking.alpn = "http/1.1,h2";
    const meeting *both = agree(server, client_context(asking), NULL);
    assert_string_equal(both->server.alpn, "h2");
    assert_string_equal(both->client.alpn, "h2");
    asking.alpn = "imap";
    expect_refusal(&meet(server, client_context(asking), NULL)->client, "ALPN");
}

TEST(the_name_picks_the_certificate)
{
    const certificate *root = certificate_authority("root");
    const certificate *wild = certificate_issue(root, "wild", "DNS:*.example.test");
    const certificate *exact = certificate_issue(root, "exact", "DNS:www.example.test");
    const lull_tls_certificate more[] = {{wild->cert_file, wild->key_file},
                                         {exact->cert_file, exact->key_file}};
    lull_tls_options serving = presenting(certificate_issue(root, "first", LOCAL_NAMES));

    serving.more_certificates = more;
    serving.more_certificate_count = COUNT_OF(more);
    lull_tls *server = server_context(serving), *client = trusting(root);
    meetings_begin();
    assert_string_equal(agree(server, client, "WWW.example.test")->client.subject, "CN=exact");
    assert_string_equal(agree(server, client, "mail.example.test")->client.subject, "CN=wild");
    assert_string_equal(agree(server, client, "localhost")->client.subject, "CN=first");
    assert_string_equal(agree(server, client, NULL)->client.subject, "CN=first");
}

TEST(a_name_may_have_a_certificate_of_each_key_type)
{
    const certificate *rsa =
        certificate_new((certificate_request){.names = LOCAL_NAMES, .rsa_bits = 2048});
    lull_tls_options serving = presenting(certificate_local());

    serving.more_certificates = &(lull_tls_certificate){rsa->cert_file, rsa->key_file};
    serving.more_certificate_count = 1;
    const lull_handler handler = {.tls = server_context(serving)};
    fixture *f = meetings_begin();
    const char *address = fixture_listen(f, &handler, NULL);
    for (int i = 0; i < 2; i++) {
        tls_peer *end = tls_peer_new(client_connect(address), (tls_peer_options){0});
        SSL_set_tlsext_host_name(end->ssl, scratch_text("localhost"));
        assert_true(
            SSL_set1_sigalgs_list(end->ssl, scratch_text("%s+SHA256", i ? "RSA-PSS" : "ECDSA")));
        assert_true(tls_peer_handshake(end));
    }
}

TEST(an_adopted_socket_hears_of_its_failed_handshake)
{
    const certificate *local = certificate_local();
    const lull_handler handler =
        meeting_handler(server_context((lull_tls_options){.cert_file = local->cert_file,
                                                          .key_file = local->key_file}),
                        NULL);
    side *seen = guard_alloc(sizeof *seen);
    int pair[2];

    fixture *f = fixture_new();
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    assert_int_equal(lull_adopt(fixture_worker(f, 0), pair[0], &handler, seen, NULL), 0);
    fixture_start(f);
    close(pair[1]);
    WAIT_UNTIL(seen->closed);
    expect_failure(seen, "during the TLS handshake");
}

static void leave_an_error(void *arg)
{
    (void)arg;
    ERR_raise(ERR_LIB_SSL, SSL_R_BAD_LENGTH);
}

static void refused_text(const char *address, const char *text)
{
    int fd = client_connect(address);

    client_send_text(fd, text);
    WAIT_UNTIL(!client_is_silent(fd));
    shutdown(fd, SHUT_WR);
    assert_int_not_equal(client_read_to_end(fd, 0).error, -EAGAIN);
}

TEST(failures_leave_a_healthy_connection_alone)
{
    const lull_handler echo = {.on_data = echo_on_data,
                               .tls = server_context(presenting(certificate_local()))};

    fixture *f = fixture_new();
    f->config.workers = 1;
    f->config.log_level = LULL_LOG_DEBUG;
    const char *address = fixture_serve(f, &echo, NULL);
    tls_peer *healthy = tls_peer_connect(address, 0);

    refused_text(address, "GET / HTTP/1.1\r\n\r\n");
    refused_text(address, "\n");
    refused_text(address, "\x16\x03\x01\xff\xff");
    const tls_peer_options old = {.version = TLS1_1_VERSION};
    assert_false(tls_peer_handshake(tls_peer_new(client_connect(address), old)));
    tls_peer *forger = tls_peer_new(client_connect(address), (tls_peer_options){0});
    SSL_set_tlsext_host_name(forger->ssl, scratch_text("a\nb"));
    assert_false(tls_peer_handshake(forger));
    WAIT_UNTIL(fixture_log_count(f, "it sent plain text") == 2);
    WAIT_UNTIL(fixture_log_count(f, "share no TLS version") == 1);
    WAIT_UNTIL(fixture_log_count(f, "is not printable") == 1);

    /* Half a record makes OpenSSL consult the error queue. */
    ciphertext record = tls_peer_seal(healthy, "fine");
    fixture_call(f, 0, leave_an_error, NULL);
    client_send(healthy->fd, record.bytes, 9);
    fixture_take_turns(f, 0);
    client_send(healthy->fd, record.bytes + 9, record.len - 9);
    assert_true(tls_peer_receives(healthy, "fine"));
}

TEST(a_client_says_that_the_server_spoke_plain_text)
{
    side *seen = guard_alloc(sizeof *seen);
    const peer *far = peer_listen();

    meetings_begin();
    meeting_dial(far->address, trusting(certificate_local()), NULL, seen);
    client_send_text(peer_accept(far), "220 ready\r\n");
    WAIT_UNTIL(seen->closed);
    expect_refusal(seen, "does not speak TLS");
}

TEST(renegotiation_is_refused)
{
    const lull_handler echo = {.on_data = echo_on_data,
                               .tls = server_context(presenting(certificate_local()))};

    fixture *f = meetings_begin();
    tls_peer *end = tls_peer_connect(fixture_listen(f, &echo, NULL), TLS1_2_VERSION);
    assert_true(SSL_renegotiate(end->ssl));
    assert_false(tls_peer_handshake(end));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(alpn_follows_the_servers_order),
        GUARDED(the_name_picks_the_certificate),
        GUARDED(a_name_may_have_a_certificate_of_each_key_type),
        GUARDED(an_adopted_socket_hears_of_its_failed_handshake),
        GUARDED(failures_leave_a_healthy_connection_alone),
        GUARDED(a_client_says_that_the_server_spoke_plain_text),
        GUARDED(renegotiation_is_refused),
    };
    return RUN_SUITE(tests);
}
