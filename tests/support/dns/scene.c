#include "tests/support/dns/scene.h"

#include <stdlib.h>

scene scene_asking(const char *servers)
{
    scene s = {.held = peer_refusing()};
    s.port = strchr(s.held->address, ':');
    s.f = fixture_new();
    s.f->config.dns_servers = servers;
    s.f->config.workers = 1;
    fixture_start(s.f);
    return s;
}

scene scene_new(const name_rule *rules)
{
    name_server *dns = name_server_start(rules);
    scene s = scene_asking(dns->address);
    s.dns = dns;
    return s;
}

scene scene_with_dns(const name_rule *rules)
{
    if (!WITH_DNS)
        skip();
    return scene_new(rules);
}

const peer *scene_listen(const scene *s, const char *ip)
{
    return peer_listen_at(scratch_text("%s%s", ip, s->port));
}

static void on_open(lull_conn *conn)
{
    call *c = lull_conn_data(conn);
    CHECK_EQUAL(lull_conn_peer_address(conn, c->reached), 0);
    c->opened_ns = now_ns();
    probe_on_open(conn);
}

static const lull_handler caller = {.on_open = on_open, .on_close = probe_on_close};

call *scene_dial_for_id(const scene *s, const char *host, lull_id *id)
{
    call *c = guard_alloc(sizeof *c);
    c->p.f = s->f;
    c->began_ns = now_ns();
    /* With no descriptor to be had, a dial waits out its timeout. */
    lull_handler handler = caller;
    if (getdtablesize() <= STDERR_FILENO + 1)
        handler.connect_timeout_ns = LULL_MS(500);
    assert_int_equal(lull_connect_id(fixture_worker(s->f, 0), scratch_text("%s%s", host, s->port),
                                     &handler, c, id),
                     0);
    return c;
}

call *scene_dial(const scene *s, const char *host)
{
    return scene_dial_for_id(s, host, NULL);
}

const call *reaches(const call *c, const peer *far)
{
    WAIT_UNTIL(c->p.opens || c->p.closes);
    assert_string_equal(c->p.opens ? c->reached : c->p.reason, far->address);
    return c;
}

void fails(call *c, int error, const char *words)
{
    probe_expect_failure(&c->p, error, words);
    assert_int_equal(c->p.opens, 0);
}

static void abort_conn(lull_conn *conn, void *arg, int status)
{
    (void)arg;
    (void)status;
    if (conn)
        lull_abort(conn);
}

void scene_abort(const scene *s, lull_id id)
{
    assert_int_equal(lull_post_to(s->f->runtime, id, abort_conn, NULL), 0);
}

bool scene_overrule_resolv_conf(void)
{
    return setenv("LOCALDOMAIN", "one.test two.test", 1) == 0 &&
           setenv("RES_OPTIONS", "ndots:1 timeout:2 attempts:1", 1) == 0;
}
