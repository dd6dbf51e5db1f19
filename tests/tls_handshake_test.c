/* Who is admitted, what the two ends settle on, and what each says when they cannot. */
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/support/tls_peer.h"

#include <stdio.h>

#if WITH_TLS

#include "net/tls_openssl.h"

#include <openssl/err.h>

#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

enum { FACT_MAX = 300 };

/* What one end saw. "-" stands for NULL. */
typedef struct {
    bool opened, resumed;
    char version[FACT_MAX], alpn[FACT_MAX], name[FACT_MAX], subject[FACT_MAX], reason[FACT_MAX];
    int error;
    atomic_bool closed; /* publishes the rest */
} side;

typedef struct {
    side server, client;
} meeting;

static fixture *f;

static void note(char out[FACT_MAX], const char *fact)
{
    snprintf(out, FACT_MAX, "%s", fact ? fact : "-");
}

static void note_and_greet(lull_conn *conn)
{
    side *seen = lull_conn_data(conn);

    seen->opened = true;
    seen->resumed = lull_conn_tls_resumed(conn);
    note(seen->version, lull_conn_tls_version(conn));
    note(seen->alpn, lull_conn_tls_alpn(conn));
    note(seen->name, lull_conn_tls_server_name(conn));
    note(seen->subject, lull_conn_tls_peer_subject(conn));
    lull_send(conn, "hi", 2);
    lull_close_write(conn);
}

static void note_end(lull_conn *conn, const lull_outcome *outcome)
{
    side *seen = lull_conn_data(conn);

    seen->error = outcome->error;
    note(seen->reason, outcome->reason);
    seen->closed = true;
}

static lull_handler noting(lull_tls *tls, const char *name)
{
    return (lull_handler){
        .on_open = note_and_greet, .on_close = note_end, .tls = tls, .tls_name = name};
}

static void begin(void)
{
    f = fixture_new();
    f->config.log_level = LULL_LOG_DEBUG;
    fixture_start(f);
}

static const char *serve(lull_tls *tls, side *seen)
{
    const lull_handler handler = noting(tls, NULL);
    return fixture_listen(f, &handler, seen);
}

static void dial(const char *address, lull_tls *tls, const char *name, side *seen)
{
    const lull_handler handler = noting(tls, name);
    lull_id id;

    assert_int_equal(lull_connect_id(fixture_worker(f, 0), address, &handler, seen, &id), 0);
}

static const meeting *meet(lull_tls *server, lull_tls *client, const char *name)
{
    meeting *both = guard_alloc(sizeof *both);

    dial(serve(server, &both->server), client, name, &both->client);
    WAIT_UNTIL(both->client.closed);
    if (!both->client.error)
        WAIT_UNTIL(both->server.closed);
    return both;
}

static const meeting *agree(lull_tls *server, lull_tls *client, const char *name)
{
    const meeting *both = meet(server, client, name);

    assert_string_equal(both->client.reason, "");
    assert_string_equal(both->server.reason, "");
    assert_true(both->client.opened && both->server.opened);
    return both;
}

/* Dials plain OpenSSL, which shows what lull would refuse to load. */
static const side *meet_stranger(tls_peer_options options, lull_tls *client)
{
    side *seen = guard_alloc(sizeof *seen);
    const peer *far = peer_listen();

    options.server = true;
    dial(far->address, client, NULL, seen);
    tls_peer *end = tls_peer_new(peer_accept(far), options);
    if (tls_peer_handshake(end))
        tls_peer_goodbye(end);
    WAIT_UNTIL(seen->closed);
    return seen;
}

static void expect_failure(const side *seen, const char *words)
{
    if (!strstr(seen->reason, words))
        fail_msg("\"%s\" lacks \"%s\"", seen->reason, words);
    assert_int_equal(seen->error, -EPROTO);
}

static void expect_refusal(const side *seen, const char *words)
{
    expect_failure(seen, words);
    assert_false(seen->opened);
}

static lull_tls *trusting(const certificate *authority)
{
    return client_context((lull_tls_options){.ca_file = authority->cert_file});
}

static const certificate *authority_named(const char *name)
{
    return certificate_new((certificate_request){.common_name = name});
}

