/* Dialling by name, side by side with glibc: what hosts and resolv.conf say. */
#include "tests/support/dns/name_system.h"

#include <arpa/inet.h>
#include <linux/ipv6.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>

#define SERVER "127.0.0.53"
#define ASK "nameserver " SERVER "\n"

static name_server *serve(const name_rule *rules)
{
    return name_server_start_at(SERVER ":53", rules);
}

static void use_conf(const char *text)
{
    name_system_write("/etc/resolv.conf", text);
}

TEST(a_shared_alias_does_not_merge_two_hosts)
{
    const scene s = name_system_scene(WRONG " web.example app\n" RIGHT " api.example app\n", ASK);
    assert_both_reach(&s, "api.example", RIGHT);
    assert_both_reach(&s, "web.example", WRONG);
}

TEST(every_line_with_the_name_counts)
{
    char *hosts = scratch_text("::1 db\n");
    for (unsigned i = 0; i < 100; i++)
        hosts = scratch_text("%s127.0.1.%u other%u db\n", hosts, i, i);
    const scene s = name_system_scene(scratch_text("%s" RIGHT " db\n", hosts), ASK);
    assert_both_reach(&s, "db", RIGHT);
}

TEST(hosts_lines_are_read_as_people_write_them)
{
    const scene s = name_system_scene("# " WRONG " commented\n"
                                      "\n"
                                      " \t" RIGHT "\tindented  MixedCase#remark hidden\n" //
                                      RIGHT " dos\r\n"                                    //
                                      RIGHT " dotted.test.\n"                             //
                                      RIGHT " odd!name beside_odd\n"                      //
                                      WRONG " undotted.test\n"
                                      "127.3 short\n"
                                      "nonsense invalid\n"
                                      "::ffff:" RIGHT " mapped\n" //
                                      WRONG "\n"                  //
                                      RIGHT " unended",
                                      ASK);
    serve(RULES({.name = "undotted.test", .addresses = RIGHT},
                {.name = "short", .addresses = RIGHT}, {.name = "invalid", .addresses = RIGHT}));
    static const char *const reached[] = {"indented",     "mIXEDcASE",  "dos",    "short",
                                          "dotted.test.", "beside_odd", "mapped", "undotted.test.",
                                          "invalid",      "unended"};
    for (size_t i = 0; i < COUNT_OF(reached); i++)
        assert_both_reach(&s, reached[i], RIGHT);
    static const char *const missed[] = {"commented", "remark", "hidden", "dotted.test"};
    for (size_t i = 0; i < COUNT_OF(missed); i++)
        assert_both_reach(&s, missed[i], "");
}

TEST(a_hosts_line_may_be_long)
{
    char *line = scratch_text(RIGHT);
    for (unsigned i = 0; i < 1000; i++)
        line = scratch_text("%s alias%u", line, i);
    const scene s = name_system_scene(line, ASK);
    assert_both_reach(&s, "alias999", RIGHT);
}

TEST(the_hosts_file_may_move_localhost)
{
    const scene s = name_system_scene(RIGHT " app.localhost\n127.0.0.1 localhost\n" //
                                      RIGHT " localhost\n",
                                      ASK);
    assert_both_reach(&s, "app.localhost", RIGHT);
    assert_both_reach(&s, "localhost", RIGHT);
}

TEST(every_search_domain_counts)
{
    char *conf = scratch_text(ASK "search");
    for (unsigned i = 1; i <= 40; i++)
        conf = scratch_text("%s domain%u.of-some-length.test", conf, i);
    const scene s = name_system_scene("", conf);
    serve(RULES({.name = "db.domain7.*", .addresses = RIGHT},
                {.name = "www.domain40.*", .addresses = RIGHT},
                {.name = "db", .addresses = WRONG}));
    assert_both_reach(&s, "db", RIGHT);
    assert_both_reach(&s, "www", RIGHT);
}

