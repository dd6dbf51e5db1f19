/* Dialling by name, side by side with glibc: what the servers do. */
#include "tests/support/dns/name_system.h"

#include <sys/socket.h>

#define FIRST "127.0.0.53"
#define SECOND "127.0.0.54"
#define ONE_SERVER "nameserver " FIRST "\n"
#define TWO_SERVERS ONE_SERVER "nameserver " SECOND "\n"

static name_server *first(const name_rule *rules)
{
    return name_server_start_at(FIRST ":53", rules);
}

static name_server *second(const name_rule *rules)
{
    return name_server_start_at(SECOND ":53", rules);
}

/* Addresses that refuse, and then the one that accepts. */
static const char *many_addresses(unsigned count)
{
    const char *text = RIGHT;
    for (unsigned i = 1; i < count; i++)
        text = scratch_text("127.0.%u.%u %s", 1 + i / 256, i % 256, text);
    return text;
}

/* Newer releases of c-ares learn a short timeout from these. */
static void answer_quickly(const scene *s)
{
    for (unsigned i = 0; i < 3; i++)
        assert_both_reach(s, scratch_text("fast%u.test.", i), RIGHT);
}

TEST(a_slow_answer_after_fast_ones_gets_the_whole_timeout)
{
    const scene s = name_system_scene("", TWO_SERVERS "options timeout:2 attempts:1\n");
    first(RULES({"slow.test", RIGHT, NAME_SLOW, NAME_SLOW}, {.name = "*", .addresses = RIGHT}));
    const name_server *other = second(RULES({.name = "*", .addresses = WRONG}));
    answer_quickly(&s);
    assert_both_reach(&s, "slow.test", RIGHT);
    assert_int_equal(other->queries, 0);
}

TEST(an_answer_to_the_first_attempt_counts_during_the_second)
{
    const scene s = name_system_scene("", ONE_SERVER "options timeout:1 attempts:2\n");
    first(RULES({"slow.test", RIGHT, NAME_SLOW, NAME_SLOW}, {.name = "*", .addresses = RIGHT}));
    answer_quickly(&s);
    assert_both_reach(&s, "slow.test", RIGHT);
}

TEST(tcp_may_take_longer_than_the_timeout)
{
    const scene s = name_system_scene("", ONE_SERVER "options use-vc timeout:1 attempts:1\n");
    first(RULES({"slow.test", RIGHT, NAME_SLOW, NAME_SLOW}, {.name = "*", .addresses = RIGHT}))
        ->habits = NAME_IGNORES_UDP;
    answer_quickly(&s);
    assert_both_reach(&s, "slow.test", RIGHT);
}

TEST(no_answer_is_cached)
{
    const scene s = name_system_scene("", ONE_SERVER);
    name_server *dns = first(RULES({.name = "db.test", .addresses = WRONG}));
    assert_both_reach(&s, "db.test", WRONG);
    assert_both_reach(&s, "new.test", "");
    name_server_replace(dns, RULES({.name = "*", .addresses = RIGHT}));
    assert_both_reach(&s, "db.test", RIGHT);
    assert_both_reach(&s, "new.test", RIGHT);
}

TEST(a_server_that_cannot_help_is_passed_over_and_asked_first_again)
{
    static const name_manner manners[] = {NAME_FAILURE,       NAME_REFUSAL,  NAME_BARE_FAILURE,
                                          NAME_UNIMPLEMENTED, NAME_REFERRAL, NAME_SILENCE};
    const scene s =
        name_system_scene("", "nameserver 127.0.0.99\n" TWO_SERVERS "options timeout:1\n");
    name_server *dns = first(RULES({0}));
    second(RULES({.name = "db.test", .addresses = RIGHT}));
    for (size_t i = 0; i < COUNT_OF(manners); i++) {
        name_server_replace(dns, RULES({"db.test", "", manners[i], manners[i]},
                                       {.name = "own.test", .addresses = RIGHT}));
        assert_both_reach(&s, "db.test", RIGHT);
        assert_both_reach(&s, "own.test", RIGHT);
    }
}

TEST(rotate_spreads_lookups_over_the_servers)
{
    const scene s = name_system_scene("", TWO_SERVERS "options rotate\n");
    const name_server *a = first(RULES({0})), *b = second(RULES({0}));
    for (unsigned i = 0; i < 4; i++)
        fails(scene_dial(&s, "db.test"), -ENXIO, "no such host");
    assert_true(a->queries >= 4 && b->queries >= 4);
}

