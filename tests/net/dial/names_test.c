/* Dialling by name: the lookup. */
#include "tests/support/dns/scene.h"
#include "tests/support/net/datagram.h"

#include <netdb.h>
#include <stdio.h>

TEST(a_name_leads_to_its_host_and_early_sends_arrive)
{
    const scene s = scene_with_dns(RULES({.name = "db.test", .addresses = "127.0.0.2"}));
    const peer *far = scene_listen(&s, "127.0.0.2");
    lull_id id;
    const call *c = scene_dial_for_id(&s, " DB.Test", &id);
    assert_int_equal(lull_send_to(s.f->runtime, id, "early", 5), 0);
    reaches(c, far);
    assert_true(client_receives(peer_accept(far), "early"));
    assert_int_equal(s.dns->queries, 2);
}

TEST(localhost_needs_no_server)
{
    const scene s = scene_new(RULES({.name = "*", .addresses = "127.0.0.2"}));
    assert_int_equal(listen(s.held->fd, SOMAXCONN), 0);
    reaches(scene_dial(&s, "localhost"), s.held);
    reaches(scene_dial(&s, "app.LocalHost."), s.held);
    assert_int_equal(s.dns->queries, 0);
}

/* A name that /etc/hosts gives to 127.0.0.1, other than localhost; skips the test if it has none.
 */
static const char *name_in_hosts_file(void)
{
    const char *name = NULL;
    sethostent(0);
    for (const struct hostent *host; !name && (host = gethostent());)
        if (memcmp(host->h_addr_list[0], "\x7f\0\0\1", 4) == 0 &&
            !strstr(host->h_name, "localhost"))
            name = scratch_text("%s", host->h_name);
    endhostent();
    if (!name)
        skip();
    return name;
}

TEST(the_hosts_file_overrules_the_dns_for_both_families)
{
    const char *name = name_in_hosts_file();
    const scene s = scene_with_dns(RULES({.name = "*", .addresses = "::ffff:127.0.0.2"}));
    assert_int_equal(listen(s.held->fd, SOMAXCONN), 0);
    reaches(scene_dial(&s, name), s.held);
    assert_int_equal(s.dns->queries, 0);
}

TEST(a_hosts_file_that_cannot_be_opened_just_now_is_not_overruled)
{
    const char *name = name_in_hosts_file();
    const scene s = scene_with_dns(RULES({"*", "127.0.0.2", NAME_SILENCE, NAME_SILENCE}));
    scene_dial(&s, "db.test."); /* which keeps the socket to the server open */
    WAIT_UNTIL(s.dns->queries == 2);
    process_limit_fds(3);
    fails(scene_dial(&s, name), -EMFILE, "hosts file");
    assert_int_equal(s.dns->queries, 2);
}

TEST(a_build_without_dns_says_so)
{
    if (WITH_DNS)
        skip();
    const scene s = scene_new(RULES({.name = "*", .addresses = "127.0.0.2"}));
    fails(scene_dial(&s, "db.test"), -ENOTSUP, "WITH_DNS=0");
}

TEST(the_search_list_stops_at_the_first_host_with_any_address)
{
    const scene s =
        scene_with_dns(RULES({.name = "db.one.test", .addresses = "127.0.0.2"},
                             {.name = "db.two.test", .addresses = "::ffff:127.0.0.3"},
                             {.name = "www.one.test", .addresses = "", .a = NAME_FAILURE},
                             {.name = "www.two.test", .addresses = "127.0.0.3"}));
    const peer *one = scene_listen(&s, "127.0.0.2"), *two = scene_listen(&s, "127.0.0.3");
    reaches(scene_dial(&s, "db"), one);
    assert_int_equal(s.dns->queries, 2);
    reaches(scene_dial(&s, "www"), two);
    fails(scene_dial(&s, "db."), -ENXIO, "no such host");
}

TEST(a_truncated_answer_is_fetched_over_tcp)
{
    const scene s = scene_with_dns(RULES({.name = "big.test",
                                          .addresses = "127.0.0.2",
                                          .a = NAME_TRUNCATED,
                                          .aaaa = NAME_TRUNCATED}));
    const peer *far = scene_listen(&s, "127.0.0.2");
    reaches(scene_dial(&s, "big.test"), far);
}