static const certificate *issue(const certificate *issuer, const char *name, const char *names)
{
    return certificate_new((certificate_request){name, names, .issuer = issuer});
}

TEST(an_adopted_socket_hears_of_its_failed_handshake)
{
    const certificate *local = certificate_local();
    const lull_handler handler =
        noting(server_context(
                   (lull_tls_options){.cert_file = local->cert_file, .key_file = local->key_file}),
               NULL);
    side *seen = guard_alloc(sizeof *seen);
    int pair[2];

    f = fixture_new();
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    assert_int_equal(lull_adopt(fixture_worker(f, 0), pair[0], &handler, seen, NULL), 0);
    fixture_start(f);
    close(pair[1]);
    WAIT_UNTIL(seen->closed);
    expect_failure(seen, "during the TLS handshake");
}

TEST(a_client_verifies_the_chain_and_the_name)
{
    const certificate *root = authority_named("root"), *middle = issue(root, "middle", NULL);
    lull_tls *server = server_context(presenting(issue(middle, "leaf", LOCAL_NAMES)));
    lull_tls *client = trusting(root);

    begin();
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
    expect_refusal(&meet(server, trusting(authority_named("root")), NULL)->client, "not trusted");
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
    begin();
    agree(server_context(presenting(own)), client, NULL);
}

TEST(no_name_turns_the_check_off)
{
    const certificate *own = issue(NULL, "leaf", "DNS:www.example.test");
    lull_tls *server = server_context(presenting(own)), *client = trusting(own);

    begin();
    expect_refusal(&meet(server, client, NULL)->client, "does not match the name \"127.0.0.1\"");
    expect_refusal(&meet(server, client, "")->client, "no name to verify");
    expect_refusal(&meet(server, client, ".example.test")->client, "is no host name");
    expect_refusal(&meet(server, client, ".")->client, "is no host name");
}

TEST(verification_can_be_turned_off)
{
    lull_tls *server = server_context(presenting(certificate_local()));
    lull_tls *client = client_context((lull_tls_options){.insecure_skip_verification = true});

    begin();
    assert_string_equal(agree(server, client, "other.test")->client.subject, "-");
}

TEST(a_client_refuses_bad_dates_and_old_versions)
{
    const certificate *root = authority_named("root");
    const certificate *good = issue(root, "leaf", LOCAL_NAMES);
    const certificate *old =
        certificate_new((certificate_request){"leaf", LOCAL_NAMES, root, .ends_s = -60});
    const certificate *early =
        certificate_new((certificate_request){"leaf", LOCAL_NAMES, root, .begins_s = 3600});
    lull_tls *client = trusting(root);

    begin();
    expect_refusal(meet_stranger((tls_peer_options){.identity = old}, client), "has expired");
    expect_refusal(meet_stranger((tls_peer_options){.identity = early}, client), "not yet valid");
    tls_peer_options stranger = {.identity = good, .version = TLS1_1_VERSION};
    expect_refusal(meet_stranger(stranger, client), "share no TLS version");
    stranger.version = TLS1_2_VERSION;
    assert_string_equal(meet_stranger(stranger, client)->version, "TLSv1.2");
}

