/* kv's channels, across workers. */
#include "tests/support/process/kv.h"

#include <stdio.h>
#include <stdlib.h>

#define CONFIRMED(name, count) "*3\r\n$9\r\nsubscribe\r\n$1\r\n" name "\r\n:" count "\r\n"
#define LEFT(name, count) "*3\r\n$11\r\nunsubscribe\r\n$1\r\n" name "\r\n:" count "\r\n"
#define MESSAGE(name) "*3\r\n$7\r\nmessage\r\n$1\r\n" name "\r\n"
#define PUBLISH_A "*3\r\n$7\r\nPUBLISH\r\n$1\r\na\r\n"

/* As many as kv has workers, so each worker gets one. */
enum { SUBSCRIBERS = 3 };

static int subscribe(int fd)
{
    kv_ask(fd, "SUBSCRIBE a\r\n", CONFIRMED("a", "1"));
    return fd;
}

static void subscribe_on_each_worker(const child *kv, int fds[SUBSCRIBERS])
{
    for (int i = 0; i < SUBSCRIBERS; i++)
        fds[i] = subscribe(kv_connect(kv));
}

TEST(a_subscriber_comes_and_goes)
{
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv), publisher = kv_connect(kv);

    kv_ask(publisher, "PUBLISH a early\r\n", ":0\r\n");
    kv_ask(fd, "SUBSCRIBE a b a c\r\n",
           CONFIRMED("a", "1") CONFIRMED("b", "2") CONFIRMED("a", "2") CONFIRMED("c", "3"));
    kv_ask(publisher, "PUBLISH z no\r\nPUBLISH b hi\r\n", ":0\r\n:1\r\n");
    kv_expect(fd, MESSAGE("b") "$2\r\nhi\r\n");
    kv_ask(fd, "PING\r\n", "*2\r\n$4\r\npong\r\n$0\r\n\r\n");
    kv_ask(fd, "GET a\r\n",
           "-ERR Can't execute 'get': only SUBSCRIBE / UNSUBSCRIBE / PING / QUIT are allowed in "
           "this context\r\n");
    kv_ask(fd, "UNSUBSCRIBE b z\r\n", LEFT("b", "2") LEFT("z", "2"));
    kv_ask(publisher, "PUBLISH b late\r\n", ":0\r\n");
    kv_ask(fd, "UNSUBSCRIBE\r\n", LEFT("a", "1") LEFT("c", "0"));
    kv_ask(fd, "UNSUBSCRIBE\r\nGET a\r\n", "*3\r\n$11\r\nunsubscribe\r\n$-1\r\n:0\r\n$-1\r\n");
    child_stop(kv);
}

static bool reaches_nobody(int publisher)
{
    char reply[4];

    assert_int_equal(client_send_text(publisher, "PUBLISH a x\r\n"), 0);
    assert_int_equal(client_read(publisher, reply, sizeof reply), 0);
    return reply[1] == '0';
}

TEST(a_closed_subscriber_is_forgotten)
{
    child *kv = kv_spawn(NULL);
    const int publisher = kv_connect(kv);

    client_reset(subscribe(kv_connect(kv)));
    client_half_close(subscribe(kv_connect(kv)));
    WAIT_UNTIL(reaches_nobody(publisher));
    child_stop(kv);
}

enum { PUBLISHERS = 3, BURST = 200, BURSTS = 25 };

static void publish_burst(int fd, int publisher, int first)
{
    char text[BURST * 32], *end = text;

    for (int i = 0; i < BURST; i++)
        end += snprintf(end, 32, "PUBLISH a %d%05d\r\n", publisher, first + i);
    assert_int_equal(client_send_text(fd, text), 0);
}

TEST(each_publishers_messages_stay_in_order)
{
    child *kv = kv_spawn(NULL);
    int subscribers[SUBSCRIBERS], publishers[PUBLISHERS];

    subscribe_on_each_worker(kv, subscribers);
    for (int p = 0; p < PUBLISHERS; p++)
        publishers[p] = kv_connect(kv);
    for (int i = 0; i < BURSTS * PUBLISHERS; i++)
        publish_burst(publishers[i % PUBLISHERS], i % PUBLISHERS, i / PUBLISHERS * BURST);

    for (int s = 0; s < SUBSCRIBERS; s++) {
        long next[PUBLISHERS] = {0};

        for (int i = 0; i < PUBLISHERS * BURSTS * BURST; i++) {
            char payload[9] = "";

            kv_expect(subscribers[s], MESSAGE("a") "$6\r\n");
            assert_int_equal(client_read(subscribers[s], payload, 8), 0);
            assert_in_range(payload[0], '0', '0' + PUBLISHERS - 1);
            assert_int_equal(strtol(payload + 1, NULL, 10), next[payload[0] - '0']++);
        }
    }
    for (int i = 0; i < PUBLISHERS * BURSTS * BURST; i++)
        kv_expect(publishers[i % PUBLISHERS], ":3\r\n");
    child_stop(kv);
}