TEST(a_failing_domain_leads_on_as_with_glibc)
{
    static const struct {
        name_manner manner;
        const char *next, *as_is;
    } cases[] = {{NAME_ANSWER, RIGHT, WRONG},       {NAME_FAILURE, RIGHT, WRONG},
                 {NAME_BARE_FAILURE, RIGHT, WRONG}, {NAME_REFUSAL, WRONG, RIGHT},
                 {NAME_MALFORMED, WRONG, RIGHT},    {NAME_SILENCE, WRONG, RIGHT}};
    const scene s = name_system_scene("", ONE_SERVER "search a b\noptions timeout:1 attempts:1\n");
    name_server *dns = first(RULES({0}));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        name_server_replace(dns, RULES({"db.a", "", cases[i].manner, cases[i].manner},
                                       {.name = "db.b", .addresses = cases[i].next},
                                       {.name = "db", .addresses = cases[i].as_is}));
        assert_both_reach(&s, "db", RIGHT);
    }
}

TEST(silence_about_the_name_as_it_is_does_not_end_the_search)
{
    const scene s = name_system_scene("", ONE_SERVER "search a\noptions timeout:1 attempts:1\n");
    first(RULES({"db.x", "", NAME_SILENCE, NAME_SILENCE}, {.name = "db.x.a", .addresses = RIGHT}));
    assert_both_reach(&s, "db.x", RIGHT);
}

TEST(silence_about_one_family_does_not_end_the_search)
{
    const scene s = name_system_scene("", ONE_SERVER "search a b\noptions timeout:1 attempts:1\n");
    first(RULES({"db.a", "", NAME_DENIAL, NAME_SILENCE}, {.name = "db.b", .addresses = RIGHT}));
    assert_both_reach(&s, "db", RIGHT);
}

TEST(one_family_is_enough_whatever_is_said_of_the_other)
{
    static const name_manner manners[] = {NAME_FAILURE, NAME_REFUSAL, NAME_UNIMPLEMENTED,
                                          NAME_MALFORMED, NAME_DENIAL};
    const scene s = name_system_scene("", ONE_SERVER "search a b\n");
    peer_listen_ipv6();
    name_server *dns = first(RULES({0}));
    for (size_t i = 0; i < COUNT_OF(manners); i++) {
        name_server_replace(dns, RULES({"four.a", RIGHT, NAME_ANSWER, manners[i]},
                                       {"six.a", "::ffff:" RIGHT, manners[i], NAME_ANSWER},
                                       {.name = "*", .addresses = WRONG}));
        assert_both_reach(&s, "four", RIGHT);
        assert_both_reach(&s, "six", RIGHT);
    }
}

TEST(every_shape_of_answer_is_understood)
{
    static const name_manner manners[] = {NAME_TRUNCATED, NAME_ALIAS, NAME_CUT, NAME_FLAWED};
    const scene s = name_system_scene("", ONE_SERVER);
    name_server *dns = first(RULES({0}));
    for (size_t i = 0; i < COUNT_OF(manners); i++) {
        name_server_replace(dns, RULES({"db.test", RIGHT, manners[i], manners[i]}));
        assert_both_reach(&s, "db.test", RIGHT);
    }
}

TEST(the_last_of_many_addresses_is_reached)
{
    const scene s = name_system_scene("", ONE_SERVER);
    first(RULES({.name = "some.test", .addresses = many_addresses(17)},
                {.name = "many.test", .addresses = many_addresses(400)},
                {"long.test", many_addresses(60), NAME_OVERSIZED, NAME_OVERSIZED}));
    assert_both_reach(&s, "some.test", RIGHT);
    assert_both_reach(&s, "many.test", RIGHT);
    assert_both_reach(&s, "long.test", RIGHT);
}

TEST(a_server_that_truncates_and_fails_over_tcp_is_passed_over)
{
    const scene s = name_system_scene("", TWO_SERVERS);
    first(RULES({"db.test", WRONG, NAME_TRUNCATED, NAME_TRUNCATED}))->habits = NAME_HANGS_UP_TCP;
    second(RULES({.name = "db.test", .addresses = RIGHT}));
    assert_both_reach(&s, "db.test", RIGHT);
}

