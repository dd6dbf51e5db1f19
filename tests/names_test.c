/* Dialling by name: the lookup, and the race between a name's addresses. */
#include "tests/support/datagram.h"
#include "tests/support/name_server.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#define RULES(...) ((const name_rule[]){__VA_ARGS__, {0}})

typedef struct {
    probe p;
    char reached[LULL_ADDRESS_MAX], reason[512];
    uint64_t began_ns, opened_ns;
} call;

/* Every host in a test has the same port, which is held on 127.0.0.1 and refuses there. */
typedef struct {
    fixture *f;
    name_server *dns;
    const peer *held;
    const char *port; /* with its colon */
} scene;

static scene scene_asking(const char *servers)
{
    scene s = {.held = peer_refusing()};
    s.port = strchr(s.held->address, ':');
    s.f = fixture_new();
    s.f->config.dns_servers = servers;
    s.f->config.workers = 1;
    fixture_start(s.f);
    return s;
}

static scene scene_new(const name_rule *rules)
{
    name_server *dns = name_server_start(rules);
    scene s = scene_asking(dns->address);
    s.dns = dns;
    return s;
}

static scene scene_with_dns(const name_rule *rules)
{
    if (!WITH_DNS)
        skip();
    return scene_new(rules);
}

static const peer *listen_at(const scene *s, const char *ip)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(s->port + 1, NULL, 10))};
    peer *far = guard_alloc(sizeof *far);
    far->fd = guard_fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    client_prepare(far->fd);
    (void)snprintf(far->address, sizeof far->address, "%s%s", ip, s->port);
    assert_int_equal(inet_pton(AF_INET, ip, &address.sin_addr), 1);
    assert_int_equal(bind(far->fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(far->fd, SOMAXCONN), 0);
    return far;
}

static bool has_caller(const peer *far)
{
    return poll(&(struct pollfd){far->fd, POLLIN, 0}, 1, 0) == 1;
}

static void stall_at(const scene *s, const char *ip)
{
    const peer *far = listen_at(s, ip);
    assert_int_equal(listen(far->fd, 0), 0);
    client_connect(far->address);
    WAIT_UNTIL(has_caller(far));
}

static void on_open(lull_conn *conn)
{
    call *c = lull_conn_data(conn);
    CHECK_EQUAL(lull_conn_peer_address(conn, c->reached), 0);
    c->opened_ns = now_ns();
    probe_on_open(conn);
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    call *c = lull_conn_data(conn);
    (void)snprintf(c->reason, sizeof c->reason, "%s", outcome->reason);
    probe_on_close(conn, outcome);
}

static const lull_handler caller = {.on_open = on_open, .on_close = on_close};

static call *dial_for_id(const scene *s, const char *host, lull_id *id)
{
    call *c = guard_alloc(sizeof *c);
    c->p.f = s->f;
    c->began_ns = now_ns();
    assert_int_equal(lull_connect_id(fixture_worker(s->f, 0), scratch_text("%s%s", host, s->port),
                                     &caller, c, id),
                     0);
    return c;
}

static call *dial(const scene *s, const char *host)
{
    return dial_for_id(s, host, NULL);
}

static const call *reaches(const call *c, const peer *far)
{
    WAIT_UNTIL(c->p.opens || c->p.closes);
    assert_string_equal(c->p.opens ? c->reached : c->reason, far->address);
    return c;
}

static void fails(call *c, int error, const char *words)
{
    assert_int_equal(probe_outcome(&c->p)->error, error);
    assert_int_equal(c->p.opens, 0);
    if (!strstr(c->reason, words))
        fail_msg("\"%s\" lacks \"%s\"", c->reason, words);
}

static void abort_conn(lull_conn *conn, void *arg, int status)
{
    (void)arg;
    (void)status;
    if (conn)
        lull_abort(conn);
}