TEST(a_subscriber_that_never_reads_harms_only_itself)
{
    child *kv = kv_spawn(NULL);
    const int stuck = subscribe(client_connect_small(child_address(kv)));
    const int healthy = subscribe(kv_connect(kv)), publisher = kv_connect(kv);

    for (int i = 0; i < 80; i++) { /* past the send limit */
        char reply[4];

        kv_send_pattern(publisher, PUBLISH_A, MIB(1));
        assert_int_equal(client_read(publisher, reply, sizeof reply), 0);
        kv_expect_pattern(healthy, MESSAGE("a"), MIB(1));
    }
    const client_stream cut = client_read_to_end(stuck, 0);
    assert_in_range(cut.bytes, MIB(60), MIB(79));
    assert_int_equal(cut.error, -ECONNRESET);
    child_stop(kv);
}

/* One such message is more than may be on its way between workers. */
TEST(a_throttled_publisher_goes_on)
{
    child *kv = kv_spawn(NULL);
    int subscribers[SUBSCRIBERS];

    subscribe_on_each_worker(kv, subscribers);
    const int publisher = kv_connect(kv);
    kv_send_pattern(publisher, PUBLISH_A, MIB(17));
    kv_ask(publisher, "PUBLISH a x\r\n", ":3\r\n:3\r\n");
    for (int s = 0; s < SUBSCRIBERS; s++) {
        kv_expect_pattern(subscribers[s], MESSAGE("a"), MIB(17));
        kv_expect(subscribers[s], MESSAGE("a") "$1\r\nx\r\n");
    }
    child_stop(kv);
}

TEST(subscriptions_have_limits)
{
    enum { LIMIT = 65536, PER_LINE = 1024 };
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    kv_ask(fd, scratch_text("SUBSCRIBE %04097d\r\n", 0),
           "-ERR a channel's name may have 4096 bytes at most\r\n");
    for (int first = 1; first <= LIMIT; first += PER_LINE) {
        char text[PER_LINE * 8], *end = stpcpy(text, "SUBSCRIBE");

        for (int n = first; n < first + PER_LINE; n++)
            end += snprintf(end, 8, " %05d", n);
        stpcpy(end, "\n");
        assert_int_equal(client_send_text(fd, text), 0);
        for (int n = first; n < first + PER_LINE; n++) {
            snprintf(text, sizeof text, "*3\r\n$9\r\nsubscribe\r\n$5\r\n%05d\r\n:%d\r\n", n, n);
            kv_expect(fd, text);
        }
    }
    kv_ask(fd, "SUBSCRIBE a\r\n", "-ERR a client may have 65536 subscriptions at most\r\n");
    child_stop(kv);
}

/* kv is suspended meanwhile, so that it meets the messages and the signal at once. */
TEST(a_message_published_just_before_the_signal_arrives)
{
    for (int round = 0; round < 5; round++) {
        child *kv = child_spawn_example("kv", NULL, NULL);
        int subscribers[SUBSCRIBERS];

        subscribe_on_each_worker(kv, subscribers);
        const int publisher = kv_connect(kv);
        child_suspend(kv);
        publish_burst(publisher, 0, 0);
        child_signal(kv, SIGTERM);
        child_signal(kv, SIGCONT);
        for (int s = 0; s < SUBSCRIBERS; s++) {
            for (int i = 0; i < BURST; i++)
                kv_expect(subscribers[s], scratch_text(MESSAGE("a") "$6\r\n%06d\r\n", i));
            assert_true(client_receives_eof(subscribers[s]));
            client_half_close(subscribers[s]);
        }
        for (int i = 0; i < BURST; i++)
            kv_expect(publisher, ":3\r\n");
        client_half_close(publisher);
        assert_int_equal(child_wait(kv), 0);
    }
}

TEST(a_message_that_is_completed_after_the_signal_arrives)
{
    child *kv = child_spawn_example("kv", NULL, STRINGS("LULL_WORKERS=2", "LULL_LINGER=5s"));
    const int subscriber = subscribe(kv_connect(kv)), publisher = kv_connect(kv);

    kv_ask(publisher, "PING\r\nPUBLISH a la", "+PONG\r\n");
    child_signal(kv, SIGTERM);
    child_await_stderr(kv, "stopping");
    sleep_ns(LULL_MS(200)); /* past the quiet period, for the subscriber to be closed wrongly */
    kv_ask(publisher, "st\r\n", ":1\r\n");
    kv_expect(subscriber, MESSAGE("a") "$4\r\nlast\r\n");
    client_half_close(subscriber);
    client_half_close(publisher);
    assert_int_equal(child_wait(kv), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_subscriber_comes_and_goes),
        GUARDED(a_closed_subscriber_is_forgotten),
        GUARDED(each_publishers_messages_stay_in_order),
        GUARDED(a_subscriber_that_never_reads_harms_only_itself),
        GUARDED(a_throttled_publisher_goes_on),
        GUARDED(subscriptions_have_limits),
        GUARDED(a_message_published_just_before_the_signal_arrives),
        GUARDED(a_message_that_is_completed_after_the_signal_arrives),
    };
    return RUN_SUITE(tests);
}