TEST(a_server_verifies_clients)
{
    const certificate *root = authority_named("root"), *leaf = issue(root, "leaf", LOCAL_NAMES);
    lull_tls_options serving = presenting(leaf);
    lull_tls_options known = presenting(issue(root, "bill\ning", "DNS:billing.test"));
    lull_tls_options unknown = presenting(certificate_local());

    serving.ca_file = known.ca_file = unknown.ca_file = root->cert_file;
    lull_tls *strict = server_context(serving), *member = client_context(known);
    serving.client_certificate_optional = true;
    lull_tls *lenient = server_context(serving);

    begin();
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

TEST(alpn_follows_the_servers_order)
{
    const certificate *own = certificate_local();
    lull_tls_options serving = presenting(own), asking = {.ca_file = own->cert_file};

    serving.alpn = "h3, h2 ,http/1.1";
    lull_tls *server = server_context(serving);
    begin();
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
    const certificate *root = authority_named("root");
    const certificate *wild = issue(root, "wild", "DNS:*.example.test");
    const certificate *exact = issue(root, "exact", "DNS:www.example.test");
    const lull_tls_certificate more[] = {{wild->cert_file, wild->key_file},
                                         {exact->cert_file, exact->key_file}};
    lull_tls_options serving = presenting(issue(root, "first", LOCAL_NAMES));

    serving.more_certificates = more;
    serving.more_certificate_count = COUNT_OF(more);
    lull_tls *server = server_context(serving), *client = trusting(root);
    begin();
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
    begin();
    const char *address = fixture_listen(f, &handler, NULL);
    for (int i = 0; i < 2; i++) {
        tls_peer *end = tls_peer_new(client_connect(address), (tls_peer_options){0});
        SSL_set_tlsext_host_name(end->ssl, scratch_text("localhost"));
        assert_true(
            SSL_set1_sigalgs_list(end->ssl, scratch_text("%s+SHA256", i ? "RSA-PSS" : "ECDSA")));
        assert_true(tls_peer_handshake(end));
    }
}

TEST(a_session_resumes_only_under_its_own_name)
{
    const certificate *own = certificate_local();
    lull_tls_options serving = presenting(own);
    lull_tls *server = server_context(serving), *client = trusting(own);

    begin();
    assert_false(agree(server, client, "localhost")->client.resumed);
    for (int i = 0; i < 3; i++) {
        const meeting *both = agree(server, client, "localhost");
        assert_true(both->client.resumed && both->server.resumed);
        assert_string_equal(both->server.name, "localhost");
    }
    expect_refusal(&meet(server, client, "other.test")->client, "does not match");

    lull_tls *forgetful =
        client_context((lull_tls_options){.ca_file = own->cert_file, .no_resumption = true});
    agree(server, forgetful, NULL);
    assert_false(agree(server, forgetful, NULL)->client.resumed);
    serving.no_resumption = true;
    server = server_context(serving);
    agree(server, client, NULL);
    assert_false(agree(server, client, NULL)->client.resumed);
}

TEST(a_ticket_does_not_outlive_either_certificate)
{
    const certificate *root = authority_named("root"), *leaf = issue(root, "leaf", LOCAL_NAMES);
    const certificate *brief =
        certificate_new((certificate_request){"brief", LOCAL_NAMES, root, .ends_s = 3});
    const time_t end = time(NULL) + 3;
    lull_tls_options serving = presenting(leaf), asking = presenting(brief);

    serving.ca_file = asking.ca_file = root->cert_file;
    lull_tls *strict = server_context(serving), *member = client_context(asking);
    lull_tls *server = server_context(presenting(brief)), *client = trusting(root);
    begin();
    agree(strict, member, NULL);
    agree(server, client, NULL);
    WAIT_UNTIL(time(NULL) > end);
    expect_failure(&meet(strict, member, NULL)->client, "our certificate has expired");
    expect_refusal(&meet(server, client, NULL)->client, "the server's certificate has expired");
}

TEST(the_ticket_cache_keeps_the_names_used_last)
{
    struct tls_cache *cache = tls_cache_new();
    SSL_SESSION *ticket = SSL_SESSION_new();

    for (int i = 0; i <= TLS_CACHE_NAMES; i++) {
        tls_cache_put(cache, scratch_text("%d", i), ticket);
        tls_cache_put(cache, scratch_text("%d", i), ticket);
        SSL_SESSION_free(tls_cache_get(cache, "0"));
    }
    for (int i = 0; i <= TLS_CACHE_NAMES; i++) {
        SSL_SESSION *found = tls_cache_get(cache, scratch_text("%d", i));
        assert_int_equal(found != NULL, i != 1);
        SSL_SESSION_free(found);
    }
    SSL_SESSION_free(ticket);
    tls_cache_free(cache);
}

TEST(a_reload_takes_effect_whole_or_not_at_all)
{
    const certificate *root = authority_named("root");
    lull_tls *server = server_context(presenting(issue(root, "old", LOCAL_NAMES)));
    lull_tls_options fresh = presenting(issue(root, "new", LOCAL_NAMES)), broken = fresh;
    const lull_handler echo = {.on_data = echo_on_data, .tls = server};
    lull_tls *client = trusting(root);

    begin();
    tls_peer *earlier = tls_peer_connect(fixture_listen(f, &echo, NULL), 0);
    broken.key_file = root->key_file;
    assert_int_equal(lull_tls_reload(server, &broken), -EINVAL);
    assert_string_equal(agree(server, client, NULL)->client.subject, "CN=old");
    assert_int_equal(lull_tls_reload(server, &fresh), 0);
    assert_string_equal(agree(server, client, NULL)->client.subject, "CN=new");
    tls_peer_send_text(earlier, "still");
    assert_true(tls_peer_receives(earlier, "still"));
}

static struct {
    lull_tls *tls;
    lull_tls_options options;
    atomic_uint count;
} reloading;

static void reload_without_pause(void *arg)
{
    (void)arg;
    while (thread_is_wanted())
        reloading.count += CHECK_EQUAL(lull_tls_reload(reloading.tls, &reloading.options), 0);
}

TEST(handshakes_go_on_during_reloads_and_after_free)
{
    reloading.options = presenting(certificate_local());
    assert_int_equal(lull_tls_server_new(&reloading.tls, &reloading.options), 0);
    const lull_handler echo = {.on_data = echo_on_data, .tls = reloading.tls};

    begin();
    const char *address = fixture_listen(f, &echo, NULL);
    test_thread *thread = thread_start(reload_without_pause, NULL);
    for (int i = 0; i < 20 || (i < 200 && reloading.count < 20); i++)
        tls_peer_connect(address, 0);
    thread_join(thread);
    lull_tls_free(reloading.tls);
    tls_peer *end = tls_peer_connect(address, 0);
    tls_peer_send_text(end, "later");
    assert_true(tls_peer_receives(end, "later"));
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

    f = fixture_new();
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
    sleep_ns(LULL_MS(20));
    client_send(healthy->fd, record.bytes + 9, record.len - 9);
    assert_true(tls_peer_receives(healthy, "fine"));
}

TEST(a_client_says_that_the_server_spoke_plain_text)
{
    side *seen = guard_alloc(sizeof *seen);
    const peer *far = peer_listen();

    begin();
    dial(far->address, trusting(certificate_local()), NULL, seen);
    client_send_text(peer_accept(far), "220 ready\r\n");
    WAIT_UNTIL(seen->closed);
    expect_refusal(seen, "does not speak TLS");
}

TEST(renegotiation_is_refused)
{
    const lull_handler echo = {.on_data = echo_on_data,
                               .tls = server_context(presenting(certificate_local()))};

    begin();
    tls_peer *end = tls_peer_connect(fixture_listen(f, &echo, NULL), TLS1_2_VERSION);
    assert_true(SSL_renegotiate(end->ssl));
    assert_false(tls_peer_handshake(end));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(an_adopted_socket_hears_of_its_failed_handshake),
        GUARDED(a_client_verifies_the_chain_and_the_name),
        GUARDED(a_client_without_a_ca_file_uses_the_systems),
        GUARDED(no_name_turns_the_check_off),
        GUARDED(verification_can_be_turned_off),
        GUARDED(a_client_refuses_bad_dates_and_old_versions),
        GUARDED(a_server_verifies_clients),
        GUARDED(alpn_follows_the_servers_order),
        GUARDED(the_name_picks_the_certificate),
        GUARDED(a_name_may_have_a_certificate_of_each_key_type),
        GUARDED(a_session_resumes_only_under_its_own_name),
        GUARDED(a_ticket_does_not_outlive_either_certificate),
        GUARDED(the_ticket_cache_keeps_the_names_used_last),
        GUARDED(a_reload_takes_effect_whole_or_not_at_all),
        GUARDED(handshakes_go_on_during_reloads_and_after_free),
        GUARDED(failures_leave_a_healthy_connection_alone),
        GUARDED(a_client_says_that_the_server_spoke_plain_text),
        GUARDED(renegotiation_is_refused),
    };
    return RUN_SUITE(tests);
}

#else

int main(void)
{
    return TLS_SUITE_SKIPPED;
}

#endif
