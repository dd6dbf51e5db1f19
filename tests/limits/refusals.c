/* Drives each limit, at its default, to its refusal. */
#include "shutdown/admin/admin.h"
#include "shutdown/admin/http.h"
#include "shutdown/handover/message.h"
#include "tests/limits/limits.h"
#include "tests/support/dns/name_server.h"
#include "tests/support/net/datagram.h"
#include "tests/support/process/kv.h"
#include "tests/support/shutdown/admin.h"
#include "tests/support/tls/certificate.h"

#include <signal.h>
#include <stdio.h>

enum { REPEATS = 1000, MOST_LOOKUPS = 1024, PIECE = 1000 };

/* A call that is refused does no work. What a peer sends has first to be read up to the limit. */
#define CALL_ALLOWANCE_NS LULL_US(20)
#define PEER_ALLOWANCE_NS LULL_SECONDS(2)

#define assert_refused_quickly(call, error)                                                        \
    do {                                                                                           \
        const uint64_t began_ns = cpu_time_ns();                                                   \
        for (int repeat = 0; repeat < REPEATS; repeat++)                                           \
            assert_int_equal((call), (error));                                                     \
        assert_in_range((cpu_time_ns() - began_ns) / REPEATS, 0, CALL_ALLOWANCE_NS);               \
    } while (0)

static const char piece[PIECE];
static atomic_size_t count;

static void expect_end(probe *p, int error, const char *words)
{
    const uint64_t began_ns = now_ns();
    assert_int_equal(client_read_to_end(p->fd, 0).error, -ECONNRESET);
    probe_expect_failure(p, error, words);
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
}

static void send_until_refused(lull_conn *conn)
{
    int error;
    while ((error = lull_send(conn, piece, PIECE)) == 0)
        continue;
    CHECK_EQUAL(error, -ENOBUFS);
}

TEST(sends)
{
    probe *p = probe_accept(quiet_fixture(), (lull_handler){0});
    const size_t limit = p->f->config.send_limit;
    probe_do(p, send_until_refused);
    expect_end(p, -ENOBUFS, scratch_text("limit of %zu", limit));
    assert_in_range(p->outcome.delivered, limit, limit + 2 * (size_t)PIECE);
}

/* Too long to be copied at once, and well below what a queued file counts as. */
enum { RANGE = 20 << 10, FILE_WEIGHT = 64 << 10 };

static int file;

static void send_files_until_refused(lull_conn *conn)
{
    int error;
    while ((error = lull_send_file(conn, file, 0, RANGE)) == 0)
        continue;
    CHECK_EQUAL(error, -ENOBUFS);
}

TEST(queued_files)
{
    process_limit_fds(2000);
    probe *p = probe_accept(quiet_fixture(), (lull_handler){0});
    const size_t limit = p->f->config.send_limit;
    file = scratch_pattern_file(RANGE);
    probe_do(p, send_files_until_refused);
    expect_end(p, -ENOBUFS, scratch_text("limit of %zu", limit));
    assert_in_range(p->outcome.accepted / RANGE, limit / FILE_WEIGHT, limit / FILE_WEIGHT + 4);
}

TEST(sends_from_another_thread)
{
    probe *p = probe_accept(quiet_fixture(), (lull_handler){0});
    const lull_id id = probe_id(p);
    blockade *block = blockade_hold(p->f, 0);
    int error;
    while ((error = lull_send_to(p->f->runtime, id, piece, PIECE)) == 0)
        continue;
    assert_int_equal(error, -ENOBUFS);
    assert_refused_quickly(lull_send_to(p->f->runtime, id, piece, PIECE), -EPIPE);
    block->released = true;
    expect_end(p, -ENOBUFS, scratch_text("limit of %zu", p->f->config.send_limit));
}