TEST(a_name_leads_to_its_host_and_early_sends_arrive)
{
    const scene s = scene_with_dns(RULES({.name = "db.test", .addresses = "127.0.0.2"}));
    const peer *far = listen_at(&s, "127.0.0.2");
    lull_id id;
    const call *c = dial_for_id(&s, " DB.Test", &id);
    assert_int_equal(lull_send_to(s.f->runtime, id, "early", 5), 0);
    reaches(c, far);
    assert_true(client_receives(peer_accept(far), "early"));
    assert_int_equal(s.dns->queries, 2);
}

TEST(localhost_needs_no_server)
{
    const scene s = scene_new(RULES({.name = "*", .addresses = "127.0.0.2"}));
    assert_int_equal(listen(s.held->fd, SOMAXCONN), 0);
    reaches(dial(&s, "localhost"), s.held);
    reaches(dial(&s, "app.LocalHost."), s.held);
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
    reaches(dial(&s, name), s.held);
    assert_int_equal(s.dns->queries, 0);
}

TEST(a_build_without_dns_says_so)
{
    if (WITH_DNS)
        skip();
    const scene s = scene_new(RULES({.name = "*", .addresses = "127.0.0.2"}));
    fails(dial(&s, "db.test"), -ENOTSUP, "WITH_DNS=0");
}

TEST(the_search_list_stops_at_the_first_host_with_any_address)
{
    const scene s =
        scene_with_dns(RULES({.name = "db.one.test", .addresses = "127.0.0.2"},
                             {.name = "db.two.test", .addresses = "::ffff:127.0.0.3"},
                             {.name = "www.one.test", .addresses = "", .a = NAME_FAILURE},
                             {.name = "www.two.test", .addresses = "127.0.0.3"}));
    const peer *one = listen_at(&s, "127.0.0.2"), *two = listen_at(&s, "127.0.0.3");
    reaches(dial(&s, "db"), one);
    assert_int_equal(s.dns->queries, 2);
    reaches(dial(&s, "www"), two);
    fails(dial(&s, "db."), -ENXIO, "no such host");
}

TEST(a_truncated_answer_is_fetched_over_tcp)
{
    const scene s = scene_with_dns(RULES({.name = "big.test",
                                          .addresses = "127.0.0.2",
                                          .a = NAME_TRUNCATED,
                                          .aaaa = NAME_TRUNCATED}));
    const peer *far = listen_at(&s, "127.0.0.2");
    reaches(dial(&s, "big.test"), far);
}

TEST(each_failure_has_its_sentence)
{
    const scene s = scene_with_dns(
        RULES({.name = "empty.test", .addresses = ""},
              {.name = "broken.test", .addresses = "", .a = NAME_FAILURE, .aaaa = NAME_FAILURE},
              {.name = "one.test", .addresses = "127.0.0.1"},
              {.name = "three.test", .addresses = "127.0.0.1 127.0.0.2 127.0.0.3"}));
    fails(dial(&s, "none.test"), -ENXIO,
          scratch_text("cannot connect to none.test%s: there is no such host", s.port));
    fails(dial(&s, "empty.test"), -ENXIO, "no such host");
    fails(dial(&s, "broken.test"), -EREMOTEIO, "DNS servers failed");
    fails(dial(&s, "one.test"), -ECONNREFUSED, scratch_text("at 127.0.0.1%s: Conn", s.port));
    fails(dial(&s, "three.test"), -ECONNREFUSED, "all 3 of its addresses failed");
    fails(dial(&s, "127.0.0.1"), -ECONNREFUSED,
          scratch_text("cannot connect to 127.0.0.1%s: Connection refused", s.port));
}

/* The refusal of one query is reported to the send of the next, on the socket that they share. */
TEST(a_server_that_is_not_listening_leaves_no_query_to_time_out)
{
    if (!WITH_DNS)
        skip();
    /* Being connected elsewhere, it holds its port and refuses. */
    const int deaf = datagram_connect(datagram_address(datagram_socket()));
    const scene s = scene_asking(datagram_address(deaf));
    fails(dial(&s, "db.test"), -EREMOTEIO, "refused");
}

