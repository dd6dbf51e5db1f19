/* Dialling by name: the race between a name's addresses. */
#include "net/dial/history.h"
#include "tests/support/dns/scene.h"

#include <sys/socket.h>

/* Some builds of c-ares keep /dev/urandom open from their first use on. */
static unsigned fds_at_rest(const scene *s)
{
    fails(scene_dial(s, "none.test"), -ENXIO, "");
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
    const peer *far = scene_listen(&s, "127.0.0.2");
    const unsigned fds = fds_at_rest(&s);
    reaches(scene_dial(&s, "db.test"), far);
    assert_int_equal(process_fd_count(), fds + 2); /* the query's socket is still there */
}

TEST(ipv4_waits_the_resolution_delay_for_ipv6)
{
    const scene s = scene_with_ipv6(
        (name_rule){.name = "db.test", .addresses = "127.0.0.2", .aaaa = NAME_SILENCE});
    const peer *far = scene_listen(&s, "127.0.0.2");
    const unsigned fds = fds_at_rest(&s);
    const call *c = reaches(scene_dial(&s, "db.test"), far);
    assert_true(c->opened_ns - c->began_ns >= LULL_MS(50));
    assert_int_equal(process_fd_count(), fds + 2);
}

TEST(the_families_take_turns)
{
    const scene s = scene_with_ipv6((name_rule){
        .name = "db.test", .addresses = "::ffff:127.0.0.2 ::ffff:127.0.0.3 127.0.0.4 127.0.0.5"});
    peer_stall(scene_listen(&s, "127.0.0.2"));
    const peer *second_ipv6 = scene_listen(&s, "127.0.0.3"),
               *second_ipv4 = scene_listen(&s, "127.0.0.5");
    const peer *first_ipv4 = scene_listen(&s, "127.0.0.4");
    const call *c = reaches(scene_dial(&s, "db.test"), first_ipv4);
    assert_true(c->opened_ns - c->began_ns >= LULL_MS(250));
    assert_false(peer_has_caller(second_ipv6) || peer_has_caller(second_ipv4));
}

TEST(ipv4_leads_for_a_while_where_it_has_overtaken_ipv6)
{
    peer_listen_ipv6();
    const scene s = scene_new(RULES({.name = "*", .addresses = "127.0.0.2"}));
    assert_int_equal(listen(s.held->fd, SOMAXCONN), 0);
    reaches(scene_dial(&s, "localhost"), s.held);
    const peer *ipv6 = peer_listen_at(scratch_text("[::1]%s", s.port));
    reaches(scene_dial(&s, "localhost"), s.held);
    reaches(scene_dial(&s, "other.localhost"), ipv6);
    assert_int_equal(shutdown(s.held->fd, SHUT_RD), 0);
    reaches(scene_dial(&s, "localhost"), ipv6);

    struct history history = {0};
    history_note(&history, "db.test:1", 5);
    assert_true(history_has(&history, "db.test:1", 4 + HISTORY_NS));
    assert_false(history_has(&history, "db.test:1", 5 + HISTORY_NS));
}

TEST(a_late_answer_joins_the_race)
{
    const scene s = scene_with_ipv6((name_rule){
        .name = "db.test", .addresses = "127.0.0.2 ::ffff:127.0.0.3", .aaaa = NAME_HELD});
    const peer *far = scene_listen(&s, "127.0.0.3");
    const call *c = scene_dial(&s, "db.test");
    sleep_ns(LULL_MS(100));
    s.dns->released = true;
    reaches(c, far);
}

TEST(a_hanging_attempt_is_overtaken_after_the_delay_and_closed)
{
    const scene s = scene_with_dns(RULES({.name = "db.test", .addresses = "127.0.0.2 127.0.0.3"}));
    peer_stall(scene_listen(&s, "127.0.0.2"));
    const peer *far = scene_listen(&s, "127.0.0.3");
    const unsigned fds = fds_at_rest(&s);
    const call *c = reaches(scene_dial(&s, "db.test"), far);
    assert_true(c->opened_ns - c->began_ns >= LULL_MS(250));
    WAIT_UNTIL(process_fd_count() == fds + 1);
}

TEST(aborting_a_race_closes_every_attempt_before_on_close)
{
    const scene s =
        scene_with_dns(RULES({.name = "db.test", .addresses = "127.0.0.2 127.0.0.2 127.0.0.2"}));
    peer_stall(scene_listen(&s, "127.0.0.2"));
    const unsigned fds = fds_at_rest(&s);
    lull_id id;
    call *c = scene_dial_for_id(&s, "db.test", &id);
    WAIT_UNTIL(process_fd_count() == fds + 3);
    scene_abort(&s, id);
    fails(c, -ECONNABORTED, "");
    assert_int_equal(process_fd_count(), fds);
}

TEST(a_dial_aborted_at_any_moment_leaks_nothing)
{
    const scene s = scene_with_dns(RULES({.name = "db.test", .addresses = "127.0.0.1 127.0.0.2"}));
    scene_listen(&s, "127.0.0.2");
    const unsigned fds = fds_at_rest(&s);
    prng random = prng_new(0);
    for (unsigned i = 0; i < 300; i++) {
        lull_id id;
        call *c = scene_dial_for_id(&s, "db.test", &id);
        sleep_ns(LULL_US(prng_below(&random, 400)));
        scene_abort(&s, id);
        assert_int_equal(probe_outcome(&c->p)->error, -ECONNABORTED);
    }
    WAIT_UNTIL(process_fd_count() == fds);
}

int main(void)
{
    if (!scene_overrule_resolv_conf())
        return 1;
    const struct CMUnitTest tests[] = {
        GUARDED(ipv6_goes_first_without_waiting_for_ipv4),
        GUARDED(ipv4_waits_the_resolution_delay_for_ipv6),
        GUARDED(the_families_take_turns),
        GUARDED(ipv4_leads_for_a_while_where_it_has_overtaken_ipv6),
        GUARDED(a_late_answer_joins_the_race),
        GUARDED(a_hanging_attempt_is_overtaken_after_the_delay_and_closed),
        GUARDED(aborting_a_race_closes_every_attempt_before_on_close),
        GUARDED(a_dial_aborted_at_any_moment_leaks_nothing),
    };
    return RUN_SUITE(tests);
}