/* Sends that alternate between two connections cannot share a parcel. */
TEST(sends_on_their_way_to_a_worker)
{
    probe *p = probe_accept(quiet_fixture(), (lull_handler){0});
    const lull_id id = probe_id(p), other = probe_id(probe_accept(p->f, (lull_handler){0}));
    blockade *block = blockade_hold(p->f, 0);
    int error;
    while ((error = lull_send_to(p->f->runtime, id, piece, 1)) == 0)
        assert_int_equal(lull_send_to(p->f->runtime, other, piece, 1), 0);
    assert_int_equal(error, -ENOBUFS);
    assert_refused_quickly(lull_send_to(p->f->runtime, id, piece, 1), -EPIPE);
    block->released = true;
    expect_end(p, -ENOBUFS, scratch_text("%d", LULL_MAX_WAITING));
    assert_int_equal(p->outcome.delivered, LULL_MAX_WAITING);
}

static void expect_no_message(lull_conn *conn, const void *message, size_t len)
{
    (void)conn, (void)message, (void)len;
    CHECK(!"a message past the limit was delivered");
}

/* Zeroes, which end no line. The last of them may meet the reset. */
static void upload(const probe *p, size_t len)
{
    static const char zeroes[KIB(64)];
    const uint64_t began_ns = now_ns();
    for (size_t sent = 0; sent < len; sent += sizeof zeroes)
        client_send(p->fd, zeroes, len - sent < sizeof zeroes ? len - sent : sizeof zeroes);
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
}

TEST(input)
{
    probe *p = probe_accept(quiet_fixture(), (lull_handler){.on_data = probe_take_nothing});
    upload(p, p->f->config.input_limit + 1);
    expect_end(p, -EMSGSIZE, scratch_text("limit of %zu", p->f->config.input_limit));
}

TEST(a_line)
{
    probe *p = probe_accept(
        quiet_fixture(), (lull_handler){.on_message = expect_no_message, .framing = LULL_LINES(0)});
    upload(p, p->f->config.input_limit + 2);
    expect_end(p, -EMSGSIZE, scratch_text("limit of %zu", p->f->config.input_limit));
}

TEST(a_frame_by_its_header_alone)
{
    probe *p = probe_accept(quiet_fixture(), (lull_handler){.on_message = expect_no_message,
                                                            .framing = LULL_LENGTH(4, MIB(1024))});
    assert_int_equal(client_send(p->fd, "\x40\0\0\1", 4), 0);
    expect_end(p, -EMSGSIZE, scratch_text("limit of %zu", MIB(1024)));
}

/* This default and the next follow the host, so each gets a value of its own. */
TEST(memory)
{
    fixture *f = quiet_fixture();
    f->config.memory_limit = MIB(48);
    probe *p = probe_accept(f, (lull_handler){0});
    assert_int_equal(probe_send(p, MIB(32)), 0);
    assert_int_equal(probe_send(probe_accept(f, (lull_handler){0}), MIB(24)), 0);
    const uint64_t began_ns = now_ns();
    WAIT_UNTIL(p->closes);
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
    expect_end(p, -ENOMEM, "LULL_MEMORY_LIMIT");
    assert_int_equal(fixture_stats(f).connections_evicted, 1);
}

TEST(connections)
{
    enum { LIMIT = 1000 };
    process_limit_fds(3 * LIMIT);
    fixture *f = quiet_fixture();
    f->config.max_connections = LIMIT;
    const int first = client_connect(fixture_serve(f, &echo_handler, NULL));
    for (int i = 1; i < LIMIT; i++)
        assert_true(echo_answers(client_connect(f->address)));
    const int waiting = client_connect(f->address);
    const uint64_t began_ns = now_ns();
    WAIT_UNTIL(fixture_log_count(f, "1000 connections are open, which is LULL_MAX_CONNECTIONS"));
    assert_true(echo_answers(first));
    assert_int_equal(fixture_stats(f).connections_opened, LIMIT);
    client_reset(first);
    assert_true(echo_answers(waiting));
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
}

TEST(posts)
{
    lull_worker *worker = fixture_worker(quiet_fixture(), 0);
    for (int i = 0; i < LULL_MAX_WAITING; i++)
        assert_int_equal(lull_post(worker, count_task, &count), 0);
    for (int more = 0; lull_post(worker, count_task, &count) == 0; more++)
        assert_true(more < LULL_MAX_WAITING / 3);
    assert_refused_quickly(lull_post(worker, count_task, &count), -EAGAIN);
    assert_refused_quickly(lull_post_after(worker, 0, 0, count_done, &count), -EAGAIN);
    assert_refused_quickly(lull_add_hook(worker, count_task, &count), -EAGAIN);
}

