#include "tests/support/net/probe.h"

#include "tests/support/check.h"
#include "tests/support/guard.h"
#include "tests/support/net/client.h"
#include "tests/support/net/peer.h"
#include "tests/support/pattern.h"
#include "tests/support/wait.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SEND_BUFFER = 128 * 1024 };

/* A step on the worker, with room for what any kind of step takes and gives. */
typedef struct {
    probe *p;
    void (*action)(lull_conn *conn);
    lull_id (*name)(lull_conn *conn);
    size_t send_len;
    int sent;
    size_t queued;
    bool writable;
    lull_id id;
} step;

probe *probe_new(fixture *f)
{
    /* From guard_alloc(), so that it outlasts the runtime. */
    probe *p = guard_alloc(sizeof *p);
    p->f = f;
    return p;
}

lull_handler probe_handler(lull_handler handler)
{
    if (!handler.on_open)
        handler.on_open = probe_on_open;
    if (!handler.on_close)
        handler.on_close = probe_on_close;
    if (!handler.on_writable)
        handler.on_writable = probe_on_writable;
    return handler;
}

void probe_on_open(lull_conn *conn)
{
    probe *p = lull_conn_data(conn);
    p->conn = conn;
    p->worker = lull_conn_worker(conn);
    CHECK(p->worker == lull_current_worker());
    CHECK_EQUAL(p->closes, 0);
    CHECK_EQUAL(p->opens++, 0);
}

void probe_on_close(lull_conn *conn, const lull_outcome *outcome)
{
    probe *p = lull_conn_data(conn);
    CHECK(outcome->delivered <= outcome->accepted);
    CHECK(outcome->error != 0 || outcome->delivered == outcome->accepted);
    p->outcome = *outcome;
    (void)snprintf(p->reason, sizeof p->reason, "%s", outcome->reason);
    p->outcome.reason = p->reason;
    CHECK_EQUAL(p->closes++, 0);
}

probe *probe_of(lull_conn *conn)
{
    probe *p = lull_conn_data(conn);
    CHECK(p->opens == 1 && p->closes == 0);
    CHECK(p->worker == lull_current_worker());
    return p;
}

void probe_on_writable(lull_conn *conn)
{
    CHECK(lull_writable(conn));
    probe_of(conn)->writables++;
}

void probe_on_eof(lull_conn *conn)
{
    CHECK_EQUAL(probe_of(conn)->eofs++, 0);
}

size_t probe_on_data(lull_conn *conn, const void *data, size_t len)
{
    probe *p = probe_of(conn);
    CHECK(len > 0 && p->eofs == 0);
    CHECK(pattern_matches(data, p->received, len));
    p->received += len;
    return len;
}

size_t probe_take_nothing(lull_conn *conn, const void *data, size_t len)
{
    (void)conn, (void)data, (void)len;
    return 0;
}

int probe_send_next(lull_conn *conn, size_t len)
{
    probe *p = lull_conn_data(conn);
    int result = pattern_send(conn, p->sent, len);
    if (result == 0)
        p->sent += len;
    return result;
}

int probe_send_by_id(probe *p, lull_id id, size_t len, uint64_t timeout_ns)
{
    char *bytes = malloc(len);
    if (!bytes)
        return -ENOMEM;
    pattern_fill(bytes, p->sent, len);
    int result = timeout_ns ? lull_send_wait(p->f->runtime, id, bytes, len, timeout_ns)
                            : lull_send_to(p->f->runtime, id, bytes, len);
    free(bytes);
    if (result == 0)
        p->sent += len;
    return result;
}

static void ensure_started(fixture *f)
{
    int result = lull_start(fixture_runtime(f));
    assert_true(result == 0 || result == -EALREADY);
}

static probe *await_open(probe *p)
{
    WAIT_UNTIL(p->opens);
    int fd = probe_runtime_fd(p);
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER}, sizeof(int)), 0);
    return p;
}

probe *probe_listen(fixture *f, lull_handler handler)
{
    probe *p = probe_new(f);
    handler = probe_handler(handler);
    fixture_listen(f, &handler, p);
    ensure_started(f);
    return p;
}

