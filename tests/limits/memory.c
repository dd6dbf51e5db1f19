/* Memory, judged from outside: by the peak resident size of a server in a process of its own. The
 * settings are the defaults, but for the limit and the number of workers. */
#include "tests/support/example.h"
#include "tests/support/suite.h"
#include "tests/support/swarm.h"
#include "tests/support/tls_peer.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGE_REPLY = 30 << 20, SUBSCRIBERS = 20, BYTES_PER_CONNECTION = 1 << 10 };

static unsigned workers;

struct server {
    child *process;
    const char *address;
    size_t limit, at_start;
};

static struct server started(child *process, size_t limit)
{
    const char *address = child_address(process);

    return (struct server){process, address, limit, child_peak_bytes(process)};
}

static void set_limit(size_t limit)
{
    process_limit_fds(16384);
    guard_setenv("LULL_WORKERS", scratch_text("%u", workers));
    if (limit)
        guard_setenv("LULL_MEMORY_LIMIT", scratch_text("%zu", limit));
}

static lull_runtime *runtime;

static int serve(void *handler)
{
    lull_listener *listener;

    if (!CHECK_EQUAL(lull_runtime_new(&runtime, NULL), 0) ||
        !CHECK_EQUAL(lull_listen(runtime, "127.0.0.1:0", handler, NULL, &listener), 0))
        return 1;
    dprintf(STDOUT_FILENO, "listening on %s\n", lull_listener_address(listener));
    return lull_run(runtime);
}

static struct server start(lull_handler handler, size_t limit)
{
    set_limit(limit);
    return started(child_fork(serve, &handler), limit);
}

static struct server start_example(const char *name, const char *const *args, size_t limit)
{
    set_limit(limit);
    return started(child_spawn_example(name, args, NULL), limit);
}

static void expect_peak_under(struct server server, size_t bound)
{
    const size_t peak = child_peak_bytes(server.process);

    print_message("%zu MiB at the peak, of %zu allowed\n", peak >> 20, bound >> 20);
    assert_in_range(peak, 0, bound);
}

/* The receive buffers take a quarter of the limit at most. */
static void expect_limit_kept(struct server server, unsigned clients)
{
    expect_peak_under(server, server.at_start + server.limit + server.limit / 4 + server.limit / 4 +
                                  (size_t)clients * BYTES_PER_CONNECTION);
}

static void expect_echoes_under(unsigned clients, size_t len, size_t bound)
{
    const struct server server = start_example("echo", NULL, 0);
    const swarm_plan plan = {clients, swarm_pattern(len), len, len};

    assert_int_equal(swarm_run(server.address, plan).whole, clients);
    expect_peak_under(server, bound);
}

TEST(three_hundred_bulk_echoes)
{
    expect_echoes_under(300, MIB(2), MIB(32));
}

TEST(three_thousand_bulk_echoes)
{
    expect_echoes_under(3000, MIB(1), MIB(64));
}

static const void *large_reply;

static size_t reply_at_length(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    lull_send(conn, large_reply, LARGE_REPLY);
    return len;
}

TEST(large_replies_wait_their_turn_and_all_are_served)
{
    large_reply = swarm_pattern(LARGE_REPLY);
    const struct server server = start((lull_handler){.on_data = reply_at_length}, MIB(256));

    assert_int_equal(swarm_run(server.address, (swarm_plan){40, "?", 1, LARGE_REPLY}).whole, 40);
    expect_limit_kept(server, 40);
}

TEST(large_replies_that_nobody_reads)
{
    large_reply = swarm_pattern(LARGE_REPLY);
    const struct server server = start((lull_handler){.on_data = reply_at_length}, MIB(256));

    swarm_run(server.address, (swarm_plan){40, "?", 1, 0});
    const int fd = client_connect(server.address);
    assert_int_equal(client_send_text(fd, "?"), 0);
    assert_true(client_receives_pattern(fd, 0, 1));
    expect_limit_kept(server, 40);
}

static void acknowledge(lull_conn *conn, const void *message, size_t len)
{
    (void)message;
    (void)len;
    pattern_send(conn, 0, 1);
}

static const lull_handler uploads = {.on_message = acknowledge, .framing = LULL_LENGTH(4, 1 << 20)};

static swarm_plan upload(unsigned clients, uint32_t announced, size_t sent)
{
    char *request = swarm_pattern(sizeof announced + sent);

    memcpy(request, &(uint32_t){htonl(announced)}, sizeof announced);
    return (swarm_plan){clients, request, sizeof announced + sent, sent == announced};
}

TEST(large_messages_are_read_in_turn_and_all_are_served)
{
    const struct server server = start(uploads, MIB(64));

    assert_int_equal(swarm_run(server.address, upload(600, MIB(1), MIB(1))).whole, 600);
    expect_limit_kept(server, 600);
}

/* A last large message queues behind all the others, so its answer shows that they were read. It
 * fits the smallest read: with a part of it kept, its client could tie for holding most. */