TEST(each_failure_has_its_sentence)
{
    const scene s = scene_with_dns(
        RULES({.name = "empty.test", .addresses = ""},
              {.name = "broken.test", .addresses = "", .a = NAME_FAILURE, .aaaa = NAME_FAILURE},
              {.name = "one.test", .addresses = "127.0.0.1"},
              {.name = "three.test", .addresses = "127.0.0.1 127.0.0.2 127.0.0.3"}));
    fails(scene_dial(&s, "none.test"), -ENXIO,
          scratch_text("cannot connect to none.test%s: there is no such host", s.port));
    fails(scene_dial(&s, "empty.test"), -ENXIO, "no such host");
    fails(scene_dial(&s, "broken.test"), -EREMOTEIO, "DNS servers failed");
    fails(scene_dial(&s, "one.test"), -ECONNREFUSED, scratch_text("at 127.0.0.1%s: Conn", s.port));
    fails(scene_dial(&s, "three.test"), -ECONNREFUSED, "all 3 of its addresses failed");
    fails(scene_dial(&s, "127.0.0.1"), -ECONNREFUSED,
          scratch_text("cannot connect to 127.0.0.1%s: Connection refused", s.port));
}

/* The refusal of one query is reported to the send of the next, on the socket that they share. */
TEST(a_server_that_is_not_listening_leaves_no_query_to_time_out)
{
    if (!WITH_DNS)
        skip();
    const scene s = scene_asking(datagram_refusing());
    fails(scene_dial(&s, "db.test"), -EREMOTEIO, "refused");
}

TEST(a_query_that_times_out_leaves_others_alone)
{
    const scene s = scene_with_dns(
        RULES({.name = "lost.test", .addresses = "", .a = NAME_SILENCE, .aaaa = NAME_SILENCE},
              {.name = "db.test", .addresses = "127.0.0.2"}));
    const peer *far = scene_listen(&s, "127.0.0.2");
    call *lost = scene_dial(&s, "lost.test");
    reaches(scene_dial(&s, "db.test"), far);
    fails(lost, -ETIMEDOUT, "no DNS server answered in time");
    reaches(scene_dial(&s, "db.test"), far);
}

TEST(closing_a_dial_leaves_other_lookups_alone)
{
    const scene s = scene_with_dns(
        RULES({.name = "*", .addresses = "127.0.0.2", .a = NAME_HELD, .aaaa = NAME_HELD}));
    const peer *far = scene_listen(&s, "127.0.0.2");
    lull_id ids[2];
    call *first = scene_dial_for_id(&s, "a.test", &ids[0]), *same = scene_dial(&s, "a.test");
    call *alone = scene_dial_for_id(&s, "b.test", &ids[1]), *other = scene_dial(&s, "c.test");
    WAIT_UNTIL(s.dns->queries >= 6);
    for (unsigned i = 0; i < COUNT_OF(ids); i++)
        scene_abort(&s, ids[i]);
    fails(first, -ECONNABORTED, "");
    fails(alone, -ECONNABORTED, "");
    s.dns->released = true;
    reaches(same, far);
    reaches(other, far);
}

typedef struct {
    const scene *s;
    unsigned count, names;
    atomic_uint opens, refusals;
} burst;

static void count_open(lull_conn *conn)
{
    ((burst *)lull_conn_data(conn))->opens++;
    lull_close(conn);
}

static void count_refusal(lull_conn *conn, const lull_outcome *outcome)
{
    if (outcome->error == -EAGAIN && CHECK(strstr(outcome->reason, "1024 names")))
        ((burst *)lull_conn_data(conn))->refusals++;
}

static void dial_burst(void *arg)
{
    static const lull_handler handler = {.on_open = count_open, .on_close = count_refusal};
    burst *b = arg;
    for (unsigned i = 0; i < b->count; i++) {
        char address[LULL_ADDRESS_MAX];
        (void)snprintf(address, sizeof address, "n%u.test%s", i % b->names, b->s->port);
        CHECK_EQUAL(lull_connect(lull_current_worker(), address, &handler, b, NULL), 0);
    }
}