probe *probe_connect(probe *p)
{
    p->fd = client_connect_small(p->f->address);
    return await_open(p);
}

probe *probe_accept(fixture *f, lull_handler handler)
{
    return probe_connect(probe_listen(f, handler));
}

probe *probe_dial(fixture *f, lull_handler handler)
{
    probe *p = probe_new(f);
    handler = probe_handler(handler);
    const peer *far = peer_listen();
    const int size = CLIENT_SMALL_BUFFER;
    assert_int_equal(setsockopt(far->fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof size), 0);
    ensure_started(f);
    lull_id id;
    assert_int_equal(lull_connect_id(fixture_worker(f, 0), far->address, &handler, p, &id), 0);
    p->fd = peer_accept(far);
    return await_open(p);
}

static void take_step(void *arg)
{
    step *s = arg;
    if (!CHECK_EQUAL(s->p->closes, 0))
        return;
    lull_conn *conn = s->p->conn;
    if (s->action)
        s->action(conn);
    if (s->name)
        s->id = s->name(conn);
    if (s->send_len)
        s->sent = probe_send_next(conn, s->send_len);
    s->queued = lull_conn_queued(conn);
    s->writable = lull_writable(conn);
    CHECK_EQUAL(s->p->closes, 0); /* no call runs a callback inline */
}

static step on_worker(step wanted)
{
    step *s = guard_alloc(sizeof *s);
    *s = wanted;
    fixture_call(s->p->f, lull_worker_index(s->p->worker), take_step, s);
    return *s;
}

void probe_do(probe *p, void (*action)(lull_conn *conn))
{
    on_worker((step){p, .action = action});
}

int probe_send(probe *p, size_t len)
{
    return on_worker((step){p, .send_len = len}).sent;
}

size_t probe_queued(probe *p)
{
    return on_worker((step){.p = p}).queued;
}

bool probe_writable(probe *p)
{
    return on_worker((step){.p = p}).writable;
}

lull_id probe_id(probe *p)
{
    return on_worker((step){p, .name = lull_conn_id}).id;
}

lull_id probe_hold(probe *p)
{
    return on_worker((step){p, .name = lull_hold}).id;
}

void probe_settle(probe *p)
{
    for (int i = 0; i < 4; i++) {
        sleep_ns(LULL_MS(5));
        fixture_call(p->f, lull_worker_index(p->worker), do_nothing, NULL);
    }
}

const lull_outcome *probe_outcome(probe *p)
{
    WAIT_UNTIL(p->closes);
    return &p->outcome;
}

void probe_expect_orderly_end(probe *p, uint64_t bytes)
{
    assert_int_equal(probe_outcome(p)->error, 0);
    assert_int_equal(p->outcome.accepted, bytes);
    assert_int_equal(p->outcome.delivered, bytes);
}

void probe_close_and_expect_all(probe *p)
{
    probe_do(p, lull_close);
    assert_whole_stream(client_read_to_end(p->fd, 0), p->sent);
    client_half_close(p->fd);
    probe_expect_orderly_end(p, p->sent);
}

void probe_expect_failure(probe *p, int error, const char *words)
{
    assert_int_equal(probe_outcome(p)->error, error);
    assert_holds(p->reason, words);
}

static bool leads_to(int from_fd, int to_fd)
{
    struct sockaddr_in far = {0}, near = {0};
    return getpeername(from_fd, (struct sockaddr *)&far, &(socklen_t){sizeof far}) == 0 &&
           getsockname(to_fd, (struct sockaddr *)&near, &(socklen_t){sizeof near}) == 0 &&
           memcmp(&far, &near, sizeof far) == 0;
}

/* Clients of different listeners may have the same port, so both ends are compared. */
int probe_runtime_fd(const probe *p)
{
    for (int fd = 0; fd < getdtablesize(); fd++)
        if (leads_to(fd, p->fd) && leads_to(p->fd, fd))
            return fd;
    fail_msg("the runtime has no socket for the connection%s", "");
    return -1;
}
