/* A server that starts serves every client that its certificates could serve. */
#include "tests/support/tls/tls_meeting.h"

#include <openssl/ssl.h>

#include <stdio.h>
#include <time.h>

/* What a client asks for and can use. NULL leaves OpenSSL's default. */
typedef struct {
    const char *name, *signatures, *ciphers, *groups;
    int version;
} wishes;

static const char *serve(fixture *f, const certificate *const *all, size_t count)
{
    lull_tls_certificate *more = guard_alloc(count * sizeof *more);
    lull_tls_options options = presenting(all[0]);

    for (size_t i = 0; i < count; i++)
        more[i] = (lull_tls_certificate){all[i]->cert_file, all[i]->key_file};
    options.more_certificates = more + 1;
    options.more_certificate_count = count - 1;
    return fixture_listen(f, &(lull_handler){.tls = server_context(options)}, NULL);
}

/* The common name of the certificate that the client gets, or "none". */
static const char *shown(const char *address, wishes client)
{
    tls_peer *end =
        tls_peer_new(client_connect(address), (tls_peer_options){.version = client.version});
    char subject[100];

    if (client.name)
        assert_true(SSL_set_tlsext_host_name(end->ssl, scratch_text("%s", client.name)));
    if (client.signatures)
        assert_true(SSL_set1_sigalgs_list(end->ssl, scratch_text("%s", client.signatures)));
    if (client.groups)
        assert_true(SSL_set1_groups_list(end->ssl, scratch_text("%s", client.groups)));
    if (client.ciphers)
        assert_true(SSL_set_cipher_list(end->ssl, client.ciphers));
    if (!tls_peer_handshake(end))
        return "none";
    X509_NAME_oneline(X509_get_subject_name(SSL_get0_peer_certificate(end->ssl)), subject,
                      sizeof subject);
    return scratch_text("%s", subject + strlen("/CN="));
}

static const certificate *with_rsa(const char *name, const char *names)
{
    return certificate_new((certificate_request){name, names, .rsa_bits = 2048});
}

TEST(a_name_is_found_however_it_is_spelt)
{
    static const char *const cases[][2] = {
        {"www.example.test.", "exact"},
        {"WWW.Example.TEST.", "exact"},
        {"mail.example.test.", "wild"},
        {"a_b.example.test", "wild"},
        {"app.internal", "wild"},
        {"a.b.example.test", "first"},
        {"example.test", "first"},
        {".example.test", "first"},
        {"www.example.test..", "first"},
        {".", "first"},
        {"192.0.2.7", "address"},
        {"Plain.test.", "plain.test"},
        {"wild", "first"},
    };
    const certificate *const all[] = {
        certificate_issue(NULL, "first", LOCAL_NAMES),
        certificate_issue(NULL, "wild", "DNS:*.Example.test,DNS:*.internal"),
        certificate_issue(NULL, "exact", "DNS:other.test,DNS:www.example.test"),
        certificate_issue(NULL, "address", "IP:192.0.2.7"),
        certificate_issue(NULL, "plain.test", ""),
    };
    const char *address = serve(meetings_begin(), all, COUNT_OF(all));

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++)
            assert_string_equal(shown(address, (wishes){cases[i][0], .version = version}),
                                cases[i][1]);
}

TEST(a_client_without_a_name_gets_a_key_that_it_can_use)
{
    const certificate *const all[] = {certificate_issue(NULL, "ecdsa", LOCAL_NAMES),
                                      with_rsa("unrelated", "DNS:other.test"),
                                      with_rsa("rsa", "DNS:localhost")};
    const char *address = serve(meetings_begin(), all, COUNT_OF(all));

    assert_string_equal(shown(address, (wishes){0}), "ecdsa");
    assert_string_equal(shown(address, (wishes){.signatures = "RSA-PSS+SHA256"}), "rsa");
    assert_string_equal(shown(address, (wishes){"unknown.test", .signatures = "RSA-PSS+SHA256"}),
                        "rsa");
    assert_string_equal(shown(address, (wishes){.ciphers = "aRSA", .version = TLS1_2_VERSION}),
                        "rsa");
    assert_string_equal(
        shown(address, (wishes){.signatures = "RSA+SHA256", .version = TLS1_2_VERSION}), "rsa");
}