TEST(a_query_that_times_out_leaves_others_alone)
{
    const scene s = scene_with_dns(
        RULES({.name = "lost.test", .addresses = "", .a = NAME_SILENCE, .aaaa = NAME_SILENCE},
              {.name = "db.test", .addresses = "127.0.0.2"}));
    const peer *far = listen_at(&s, "127.0.0.2");
    call *lost = dial(&s, "lost.test");
    reaches(dial(&s, "db.test"), far);
    fails(lost, -ETIMEDOUT, "no DNS server answered in time");
    reaches(dial(&s, "db.test"), far);
}

TEST(closing_a_dial_leaves_other_lookups_alone)
{
    const scene s = scene_with_dns(
        RULES({.name = "*", .addresses = "127.0.0.2", .a = NAME_HELD, .aaaa = NAME_HELD}));
    const peer *far = listen_at(&s, "127.0.0.2");
    lull_id ids[2];
    call *first = dial_for_id(&s, "a.test", &ids[0]), *same = dial(&s, "a.test");
    call *alone = dial_for_id(&s, "b.test", &ids[1]), *other = dial(&s, "c.test");
    WAIT_UNTIL(s.dns->queries >= 6);
    for (unsigned i = 0; i < COUNT_OF(ids); i++)
        assert_int_equal(lull_post_to(s.f->runtime, ids[i], abort_conn, NULL), 0);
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
    listen_at(&s, "127.0.0.2");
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
    call *c = dial(&s, "lost.test");
    WAIT_UNTIL(s.dns->queries == 2);
    assert_true(fixture_stop(s.f)->clean);
    fails(c, -ECANCELED, "");
}

/* Some builds of c-ares keep /dev/urandom open from their first use on. */
static unsigned fds_at_rest(const scene *s)
{
    fails(dial(s, "none.test"), -ENXIO, "");
    return process_fd_count();
}

/* IPv6 has one loopback address, so these tests use IPv4-mapped ones as AAAA records. */
static scene scene_with_ipv6(name_rule rule)
{
    peer_listen_ipv6();
    return scene_with_dns(RULES(rule));
}

TEST(ipv6_goes_first_without_waiting_for_ipv4)
{
    const scene s = scene_with_ipv6(
        (name_rule){.name = "db.test", .addresses = "::ffff:127.0.0.2", .a = NAME_SILENCE});
    const peer *far = listen_at(&s, "127.0.0.2");
    const unsigned fds = fds_at_rest(&s);
    reaches(dial(&s, "db.test"), far);
    assert_int_equal(process_fd_count(), fds + 2); /* the query's socket is still there */
}

TEST(ipv4_waits_the_resolution_delay_for_ipv6)
{
    const scene s = scene_with_ipv6(
        (name_rule){.name = "db.test", .addresses = "127.0.0.2", .aaaa = NAME_SILENCE});
    const peer *far = listen_at(&s, "127.0.0.2");
    const unsigned fds = fds_at_rest(&s);
    const call *c = reaches(dial(&s, "db.test"), far);
    assert_true(c->opened_ns - c->began_ns >= LULL_MS(50));
    assert_int_equal(process_fd_count(), fds + 2);
}

TEST(the_families_take_turns)
{
    const scene s = scene_with_ipv6((name_rule){
        .name = "db.test", .addresses = "::ffff:127.0.0.2 ::ffff:127.0.0.3 127.0.0.4 127.0.0.5"});
    stall_at(&s, "127.0.0.2");
    const peer *second_ipv6 = listen_at(&s, "127.0.0.3"), *second_ipv4 = listen_at(&s, "127.0.0.5");
    const peer *first_ipv4 = listen_at(&s, "127.0.0.4");
    const call *c = reaches(dial(&s, "db.test"), first_ipv4);
    assert_true(c->opened_ns - c->began_ns >= LULL_MS(250));
    assert_false(has_caller(second_ipv6) || has_caller(second_ipv4));
}

