/* kv's large values and messages: their readers share one copy. */
#include "tests/support/process/example.h"

#include <stdio.h>

#define SET_K "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n"

enum { READERS = 40, LARGE = 30 << 20, LIMIT = 256 << 20 };

static child *spawn_limited(int workers)
{
    return child_spawn_example("kv", NULL,
                               STRINGS(scratch_text("LULL_WORKERS=%d", workers),
                                       scratch_text("LULL_MEMORY_LIMIT=%d", LIMIT),
                                       "LULL_QUIET_PERIOD=2ms", "LULL_LINGER=50ms"));
}

/* A sanitizer's shadow memory and quarantine are resident too. */
static void stop_within_limit(child *kv)
{
    if (process_uses_jemalloc())
        assert_in_range(child_peak_bytes(kv), LARGE, LIMIT);
    child_stop(kv);
    assert_null(strstr(child_stderr(kv), "LULL_MEMORY_LIMIT"));
}

static void store_large(int fd, size_t len)
{
    kv_send_pattern(fd, SET_K, len);
    kv_expect(fd, "+OK\r\n");
}

/* Every reply has been queued when this returns, and none has been read. */
static void await_replies(const int *readers)
{
    for (int i = 0; i < READERS; i++)
        WAIT_UNTIL(!client_is_silent(readers[i]));
}

TEST(many_readers_of_one_value_are_all_served_within_the_limit)
{
    for (int workers = 1; workers <= 4; workers += 3) {
        child *kv = spawn_limited(workers);
        int readers[READERS];

        store_large(kv_connect(kv), LARGE);
        for (int i = 0; i < READERS; i++)
            readers[i] = kv_connect(kv);
        for (int i = 0; i < READERS; i++)
            assert_int_equal(client_send_text(readers[i], "GET k\r\n"), 0);
        await_replies(readers);
        for (int i = 0; i < READERS; i++)
            kv_expect_pattern(readers[i], "", LARGE);
        stop_within_limit(kv);
    }
}

TEST(subscribers_of_both_protocols_share_a_message)
{
    child *kv = spawn_limited(2);
    const int publisher = kv_connect(kv);
    int readers[READERS];

    for (int i = 0; i < READERS; i++) {
        readers[i] = kv_connect(kv);
        assert_true(dprintf(readers[i], "HELLO %d\r\nSUBSCRIBE c\r\n", i % 4 < 2 ? 2 : 3) > 0);
        kv_skip_past(readers[i], "$1\r\nc\r\n:1\r\n");
    }
    kv_send_pattern(publisher, "*3\r\n$7\r\nPUBLISH\r\n$1\r\nc\r\n", LARGE);
    kv_expect(publisher, scratch_text(":%d\r\n", READERS));
    await_replies(readers);
    for (int i = 0; i < READERS; i++) {
        kv_expect(readers[i], i % 4 < 2 ? "*" : ">");
        kv_expect_pattern(readers[i], "3\r\n$7\r\nmessage\r\n$1\r\nc\r\n", LARGE);
    }
    stop_within_limit(kv);
}

static int start_reading(const child *kv)
{
    const int fd = client_connect_small(child_address(kv));

    assert_int_equal(client_send_text(fd, "GET k\r\n"), 0);
    WAIT_UNTIL(!client_is_silent(fd));
    return fd;
}

TEST(a_value_outlasts_its_key_until_it_has_been_sent)
{
    enum { LEN = 8 << 20, SHIFT = 1 };
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    store_large(fd, LEN);
    const int overwritten = start_reading(kv);
    assert_true(dprintf(fd, SET_K "$%d\r\n", LEN) > 0);
    assert_int_equal(client_send_pattern(fd, SHIFT, LEN), 0);
    kv_ask(fd, "\r\n", "+OK\r\n");
    const int deleted = start_reading(kv);
    kv_ask(fd, "DEL k\r\nGET k\r\n", ":1\r\n$-1\r\n");
    store_large(fd, LEN);

    kv_expect_pattern(overwritten, "", LEN);
    kv_expect(deleted, scratch_text("$%d\r\n", LEN));
    assert_true(client_receives_pattern(deleted, SHIFT, LEN));
    child_stop(kv);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(many_readers_of_one_value_are_all_served_within_the_limit),
        GUARDED(subscribers_of_both_protocols_share_a_message),
        GUARDED(a_value_outlasts_its_key_until_it_has_been_sent),
    };
    return RUN_SUITE(tests);
}
