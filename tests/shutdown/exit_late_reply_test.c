/* With default settings, replies that are made after SIGTERM still reach their client. */
#include "tests/support/shutdown/exit_rig.h"

#include <pthread.h>
#include <signal.h>

#define REPLY WORD("reply\n")

static const peer *backend;

static void expect_reply(child *server, int fd)
{
    assert_true(rig_ends_with(fd, REPLY));
    assert_int_equal(child_wait(server), 0);
}

static child *serve_with_defaults(void (*act)(lull_conn *conn), void (*prepare)(void))
{
    assert_int_equal(lull_config_init(rig_new()), 0);
    rig->act = act;
    return rig_fork(prepare);
}

static int ask_then_terminate(const child *server, const char *line)
{
    int fd = client_connect(rig->address);
    rig_ask(fd, line);
    child_signal(server, SIGTERM);
    return fd;
}

static void expect_reply_from(void (*act)(lull_conn *conn))
{
    child *server = serve_with_defaults(act, NULL);
    expect_reply(server, ask_then_terminate(server, "act\n"));
}

static void take_long(void *arg)
{
    (void)arg;
    CHECK(EVENTUALLY(rig->drained > 0));
    sleep_ns(LULL_MS(500));
}

static pthread_t replier;

static void *reply_and_release(void *arg)
{
    take_long(arg);
    rig_reply(REPLY);
    lull_release(rig->runtime, rig->id);
    return NULL;
}

static int join_replier(void *arg)
{
    (void)arg;
    return pthread_join(replier, NULL);
}

static void start_replier(void)
{
    CHECK_EQUAL(pthread_create(&replier, NULL, reply_and_release, NULL), 0);
    CHECK_EQUAL(lull_add_finalizer(rig->runtime, join_replier, NULL), 0);
}

TEST(from_another_thread_under_a_hold)
{
    child *server = serve_with_defaults(NULL, start_replier);
    expect_reply(server, ask_then_terminate(server, "hold\n"));
}

static void start_timer(lull_conn *conn)
{
    CHECK_EQUAL(lull_post_after(lull_conn_worker(conn), LULL_MS(500), 0, rig_reply_done, REPLY), 0);
}

TEST(from_a_timer_with_no_hold)
{
    expect_reply_from(start_timer);
}

static void reply_after_job(lull_conn *conn, void *arg, int status)
{
    CHECK(conn != NULL);
    rig_reply_done(arg, status);
}

static void start_job(lull_conn *conn)
{
    CHECK_EQUAL(lull_offload_conn(conn, take_long, reply_after_job, REPLY), 0);
}

TEST(after_a_blocking_job)
{
    expect_reply_from(start_job);
}

static void batch_until_hook(lull_conn *conn)
{
    CHECK_EQUAL(lull_add_hook(lull_conn_worker(conn), rig_reply, REPLY), 0);
}

TEST(from_a_batch_that_only_a_hook_flushes)
{
    expect_reply_from(batch_until_hook);
}

static size_t relay_answer(lull_conn *conn, const void *data, size_t len)
{
    (void)conn;
    CHECK_EQUAL(lull_send_to(rig->runtime, rig->id, data, len), 0);
    return len;
}

static void ask_backend(lull_conn *conn)
{
    const lull_handler handler = {.on_data = relay_answer};
    lull_conn *dialled = NULL;
    if (CHECK_EQUAL(
            lull_connect(lull_conn_worker(conn), backend->address, &handler, NULL, &dialled), 0))
        CHECK_EQUAL(lull_send(dialled, "?", 1), 0);
}

TEST(after_a_round_trip_on_a_dialled_connection)
{
    backend = peer_listen();
    child *server = serve_with_defaults(ask_backend, NULL);
    int fd = ask_then_terminate(server, "act\n");
    int upstream = peer_accept(backend);
    assert_true(client_receives(upstream, "?"));
    sleep_ns(LULL_MS(300));
    assert_int_equal(client_send_text(upstream, REPLY), 0);
    client_half_close(upstream);
    assert_true(rig_ends_with(fd, REPLY));
    assert_true(client_receives_eof(upstream));
    assert_int_equal(child_wait(server), 0);
}

static _Atomic lull_id subscriber;

static void push(lull_conn *conn, void *text, int status)
{
    if (CHECK(conn != NULL) && CHECK_EQUAL(status, 0))
        CHECK_EQUAL(lull_send(conn, text, strlen(text)), 0);
}

static void subscribe_or_publish(lull_conn *conn)
{
    if (!subscriber)
        subscriber = lull_conn_id(conn);
    else
        CHECK_EQUAL(lull_post_to(rig->runtime, subscriber, push, REPLY), 0);
}

TEST(from_a_message_published_just_before_the_signal)
{
    child *server = serve_with_defaults(subscribe_or_publish, NULL);
    int listening = client_connect(rig->address);
    rig_ask(listening, "act\n");
    int publishing = rig_silent_client();

    /* The service finds the message and the signal waiting together. */
    child_suspend(server);
    rig_deposit(publishing, "act\n");
    child_signal(server, SIGTERM);
    child_signal(server, SIGCONT);
    expect_reply(server, listening);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(from_another_thread_under_a_hold),
        GUARDED(from_a_timer_with_no_hold),
        GUARDED(after_a_blocking_job),
        GUARDED(from_a_batch_that_only_a_hook_flushes),
        GUARDED(after_a_round_trip_on_a_dialled_connection),
        GUARDED(from_a_message_published_just_before_the_signal),
    };
    return RUN_SUITE(tests);
}