TEST(a_late_answer_joins_the_race)
{
    const scene s = scene_with_ipv6((name_rule){
        .name = "db.test", .addresses = "127.0.0.2 ::ffff:127.0.0.3", .aaaa = NAME_HELD});
    const peer *far = listen_at(&s, "127.0.0.3");
    const call *c = dial(&s, "db.test");
    sleep_ns(LULL_MS(100));
    s.dns->released = true;
    reaches(c, far);
}

TEST(a_hanging_attempt_is_overtaken_after_the_delay_and_closed)
{
    const scene s = scene_with_dns(RULES({.name = "db.test", .addresses = "127.0.0.2 127.0.0.3"}));
    stall_at(&s, "127.0.0.2");
    const peer *far = listen_at(&s, "127.0.0.3");
    const unsigned fds = fds_at_rest(&s);
    const call *c = reaches(dial(&s, "db.test"), far);
    assert_true(c->opened_ns - c->began_ns >= LULL_MS(250));
    WAIT_UNTIL(process_fd_count() == fds + 1);
}

TEST(aborting_a_race_closes_every_attempt_before_on_close)
{
    const scene s =
        scene_with_dns(RULES({.name = "db.test", .addresses = "127.0.0.2 127.0.0.2 127.0.0.2"}));
    stall_at(&s, "127.0.0.2");
    const unsigned fds = fds_at_rest(&s);
    lull_id id;
    call *c = dial_for_id(&s, "db.test", &id);
    WAIT_UNTIL(process_fd_count() == fds + 3);
    assert_int_equal(lull_post_to(s.f->runtime, id, abort_conn, NULL), 0);
    fails(c, -ECONNABORTED, "");
    assert_int_equal(process_fd_count(), fds);
}

TEST(a_dial_aborted_at_any_moment_leaks_nothing)
{
    const scene s = scene_with_dns(RULES({.name = "db.test", .addresses = "127.0.0.1 127.0.0.2"}));
    listen_at(&s, "127.0.0.2");
    const unsigned fds = fds_at_rest(&s);
    prng random = prng_new(0);
    for (unsigned i = 0; i < 300; i++) {
        lull_id id;
        call *c = dial_for_id(&s, "db.test", &id);
        sleep_ns(LULL_US(prng_below(&random, 400)));
        assert_int_equal(lull_post_to(s.f->runtime, id, abort_conn, NULL), 0);
        assert_int_equal(probe_outcome(&c->p)->error, -ECONNABORTED);
    }
    WAIT_UNTIL(process_fd_count() == fds);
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
        assert_non_null(strstr(lull_error(), "LULL_DNS_SERVERS"));
    }
}

int main(void)
{
    /* These overrule the host's resolv.conf. */
    if (setenv("LOCALDOMAIN", "one.test two.test", 1) ||
        setenv("RES_OPTIONS", "ndots:1 timeout:2 attempts:1", 1))
        return 1;
    const struct CMUnitTest tests[] = {
        GUARDED(a_name_leads_to_its_host_and_early_sends_arrive),
        GUARDED(localhost_needs_no_server),
        GUARDED(the_hosts_file_overrules_the_dns_for_both_families),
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
        GUARDED(ipv6_goes_first_without_waiting_for_ipv4),
        GUARDED(ipv4_waits_the_resolution_delay_for_ipv6),
        GUARDED(the_families_take_turns),
        GUARDED(a_late_answer_joins_the_race),
        GUARDED(a_hanging_attempt_is_overtaken_after_the_delay_and_closed),
        GUARDED(aborting_a_race_closes_every_attempt_before_on_close),
        GUARDED(a_dial_aborted_at_any_moment_leaks_nothing),
        GUARDED(a_bad_list_of_servers_fails_the_start),
    };
    return RUN_SUITE(tests);
}