static burst *start_burst(const scene *s, unsigned count, unsigned names)
{
    burst *b = guard_alloc(sizeof *b);
    *b = (burst){.s = s, .count = count, .names = names};
    fixture_call(s->f, 0, dial_burst, b);
    return b;
}

TEST(a_burst_of_dials_to_one_name_shares_its_queries)
{
    const scene s = scene_with_dns(RULES({.name = "*", .addresses = "127.0.0.2"}));
    scene_listen(&s, "127.0.0.2");
    const burst *b = start_burst(&s, 100, 1);
    WAIT_UNTIL(b->opens == 100);
    assert_in_range(s.dns->queries, 2, 99);
}

TEST(lookups_past_the_limit_are_refused_and_none_holds_up_the_exit)
{
    const scene s = scene_with_dns(
        RULES({.name = "*", .addresses = "", .a = NAME_SILENCE, .aaaa = NAME_SILENCE}));
    const burst *b = start_burst(&s, 1024 + 7, 1024 + 7);
    WAIT_UNTIL(b->refusals >= 7);
    fixture_stop(s.f);
    assert_int_equal(b->refusals, 7);
}

TEST(the_exit_cancels_a_dial_that_waits_for_its_name)
{
    const scene s = scene_with_dns(
        RULES({.name = "*", .addresses = "", .a = NAME_SILENCE, .aaaa = NAME_SILENCE}));
    call *c = scene_dial(&s, "lost.test");
    WAIT_UNTIL(s.dns->queries == 2);
    assert_true(fixture_stop(s.f)->clean);
    fails(c, -ECANCELED, "");
}

static int try_servers(const char *servers)
{
    lull_config config;
    lull_runtime *runtime = NULL;
    assert_int_equal(lull_config_init(&config), 0);
    config.workers = 1;
    config.log_level = LULL_LOG_OFF;
    config.dns_servers = servers;
    const int error = lull_runtime_new(&runtime, &config);
    if (!error)
        lull_runtime_free(runtime);
    return error;
}

TEST(a_bad_list_of_servers_fails_the_start)
{
    if (!WITH_DNS)
        skip();
    assert_int_equal(try_servers(" 127.0.0.1, 127.0.0.2:5353 ::1,[::1],[::1]:5353, "), 0);
    static const char *const bad[] = {"dns.test", "127.0.0.1:99999", ",", "127.0.1", "unix:/a"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(try_servers(bad[i]), -EINVAL);
        assert_holds(lull_error(), "LULL_DNS_SERVERS");
    }
}

int main(void)
{
    if (!scene_overrule_resolv_conf())
        return 1;
    const struct CMUnitTest tests[] = {
        GUARDED(a_name_leads_to_its_host_and_early_sends_arrive),
        GUARDED(localhost_needs_no_server),
        GUARDED(the_hosts_file_overrules_the_dns_for_both_families),
        GUARDED(a_hosts_file_that_cannot_be_opened_just_now_is_not_overruled),
        GUARDED(a_build_without_dns_says_so),
        GUARDED(the_search_list_stops_at_the_first_host_with_any_address),
        GUARDED(a_truncated_answer_is_fetched_over_tcp),
        GUARDED(each_failure_has_its_sentence),
        GUARDED(a_server_that_is_not_listening_leaves_no_query_to_time_out),
        GUARDED(a_query_that_times_out_leaves_others_alone),
        GUARDED(closing_a_dial_leaves_other_lookups_alone),
        GUARDED(a_burst_of_dials_to_one_name_shares_its_queries),
        GUARDED(lookups_past_the_limit_are_refused_and_none_holds_up_the_exit),
        GUARDED(the_exit_cancels_a_dial_that_waits_for_its_name),
        GUARDED(a_bad_list_of_servers_fails_the_start),
    };
    return RUN_SUITE(tests);
}