TEST(the_search_list_and_ndots_give_the_order)
{
    static const struct {
        const char *conf, *host, *ip;
    } cases[] = {
        {"search right", "db", RIGHT},
        {"search right", "db.x", WRONG},
        {"search right\noptions ndots:2", "db.x", RIGHT},
        {"search right\noptions ndots:2", "db.x.", WRONG},
        {"search right\noptions ndots:0", "db", WRONG},
        {"search right\noptions ndots:99", "db.x", RIGHT},
        {"search right\noptions ndots:0\noptions unknown ndots:3 rotate", "db.x", RIGHT},
        {"search\tnone \t right. ", "db", RIGHT},
        {"search .right", "db", RIGHT},
        {"search . right", "db", WRONG},
        {"search none # right", "db", RIGHT},
        {"search bad..name right", "db", WRONG},
        {"domain right", "db", RIGHT},
        {"domain none right", "db", WRONG},
        {"search none\ndomain right", "db", RIGHT},
        {"domain none\nsearch right", "db", RIGHT},
        {"search right\nsearch none", "db", WRONG},
        {"search right\nsearch \n#search none\n;search none\n search none", "db", RIGHT},
        {"search right\nsortlist nonsense\nlookup file\noptions timeout:0", "db", RIGHT},
        {"search none\noptions no-tld-query", "db", ""},
        {"options no-tld-query", "db", WRONG},
    };
    const scene s = name_system_scene("", "");
    serve(RULES({.name = "*.right", .addresses = RIGHT}, {.name = "db", .addresses = WRONG},
                {.name = "db.x", .addresses = WRONG}));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        use_conf(scratch_text(ASK "%s\n", cases[i].conf));
        const reach got = name_system_dial(&s, cases[i].host);
        if (strcmp(got.by_libc, cases[i].ip) != 0 || strcmp(got.by_lull, cases[i].ip) != 0)
            fail_msg("%s with \"%s\": glibc \"%s\", lull \"%s\"", cases[i].host, cases[i].conf,
                     got.by_libc, got.by_lull);
    }
}

TEST(a_name_that_is_too_long_for_a_domain_is_asked_as_it_is)
{
    const char *host = scratch_text("a%060d.%060d.%060d.%060d", 0, 0, 0, 0);
    const scene s = name_system_scene("", ASK "search much-too-long.test\noptions ndots:5\n");
    serve(RULES({.name = "*0", .addresses = RIGHT}, {.name = "*", .addresses = WRONG}));
    assert_both_reach(&s, host, RIGHT);
}

TEST(the_environment_overrides_the_file)
{
    guard_setenv("LOCALDOMAIN", "a b c d e f g right");
    guard_setenv("RES_OPTIONS", "ndots:2");
    const scene s = name_system_scene("", ASK "search wrong\noptions ndots:1\n");
    serve(RULES({.name = "*.right", .addresses = RIGHT}, {.name = "*.wrong", .addresses = WRONG},
                {.name = "db.x", .addresses = WRONG}));
    assert_both_reach(&s, "db.x", RIGHT);
}

TEST(without_files_the_server_is_local_and_the_domain_is_the_hosts_own)
{
    const scene s = name_system_scene("", "");
    name_server_start_at("127.0.0.1:53", RULES({.name = "db.own.test", .addresses = RIGHT}));
    assert_int_equal(sethostname("me.own.test", strlen("me.own.test")), 0);
    assert_int_equal(unlink("/etc/hosts") | unlink("/etc/resolv.conf"), 0);
    assert_both_reach(&s, "db", RIGHT);
}

TEST(a_nameserver_line_takes_every_form_of_address)
{
    static const char *const lines[] = {"127.53", "0.0.0.0", "bad\nnameserver\t" SERVER " # remark",
                                        "::1",    "::1%lo",  "::ffff:" SERVER};
    const scene s = name_system_scene("", "");
    peer_listen_ipv6();
    const name_rule *rules = RULES({.name = "db.test", .addresses = RIGHT});
    serve(rules);
    name_server *local = name_server_start_at("127.0.0.1:53", rules);
    name_server_start_at("[::1]:53", rules);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const unsigned before = local->queries;
        use_conf(scratch_text("nameserver %s\n", lines[i]));
        assert_both_reach(&s, "db.test", RIGHT);
        assert_int_equal(local->queries > before, strcmp(lines[i], "0.0.0.0") == 0);
    }
}

