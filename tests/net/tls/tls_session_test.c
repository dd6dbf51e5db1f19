/* What a TLS context keeps from one handshake to the next: tickets, and reloaded certificates. */
#include "tests/support/tls/tls_meeting.h"

#include "net/tls/openssl.h"

#include <time.h>

TEST(a_session_resumes_only_under_its_own_name)
{
    const certificate *own = certificate_local();
    lull_tls_options serving = presenting(own);
    lull_tls *server = server_context(serving), *client = trusting(own);

    meetings_begin();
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

/* The server sends a new ticket with its first output, and the mute one has none. */
TEST(a_ticket_is_shown_only_once)
{
    const certificate *own = certificate_local();
    lull_tls *server = server_context(presenting(own)), *client = trusting(own);
    fixture *f = meetings_begin();
    const char *mute = fixture_listen(f, &(lull_handler){.tls = server}, NULL);
    side *seen = guard_alloc(sizeof *seen);

    agree(server, client, "localhost");
    meeting_dial(mute, client, "localhost", seen);
    WAIT_UNTIL(seen->closed);
    assert_true(seen->resumed);
    assert_false(agree(server, client, "localhost")->client.resumed);
}

TEST(a_ticket_does_not_outlive_either_certificate)
{
    const certificate *root = certificate_authority("root"),
                      *leaf = certificate_issue(root, "leaf", LOCAL_NAMES);
    const certificate *brief =
        certificate_new((certificate_request){"brief", LOCAL_NAMES, root, .ends_s = 3});
    const time_t end = time(NULL) + 3;
    lull_tls_options serving = presenting(leaf), asking = presenting(brief);

    serving.ca_file = asking.ca_file = root->cert_file;
    lull_tls *strict = server_context(serving), *member = client_context(asking);
    lull_tls *server = server_context(presenting(brief)), *client = trusting(root);
    meetings_begin();
    agree(strict, member, NULL);
    agree(server, client, NULL);
    WAIT_UNTIL(time(NULL) > end);
    expect_failure(&meet(strict, member, NULL)->client, "our certificate has expired");
    expect_refusal(&meet(server, client, NULL)->client, "the server's certificate has expired");
}

static unsigned take_tickets(struct tls_cache *cache, const char *name, unsigned most)
{
    unsigned count = 0;

    for (SSL_SESSION *ticket; count < most && (ticket = tls_cache_take(cache, name)); count++)
        SSL_SESSION_free(ticket);
    return count;
}

TEST(the_ticket_cache_keeps_the_latest_within_its_limits)
{
    struct tls_cache *cache = tls_cache_new();
    SSL_SESSION *ticket = SSL_SESSION_new();

    assert_true(SSL_SESSION_set_protocol_version(ticket, TLS1_2_VERSION));
    tls_cache_put(cache, "older protocol", ticket);
    assert_true(SSL_SESSION_set_protocol_version(ticket, TLS1_3_VERSION));
    for (int i = 0; i < 2 * TLS_TICKETS; i++)
        tls_cache_put(cache, "busy", ticket);
    assert_int_equal(take_tickets(cache, "busy", TLS_TICKETS), TLS_TICKETS_PER_NAME);
    for (int i = 0; i < TLS_TICKETS; i++) {
        assert_int_equal(take_tickets(cache, "older protocol", 1), 1);
        tls_cache_put(cache, scratch_text("%d", i), ticket);
    }
    for (int i = 0; i < TLS_TICKETS; i++)
        assert_int_equal(take_tickets(cache, scratch_text("%d", i), 2), i != 0);
    SSL_SESSION_free(ticket);
    tls_cache_free(cache);
}

TEST(a_reload_takes_effect_whole_or_not_at_all)
{
    const certificate *root = certificate_authority("root");
    lull_tls *server = server_context(presenting(certificate_issue(root, "old", LOCAL_NAMES)));
    lull_tls_options fresh = presenting(certificate_issue(root, "new", LOCAL_NAMES)),
                     broken = fresh;
    const lull_handler echo = {.on_data = echo_on_data, .tls = server};
    lull_tls *client = trusting(root);

    fixture *f = meetings_begin();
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

    fixture *f = meetings_begin();
    const char *address = fixture_listen(f, &echo, NULL);
    test_thread *thread = thread_start(reload_without_pause, NULL);
    WAIT_UNTIL(reloading.count);
    for (int i = 0; i < 20 || (i < 200 && reloading.count < 20); i++)
        tls_peer_connect(address, 0);
    thread_join(thread);
    lull_tls_free(reloading.tls);
    tls_peer *end = tls_peer_connect(address, 0);
    tls_peer_send_text(end, "later");
    assert_true(tls_peer_receives(end, "later"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_session_resumes_only_under_its_own_name),
        GUARDED(a_ticket_is_shown_only_once),
        GUARDED(a_ticket_does_not_outlive_either_certificate),
        GUARDED(the_ticket_cache_keeps_the_latest_within_its_limits),
        GUARDED(a_reload_takes_effect_whole_or_not_at_all),
        GUARDED(handshakes_go_on_during_reloads_and_after_free),
    };
    return RUN_SUITE(tests);
}
