/* A peer that vanishes or resets is noticed in every state, and one that only reads nothing is not
 * taken for dead. */
#include "tests/support/suite.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

enum { IDLE, HALF_CLOSED, PAUSED_WITH_INPUT, SENT_TO, BEHIND, STATES };

static fixture *probing(uint64_t keepalive_ns)
{
    fixture *f = fixture_new();

    f->config.workers = 4;
    f->config.keepalive_ns = keepalive_ns;
    return f;
}

/* Its kernel drops every packet that has come with a usual TTL, and so answers none. */
static void vanish(const probe *p)
{
    assert_int_equal(setsockopt(p->fd, IPPROTO_IP, IP_MINTTL, &(int){255}, sizeof(int)), 0);
}

static probe *connection_that_is(fixture *f, int which)
{
    probe *p = probe_accept(f, (lull_handler){.on_data = probe_on_data, .on_eof = probe_on_eof});

    if (which == HALF_CLOSED) {
        client_half_close(p->fd);
        WAIT_UNTIL(p->eofs);
    } else if (which == PAUSED_WITH_INPUT) {
        const uint64_t received = fixture_stats(f).bytes_received;
        probe_do(p, lull_pause);
        assert_int_equal(client_send_pattern(p->fd, 0, 10), 0);
        WAIT_UNTIL(fixture_stats(f).bytes_received > received);
        probe_settle(p);
    } else if (which == BEHIND) {
        assert_int_equal(probe_send(p, PROBE_STUCK_BYTES), 0);
        probe_settle(p);
    }
    WAIT_UNTIL(client_is_acknowledged(p->fd));
    return p;
}

TEST(a_vanished_peer_is_dropped_in_every_state_and_a_live_one_in_none)
{
    fixture *f = probing(LULL_SECONDS(1));
    probe *live[STATES], *gone[STATES];

    for (int which = 0; which < STATES; which++)
        live[which] = connection_that_is(f, which);
    for (int which = 0; which < STATES; which++) {
        gone[which] = connection_that_is(f, which);
        vanish(gone[which]);
    }
    assert_int_equal(probe_send(live[SENT_TO], 5), 0);
    assert_int_equal(probe_send(gone[SENT_TO], 5), 0);
    for (int which = 0; which < STATES; which++)
        assert_int_equal(probe_outcome(gone[which])->error, -ETIMEDOUT);
    /* The kernel's own limit on retransmissions would have given another reason. */
    assert_holds(gone[SENT_TO]->reason, "has not responded");
    assert_holds(gone[BEHIND]->reason, "has not responded");
    assert_int_equal(gone[SENT_TO]->outcome.delivered, 0);
    assert_int_equal(fixture_stats(f).connections_closed, STATES);
    probe_close_and_expect_all(live[BEHIND]);
    for (int which = 0; which < BEHIND; which++)
        client_reset(live[which]->fd);
}

TEST(a_reset_is_noticed_in_every_state_even_without_keepalive)
{
    fixture *f = probing(0);
    probe *p[STATES];

    for (int which = 0; which < STATES; which++) {
        p[which] = connection_that_is(f, which);
        client_reset(p[which]->fd);
    }
    for (int which = 0; which < STATES; which++)
        assert_int_equal(probe_outcome(p[which])->error,
                         which == HALF_CLOSED ? -EPIPE : -ECONNRESET);
}

static int option_of(const probe *p, int level, int name)
{
    int value = 0;

    assert_int_equal(
        getsockopt(probe_runtime_fd(p), level, name, &value, &(socklen_t){sizeof value}), 0);
    return value;
}

TEST(by_default_both_roles_give_up_after_two_minutes)
{
    fixture *f = fixture_new();
    const probe *both[] = {probe_accept(f, (lull_handler){0}), probe_dial(f, (lull_handler){0})};

    for (size_t i = 0; i < COUNT_OF(both); i++) {
        assert_true(option_of(both[i], SOL_SOCKET, SO_KEEPALIVE));
        assert_int_equal(option_of(both[i], IPPROTO_TCP, TCP_KEEPIDLE) +
                             option_of(both[i], IPPROTO_TCP, TCP_KEEPCNT) *
                                 option_of(both[i], IPPROTO_TCP, TCP_KEEPINTVL),
                         120);
    }
}

TEST(a_unix_peer_that_has_closed_is_dropped_and_one_that_has_half_closed_is_not)
{
    fixture *f = probing(LULL_SECONDS(1));
    const lull_handler handler = probe_handler((lull_handler){.on_eof = probe_on_eof});
    probe *p[] = {probe_new(f), probe_new(f)};

    fixture_start(f);
    for (size_t i = 0; i < COUNT_OF(p); i++) {
        const char *path = scratch_text("unix:%s", scratch_path("socket"));
        assert_int_equal(lull_listen(f->runtime, path, &handler, p[i], NULL), 0);
        p[i]->fd = client_connect(path);
        assert_int_equal(shutdown(p[i]->fd, i ? SHUT_RDWR : SHUT_WR), 0);
        WAIT_UNTIL(p[i]->eofs);
    }
    assert_int_equal(probe_outcome(p[1])->error, -EPIPE);
    assert_int_equal(probe_send(p[0], 5), 0);
    probe_close_and_expect_all(p[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_vanished_peer_is_dropped_in_every_state_and_a_live_one_in_none),
        GUARDED(a_reset_is_noticed_in_every_state_even_without_keepalive),
        GUARDED(by_default_both_roles_give_up_after_two_minutes),
        GUARDED(a_unix_peer_that_has_closed_is_dropped_and_one_that_has_half_closed_is_not),
    };

    return RUN_SUITE(tests);
}