TEST(edns_is_used_only_when_the_file_asks_for_it)
{
    const scene s = name_system_scene("", ONE_SERVER "options timeout:1 attempts:1\n");
    name_server *dns = first(RULES({.name = "db.test", .addresses = RIGHT},
                                   {.name = "many.test", .addresses = many_addresses(60)}));
    dns->habits = NAME_IGNORES_EDNS;
    assert_both_reach(&s, "db.test", RIGHT);
    dns->habits = NAME_REJECTS_EDNS;
    assert_both_reach(&s, "db.test", RIGHT);
    name_system_write("/etc/resolv.conf", ONE_SERVER "options edns0\n");
    dns->habits = NAME_HANGS_UP_TCP;
    assert_both_reach(&s, "many.test", RIGHT);
}

/* The two resolvers' queries would interleave, so the server could not tell a port's second. */
TEST(a_server_that_answers_once_a_port_is_asked_from_another)
{
    static const char *const options[] = {"timeout:1", "timeout:30 single-request-reopen"};
    const scene s = name_system_scene("", "");
    peer_listen_ipv6();
    first(RULES({.name = "db.test", .addresses = "::ffff:127.0.0.4"}))->habits = NAME_ONCE_A_PORT;
    const peer *far = scene_listen(&s, "127.0.0.4");
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        name_system_write("/etc/resolv.conf",
                          scratch_text(ONE_SERVER "options attempts:1 %s\n", options[i]));
        reaches(scene_dial(&s, "db.test"), far);
    }
}

TEST(single_request_and_no_aaaa_hold_back_the_second_query)
{
    const scene s = name_system_scene("", ONE_SERVER "options single-request\n");
    name_server *dns = first(RULES({"db.test", "", NAME_HELD, NAME_ANSWER}));
    call *c = scene_dial(&s, "db.test");
    WAIT_UNTIL(dns->queries);
    sleep_ns(LULL_MS(50));
    assert_int_equal(dns->aaaa_queries, 0);
    dns->released = true;
    fails(c, -ENXIO, "no such host");
    assert_int_equal(dns->aaaa_queries, 1);
    name_system_write("/etc/resolv.conf", ONE_SERVER "options no-aaaa\n");
    fails(scene_dial(&s, "db.test"), -ENXIO, "no such host");
    assert_int_equal(dns->aaaa_queries, 1);
}

/* More dials than the limit on searches, and than the queries that one c-ares channel holds. */
TEST(unanswered_aaaa_queries_of_finished_dials_use_up_no_limit)
{
    enum { BATCH = 100, BATCHES = 45 };
    const scene s = name_system_scene("", ONE_SERVER "options timeout:30\n");
    first(RULES({"*", "127.0.0.4", NAME_ANSWER, NAME_SILENCE}));
    const peer *far = scene_listen(&s, "127.0.0.4");
    for (unsigned batch = 0; batch < BATCHES; batch++) {
        const call *calls[BATCH];
        lull_id ids[BATCH];
        for (unsigned i = 0; i < BATCH; i++)
            calls[i] = scene_dial_for_id(&s, scratch_text("n%u-%u.test", batch, i), &ids[i]);
        for (unsigned i = 0; i < BATCH; i++) {
            reaches(calls[i], far);
            close(accept4(far->fd, NULL, NULL, SOCK_CLOEXEC));
            scene_abort(&s, ids[i]);
        }
    }
}

int main(void)
{
    name_system_enter();
    const struct CMUnitTest tests[] = {
        GUARDED(a_slow_answer_after_fast_ones_gets_the_whole_timeout),
        GUARDED(an_answer_to_the_first_attempt_counts_during_the_second),
        GUARDED(tcp_may_take_longer_than_the_timeout),
        GUARDED(no_answer_is_cached),
        GUARDED(a_server_that_cannot_help_is_passed_over_and_asked_first_again),
        GUARDED(rotate_spreads_lookups_over_the_servers),
        GUARDED(a_failing_domain_leads_on_as_with_glibc),
        GUARDED(silence_about_the_name_as_it_is_does_not_end_the_search),
        GUARDED(silence_about_one_family_does_not_end_the_search),
        GUARDED(one_family_is_enough_whatever_is_said_of_the_other),
        GUARDED(every_shape_of_answer_is_understood),
        GUARDED(the_last_of_many_addresses_is_reached),
        GUARDED(a_server_that_truncates_and_fails_over_tcp_is_passed_over),
        GUARDED(edns_is_used_only_when_the_file_asks_for_it),
        GUARDED(a_server_that_answers_once_a_port_is_asked_from_another),
        GUARDED(single_request_and_no_aaaa_hold_back_the_second_query),
        GUARDED(unanswered_aaaa_queries_of_finished_dials_use_up_no_limit),
    };
    return RUN_SUITE(tests);
}