TEST(half_a_message_from_each_of_fifteen_thousand)
{
    const struct server server = start(uploads, MIB(64));

    swarm_run(server.address, upload(15000, KIB(80), KIB(40)));
    assert_int_equal(swarm_run(server.address, upload(workers, 10, 10)).whole, workers);
    assert_int_equal(swarm_run(server.address, upload(workers, KIB(6), KIB(6))).whole, workers);
    child_await_stderr(server.process, "LULL_MEMORY_LIMIT");
    expect_limit_kept(server, 15000);
}

static _Atomic lull_id subscribers[SUBSCRIBERS];
static atomic_uint subscribed, blocked;

static void block(void *arg)
{
    (void)arg;
    blocked++;
    sleep_ns(GUARD_NEVER_NS);
}

static void publish_until_refused(void *arg)
{
    static const char news[KIB(16)];

    (void)arg;
    for (unsigned i = 0; i < workers; i++)
        CHECK_EQUAL(lull_post(lull_worker_at(runtime, i), block, NULL), 0);
    CHECK(EVENTUALLY(blocked == workers && subscribed == SUBSCRIBERS));
    for (bool taken = true; taken;) {
        taken = false;
        for (size_t i = 0; i < SUBSCRIBERS; i++)
            taken |= lull_send_to(runtime, subscribers[i], news, sizeof news) == 0;
    }
    fputs("all refused\n", stderr);
}

static void subscribe(lull_conn *conn)
{
    static atomic_uint next;

    subscribers[next++] = lull_conn_id(conn);
    if (++subscribed == SUBSCRIBERS)
        CHECK_EQUAL(lull_offload(lull_conn_worker(conn), publish_until_refused, NULL, NULL), 0);
}

TEST(sends_on_their_way_to_blocked_workers)
{
    const struct server server = start((lull_handler){.on_open = subscribe}, MIB(64));

    for (size_t i = 0; i < SUBSCRIBERS; i++)
        client_connect(server.address);
    child_await_stderr(server.process, "all refused");
    expect_limit_kept(server, SUBSCRIBERS);
}

static int file_fd;

static size_t reply_with_file(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    lull_send_file(conn, file_fd, 0, MIB(1));
    return len;
}

TEST(downloads_of_a_file_all_are_served)
{
    file_fd = scratch_pattern_file(MIB(1));
    const lull_handler handler = {.on_data = reply_with_file, .socket_send_buffer = KIB(64)};
    const struct server server = start(handler, MIB(64));

    assert_int_equal(swarm_run(server.address, (swarm_plan){1000, "?", 1, MIB(1)}).whole, 1000);
    expect_limit_kept(server, 1000);
}

/* Records that hold 130,000 bytes of a ClientHello of 131,000. */
static swarm_plan stalled_hellos(unsigned clients)
{
    enum { RECORDS = 8, BODY = 16250, RECORD = 5 + BODY };
    static const unsigned char record[] = {22, 3, 1, BODY >> 8, BODY & 0xff};
    static const unsigned char hello[] = {1, 0x01, 0xff, 0xb8};
    unsigned char *request = guard_alloc((size_t)RECORDS * RECORD);

    for (size_t i = 0; i < RECORDS; i++)
        memcpy(request + i * RECORD, record, sizeof record);
    memcpy(request + sizeof record, hello, sizeof hello);
    return (swarm_plan){clients, request, (size_t)RECORDS * RECORD, 0};
}

TEST(three_thousand_tls_clients_that_stop_inside_their_hello)
{
    const certificate *identity = certificate_local();
    const struct server server = start_example(
        "tls_echo", STRINGS("--cert", identity->cert_file, "--key", identity->key_file), MIB(32));

    swarm_run(server.address, stalled_hellos(3000));
    for (unsigned i = 0; i < workers; i++) {
        tls_peer *honest = tls_peer_connect(server.address, 0);
        assert_int_equal(tls_peer_send_text(honest, "hello"), 0);
        assert_true(tls_peer_receives(honest, "hello"));
    }
    child_await_stderr(server.process, "LULL_MEMORY_LIMIT");
    expect_limit_kept(server, 3000);
}

int main(void)
{
    const struct CMUnitTest memory[] = {
        GUARDED(three_hundred_bulk_echoes),
        GUARDED(three_thousand_bulk_echoes),
        GUARDED(large_replies_wait_their_turn_and_all_are_served),
        GUARDED(large_replies_that_nobody_reads),
        GUARDED(large_messages_are_read_in_turn_and_all_are_served),
        GUARDED(half_a_message_from_each_of_fifteen_thousand),
        GUARDED(sends_on_their_way_to_blocked_workers),
        GUARDED(downloads_of_a_file_all_are_served),
        GUARDED(three_thousand_tls_clients_that_stop_inside_their_hello),
    };

    workers = (unsigned)number_in_environment("LULL_WORKERS", 1);
    return RUN_SUITE(memory);
}
