/* Whom each end of a TLS connection admits, and what it says when it does not. */
#include "tests/support/tls/tls_meeting.h"

#include <openssl/ssl.h>

#include <stdlib.h>

/* Dials plain OpenSSL, which shows what lull would refuse to load. */
static const side *meet_stranger(tls_peer_options options, lull_tls *client)
{
    side *seen = guard_alloc(sizeof *seen);
    const peer *far = peer_listen();

    options.server = true;
    meeting_dial(far->address, client, NULL, seen);
    tls_peer *end = tls_peer_new(peer_accept(far), options);
    if (tls_peer_handshake(end))
        tls_peer_goodbye(end);
    WAIT_UNTIL(seen->closed);
    return seen;
}

TEST(a_client_verifies_the_chain_and_the_name)
{
    const certificate *root = certificate_authority("root"),
                      *middle = certificate_issue(root, "middle", NULL);
    lull_tls *server = server_context(presenting(certificate_issue(middle, "leaf", LOCAL_NAMES)));
    lull_tls *client = trusting(root);

    fixture *f = meetings_begin();
    const meeting *both = agree(server, client, "localhost.");
    assert_string_equal(both->client.subject, "CN=leaf");
    assert_string_equal(both->client.version, "TLSv1.3");
    assert_string_equal(both->server.name, "localhost");
    assert_string_equal(both->server.subject, "-");
    assert_string_equal(agree(server, client, NULL)->server.name, "-");
    agree(server, client, "[::1]");
    agree(server, trusting(middle), NULL);

    expect_refusal(&meet(server, client, "other.test")->client,
                   "does not match the name \"other.test\"");
    expect_refusal(&meet(server, client, "127.0.0.2")->client, "does not match the name");
    expect_refusal(&meet(server, trusting(certificate_authority("root")), NULL)->client,
                   "not trusted");
    expect_refusal(&meet(server, client_context((lull_tls_options){0}), NULL)->client,
                   "the server's certificate is not trusted");
    WAIT_UNTIL(fixture_log_count(f, "does not trust our certificate"));
}

TEST(a_client_without_a_ca_file_uses_the_systems)
{
    const certificate *own = certificate_local();

    setenv("SSL_CERT_FILE", own->cert_file, 1);
    lull_tls *client = client_context((lull_tls_options){0});
    unsetenv("SSL_CERT_FILE");
    meetings_begin();
    agree(server_context(presenting(own)), client, NULL);
}

TEST(no_name_turns_the_check_off)
{
    const certificate *own = certificate_issue(NULL, "leaf", "DNS:www.example.test");
    lull_tls *server = server_context(presenting(own)), *client = trusting(own);

    meetings_begin();
    expect_refusal(&meet(server, client, NULL)->client, "does not match the name \"127.0.0.1\"");
    expect_refusal(&meet(server, client, "")->client, "no name to verify");
    expect_refusal(&meet(server, client, ".example.test")->client, "is no host name");
    expect_refusal(&meet(server, client, ".")->client, "is no host name");
}

TEST(verification_can_be_turned_off)
{
    lull_tls *server = server_context(presenting(certificate_local()));
    lull_tls *client = client_context((lull_tls_options){.insecure_skip_verification = true});

    meetings_begin();
    assert_string_equal(agree(server, client, "other.test")->client.subject, "-");
}

TEST(a_client_refuses_bad_dates_and_old_versions)
{
    const certificate *root = certificate_authority("root");
    const certificate *good = certificate_issue(root, "leaf", LOCAL_NAMES);
    const certificate *old =
        certificate_new((certificate_request){"leaf", LOCAL_NAMES, root, .ends_s = -60});
    const certificate *early =
        certificate_new((certificate_request){"leaf", LOCAL_NAMES, root, .begins_s = 3600});
    lull_tls *client = trusting(root);

    meetings_begin();
    expect_refusal(meet_stranger((tls_peer_options){.identity = old}, client), "has expired");
    expect_refusal(meet_stranger((tls_peer_options){.identity = early}, client), "not yet valid");
    tls_peer_options stranger = {.identity = good, .version = TLS1_1_VERSION};
    expect_refusal(meet_stranger(stranger, client), "share no TLS version");
    stranger.version = TLS1_2_VERSION;
    assert_string_equal(meet_stranger(stranger, client)->version, "TLSv1.2");
}

TEST(a_server_verifies_clients)
{
    const certificate *root = certificate_authority("root"),
                      *leaf = certificate_issue(root, "leaf", LOCAL_NAMES);
    lull_tls_options serving = presenting(leaf);
    lull_tls_options known = presenting(certificate_issue(root, "bill\ning", "DNS:billing.test"));
    lull_tls_options unknown = presenting(certificate_local());

    serving.ca_file = known.ca_file = unknown.ca_file = root->cert_file;
    lull_tls *strict = server_context(serving), *member = client_context(known);
    serving.client_certificate_optional = true;
    lull_tls *lenient = server_context(serving);

    fixture *f = meetings_begin();
    assert_string_equal(agree(strict, member, NULL)->server.subject, "CN=bill\\0Aing");
    const meeting *again = agree(strict, member, NULL);
    assert_true(again->server.resumed);
    assert_string_equal(again->server.subject, "CN=bill\\0Aing");
    assert_string_equal(agree(lenient, trusting(root), NULL)->server.subject, "-");

    const meeting *bare = meet(strict, trusting(root), NULL);
    const meeting *forged = meet(lenient, client_context(unknown), NULL);
    expect_failure(&bare->client, "demands a client certificate");
    expect_failure(&forged->client, "does not trust our certificate");
    WAIT_UNTIL(fixture_log_count(f, "the client sent no certificate"));
    WAIT_UNTIL(fixture_log_count(f, "the client's certificate is not trusted"));
    fixture_stop(f);
    assert_false(bare->server.opened || forged->server.opened || bare->server.closed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_client_verifies_the_chain_and_the_name),
        GUARDED(a_client_without_a_ca_file_uses_the_systems),
        GUARDED(no_name_turns_the_check_off),
        GUARDED(verification_can_be_turned_off),
        GUARDED(a_client_refuses_bad_dates_and_old_versions),
        GUARDED(a_server_verifies_clients),
    };
    return RUN_SUITE(tests);
}