TEST(jobs)
{
    fixture *f = quiet_fixture();
    lull_worker *worker = fixture_worker(f, 0);
    blockade *block = blockade_new();
    count = 0;
    assert_int_equal(lull_offload(worker, blockade_enter, NULL, block), 0);
    for (int i = 1; i < LULL_MAX_WAITING; i++)
        assert_int_equal(lull_offload(worker, count_task, NULL, &count), 0);
    assert_refused_quickly(lull_offload(worker, count_task, NULL, &count), -EAGAIN);
    block->released = true;
    fixture_start(f);
    WAIT_UNTIL(count == LULL_MAX_WAITING - 1);
}

static void count_refused_lookup(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    count += outcome->error == -EAGAIN && strstr(outcome->reason, "1024 names");
}

TEST(lookups)
{
    static const lull_handler handler = {.on_close = count_refused_lookup};
    if (!WITH_DNS)
        skip();
    const name_server *silent =
        name_server_start((const name_rule[]){{"*", "", NAME_SILENCE, NAME_SILENCE}, {0}});
    fixture *f = quiet_fixture();
    f->config.dns_servers = silent->address;
    count = 0;
    for (int i = 0; i < 10 * MOST_LOOKUPS; i++)
        assert_int_equal(
            lull_connect(fixture_worker(f, 0), scratch_text("n%d.test:1", i), &handler, NULL, NULL),
            0);
    const uint64_t began_ns = now_ns();
    fixture_start(f);
    WAIT_UNTIL(count == (size_t)9 * MOST_LOOKUPS);
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
}

TEST(signal_watchers)
{
    lull_worker *worker = fixture_worker(quiet_fixture(), 0);
    for (int i = 0; i < LULL_MAX_SIGNAL_WATCHERS; i++)
        assert_int_equal(lull_on_signal(worker, SIGHUP, count_done, &count), 0);
    assert_refused_quickly(lull_on_signal(worker, SIGHUP, count_done, &count), -ENOSPC);
    assert_holds(lull_error(), "256");
}

TEST(datagrams)
{
    fixture *f = quiet_fixture();
    lull_udp *udp =
        udp_probe_connect(f, client_address(datagram_socket()), (lull_udp_handler){0})->udp;
    const void *longest = guard_alloc(LULL_DATAGRAM_MAX + 1);
    assert_refused_quickly(lull_udp_send(udp, NULL, longest, LULL_DATAGRAM_MAX + 1), -EMSGSIZE);
    size_t taken = 0;
    while (lull_udp_send(udp, NULL, piece, 0) == 0)
        taken++;
    assert_int_equal(taken, f->config.send_limit / 64);
    assert_refused_quickly(lull_udp_send(udp, NULL, piece, 0), -ENOBUFS);
    lull_udp_abort(udp);
}

TEST(an_admin_request)
{
    fixture *f = admin_fixture();
    const int fd = client_connect(admin_address(f));
    fixture_start(f);
    const size_t len = HTTP_HEAD_MAX + 1;
    const uint64_t began_ns = now_ns();
    assert_int_equal(client_send(fd, memset(guard_alloc(len), 'G', len), len), 0);
    assert_int_equal(admin_read(fd, true).status, 431);
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
}

TEST(admin_clients)
{
    fixture *f = admin_fixture();
    const char *address = admin_address(f);
    fixture_start(f);
    const int oldest = client_connect(address);
    for (int i = 0; i < 10 * ADMIN_MAX_CLIENTS; i++)
        client_connect(address);
    const uint64_t began_ns = now_ns();
    assert_int_equal(admin_get(address, "/live").status, 200);
    assert_int_equal(client_read_to_end(oldest, 0).error, -ECONNRESET);
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
}