TEST(a_link_local_server_is_asked_on_its_interface)
{
    const scene s = name_system_scene("", "nameserver fe80::53%lo\n");
    struct in6_ifreq request = {.ifr6_prefixlen = 64, .ifr6_ifindex = (int)if_nametoindex("lo")};
    assert_int_equal(inet_pton(AF_INET6, "fe80::53", &request.ifr6_addr), 1);
    assert_int_equal(ioctl(peer_listen_ipv6()->fd, SIOCSIFADDR, &request), 0);
    int usable; /* a new address is tentative for a moment */
    WAIT_UNTIL((usable = peer_try_bind("[fe80::53%lo]:0", SOCK_DGRAM)) >= 0);
    close(usable);
    name_server_start_at("[fe80::53%lo]:53", RULES({.name = "db.test", .addresses = RIGHT}));
    assert_both_reach(&s, "db.test", RIGHT);
}

TEST(a_new_resolv_conf_counts_at_once_though_a_lookup_is_under_way)
{
    const scene s = name_system_scene("", ASK);
    name_server *old = serve(RULES({"held.test", RIGHT, NAME_HELD, NAME_HELD}));
    name_server_start_at("127.0.0.54:53", RULES({.name = "db.test", .addresses = RIGHT}));
    const call *held = scene_dial(&s, "held.test");
    WAIT_UNTIL(old->queries >= 2);
    name_system_write("/etc/next", "nameserver 127.0.0.54\nsearch test\n");
    assert_int_equal(rename("/etc/next", "/etc/resolv.conf"), 0);
    assert_both_reach(&s, "db", RIGHT);
    old->released = true;
    WAIT_UNTIL(held->p.opens);
}

TEST(each_of_four_workers_follows_the_files)
{
    name_system_use("", "");
    serve(
        RULES({.name = "db.right", .addresses = RIGHT}, {.name = "db.wrong", .addresses = WRONG}));
    const peer *far[] = {peer_listen_at(RIGHT ":7000"), peer_listen_at(WRONG ":7000")};
    fixture *f = fixture_new();
    f->config.workers = 4;
    fixture_start(f);
    for (unsigned round = 0; round < 4; round++) {
        use_conf(round % 2 ? ASK "search wrong\n" : ASK "search right\n");
        name_system_write("/etc/hosts", round % 2 ? WRONG " listed\n" : RIGHT " listed\n");
        for (unsigned i = 0; i < 2 * f->config.workers; i++) {
            assert_int_equal(lull_connect_id(fixture_worker(f, i / 2),
                                             i % 2 ? "db:7000" : "listed:7000", &(lull_handler){0},
                                             NULL, NULL),
                             0);
            peer_accept(far[round % 2]);
        }
    }
}

int main(void)
{
    name_system_enter();
    const struct CMUnitTest tests[] = {
        GUARDED(a_shared_alias_does_not_merge_two_hosts),
        GUARDED(every_line_with_the_name_counts),
        GUARDED(hosts_lines_are_read_as_people_write_them),
        GUARDED(a_hosts_line_may_be_long),
        GUARDED(the_hosts_file_may_move_localhost),
        GUARDED(every_search_domain_counts),
        GUARDED(the_search_list_and_ndots_give_the_order),
        GUARDED(a_name_that_is_too_long_for_a_domain_is_asked_as_it_is),
        GUARDED(the_environment_overrides_the_file),
        GUARDED(without_files_the_server_is_local_and_the_domain_is_the_hosts_own),
        GUARDED(a_nameserver_line_takes_every_form_of_address),
        GUARDED(a_link_local_server_is_asked_on_its_interface),
        GUARDED(a_new_resolv_conf_counts_at_once_though_a_lookup_is_under_way),
        GUARDED(each_of_four_workers_follows_the_files),
    };
    return RUN_SUITE(tests);
}