TEST(a_wildcard_serves_a_client_that_cannot_use_the_exact_name)
{
    const certificate *const all[] = {certificate_local(),
                                      certificate_issue(NULL, "wild", "DNS:*.example.test"),
                                      with_rsa("exact", "DNS:www.example.test")};
    const char *address = serve(meetings_begin(), all, COUNT_OF(all)), *name = "www.example.test";

    assert_string_equal(shown(address, (wishes){.name = name}), "exact");
    assert_string_equal(shown(address, (wishes){name, .version = TLS1_2_VERSION}), "exact");
    assert_string_equal(shown(address, (wishes){name, .signatures = "ECDSA+SHA256"}), "wild");
    assert_string_equal(
        shown(address, (wishes){name, .ciphers = "aECDSA", .version = TLS1_2_VERSION}), "wild");
}

TEST(a_name_may_have_a_certificate_for_each_curve)
{
    const certificate *const all[] = {
        certificate_new((certificate_request){"384", LOCAL_NAMES, .curve = "P-384"}),
        certificate_issue(NULL, "256", LOCAL_NAMES)};
    const char *address = serve(meetings_begin(), all, COUNT_OF(all));

    for (int named = 0; named < 2; named++) {
        const char *name = named ? "localhost" : NULL;
        assert_string_equal(shown(address, (wishes){.name = name}), "384");
        assert_string_equal(shown(address, (wishes){name, .version = TLS1_2_VERSION}), "384");
        assert_string_equal(shown(address, (wishes){name, .signatures = "ECDSA+SHA256"}), "256");
        assert_string_equal(
            shown(address, (wishes){name, .groups = "P-256", .version = TLS1_2_VERSION}), "256");
    }
}

TEST(a_certificate_that_expires_gives_way_to_one_that_has_not)
{
    const certificate *const all[] = {
        certificate_new((certificate_request){"brief", LOCAL_NAMES, .ends_s = 3}),
        certificate_issue(NULL, "lasting", LOCAL_NAMES)};
    const time_t end = time(NULL) + 3;
    const char *address = serve(meetings_begin(), all, COUNT_OF(all));

    WAIT_UNTIL(time(NULL) > end);
    assert_string_equal(shown(address, (wishes){.name = "localhost"}), "lasting");
    assert_string_equal(shown(address, (wishes){0}), "lasting");
}

/* Has one authority's client connect, and returns how many names of authorities it was sent. */
static int names_sent_for(fixture *f, const char *ca_file, const certificate *client, int version)
{
    lull_tls_options options = presenting(client);

    options.ca_file = ca_file;
    const lull_handler echo = {.on_data = echo_on_data, .tls = server_context(options)};
    tls_peer *end = tls_peer_new(client_connect(fixture_listen(f, &echo, NULL)),
                                 (tls_peer_options){.identity = client, .version = version});
    assert_true(tls_peer_handshake(end));
    assert_int_equal(tls_peer_send_text(end, "admitted"), 0);
    assert_true(tls_peer_receives(end, "admitted"));
    const STACK_OF(X509_NAME) *names = SSL_get0_peer_CA_list(end->ssl);
    return names ? sk_X509_NAME_num(names) : 0;
}

TEST(any_number_of_authorities_may_vouch_for_clients)
{
    static const struct {
        int authorities, names;
    } steps[] = {{100, 100}, {300, 0}, {600, 0}}; /* 12, 37 and 75 KiB of names */
    const char *ca_file = scratch_path("authorities.pem"), *name = "";
    fixture *f = meetings_begin();
    int count = 0;

    for (int i = 0; i < 54; i++)
        name = scratch_text("%s\xc3\xa9", name);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        FILE *file = fopen(ca_file, "ae");
        const certificate *last = NULL;
        assert_non_null(file);
        for (; count < steps[i].authorities; count++) {
            last = certificate_authority(scratch_text("%s %d", name, count));
            fputs(scratch_read_text(last->cert_file), file);
        }
        fclose(file);
        const certificate *client = certificate_issue(last, "client", LOCAL_NAMES);
        assert_int_equal(names_sent_for(f, ca_file, client, TLS1_2_VERSION), steps[i].names);
        assert_int_equal(names_sent_for(f, ca_file, client, TLS1_3_VERSION), steps[i].names);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_name_is_found_however_it_is_spelt),
        GUARDED(a_client_without_a_name_gets_a_key_that_it_can_use),
        GUARDED(a_wildcard_serves_a_client_that_cannot_use_the_exact_name),
        GUARDED(a_name_may_have_a_certificate_for_each_curve),
        GUARDED(a_certificate_that_expires_gives_way_to_one_that_has_not),
        GUARDED(any_number_of_authorities_may_vouch_for_clients),
    };
    return RUN_SUITE(tests);
}