TEST(sockets_in_a_handover)
{
    process_limit_fds(3 * HANDOVER_MAX_SOCKETS);
    fixture *f = quiet_fixture();
    f->config.handover = scratch_path("door");
    for (int i = 0; i < HANDOVER_MAX_SOCKETS; i++)
        fixture_listen(f, &echo_handler, NULL);
    assert_true(echo_answers(client_connect(fixture_serve(f, &echo_handler, NULL))));
    WAIT_UNTIL(access(f->config.handover, F_OK) == 0);
    const char *setting = scratch_text("LULL_HANDOVER=%s", f->config.handover);
    const uint64_t began_ns = now_ns();
    child *successor = child_spawn_example("echo", NULL, STRINGS(setting));
    assert_int_equal(child_wait(successor), 1);
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
    assert_holds(child_stderr(successor), "more than 1024 listening sockets");
    assert_true(echo_answers(client_connect(f->address)));
}

TEST(certificates)
{
    enum { COUNT = LULL_TLS_MORE_CERTIFICATES_MAX + 1 };
    const lull_tls_options options = {.cert_file = certificate_local()->cert_file,
                                      .more_certificates =
                                          guard_alloc(COUNT * sizeof(lull_tls_certificate)),
                                      .more_certificate_count = COUNT};
    lull_tls *tls;
    assert_refused_quickly(lull_tls_server_new(&tls, &options), -EINVAL);
    assert_holds(lull_error(), "above 1024");
}

static void expect_kv_error(int fd, const char *text, const char *words)
{
    char line[256] = "";
    const uint64_t began_ns = now_ns();
    assert_int_equal(client_send_text(fd, text), 0);
    for (size_t len = 0; !strchr(line, '\n') && len + 1 < sizeof line; len++)
        assert_int_equal(client_read(fd, line + len, 1), 0);
    assert_in_range(now_ns() - began_ns, 0, PEER_ALLOWANCE_NS);
    assert_holds(line, words);
}

TEST(kv)
{
    child *server = kv_spawn(NULL);
    expect_kv_error(kv_connect(server), "*1\r\n$33554433\r\n", "32 MiB");
    expect_kv_error(kv_connect(server), "*1048577\r\n", "1048576");
    expect_kv_error(kv_connect(server), scratch_text("%070000d", 0), "64 KiB");
    expect_kv_error(kv_connect(server), scratch_text("SUBSCRIBE %04097d\r\n", 0), "4096");

    int fd = kv_connect(server);
    kv_send_pattern(fd, "*3\r\n$3\r\nSET\r\n", MIB(32));
    expect_kv_error(fd, "$16777216\r\n", "48 MiB");

    fd = kv_connect(server);
    for (int n = 1; n <= 65536; n++) {
        char text[64];
        (void)snprintf(text, sizeof text, "SUBSCRIBE %05d\r\n", n);
        assert_int_equal(client_send_text(fd, text), 0);
        if (n % 1024 == 0)
            for (int i = n - 1023; i <= n; i++)
                kv_expect(fd, scratch_text("*3\r\n$9\r\nsubscribe\r\n$5\r\n%05d\r\n:%d\r\n", i, i));
    }
    expect_kv_error(fd, "SUBSCRIBE a\r\n", "65536 subscriptions");
    child_stop(server);
}

int main(void)
{
    const struct CMUnitTest refusals[] = {
        GUARDED(sends),
        GUARDED(queued_files),
        GUARDED(sends_from_another_thread),
        GUARDED(sends_on_their_way_to_a_worker),
        GUARDED(input),
        GUARDED(a_line),
        GUARDED(a_frame_by_its_header_alone),
        GUARDED(memory),
        GUARDED(connections),
        GUARDED(posts),
        GUARDED(jobs),
        GUARDED(lookups),
        GUARDED(signal_watchers),
        GUARDED(datagrams),
        GUARDED(an_admin_request),
        GUARDED(admin_clients),
        GUARDED(sockets_in_a_handover),
        GUARDED(certificates),
        GUARDED(kv),
    };
    return RUN_SUITE(refusals);
}
