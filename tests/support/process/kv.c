#include "tests/support/process/kv.h"

#include <stdio.h>
#include <sys/socket.h>

child *kv_spawn(const char *snapshot)
{
    return child_spawn_example(
        "kv", snapshot ? STRINGS("--snapshot", snapshot) : NULL,
        STRINGS("LULL_WORKERS=3", "LULL_QUIET_PERIOD=2ms", "LULL_LINGER=50ms"));
}

int kv_connect(const child *kv)
{
    return client_connect(child_address(kv));
}

void kv_expect(int fd, const char *reply)
{
    char got[1024] = "";
    const size_t len = strlen(reply);

    assert_true(len < sizeof got);
    for (size_t have = 0; have < len && strncmp(got, reply, have) == 0;) {
        const ssize_t count = recv(fd, got + have, len - have, 0);
        if (count <= 0)
            break;
        have += (size_t)count;
    }
    assert_string_equal(got, reply);
}

void kv_skip_past(int fd, const char *text)
{
    char got[1024] = "";

    for (size_t have = 0; !strstr(got, text); have++) {
        assert_true(have + 1 < sizeof got);
        assert_int_equal(client_read(fd, got + have, 1), 0);
    }
}

void kv_ask(int fd, const char *text, const char *reply)
{
    assert_int_equal(client_send_text(fd, text), 0);
    kv_expect(fd, reply);
}

void kv_send_pattern(int fd, const char *head, size_t len)
{
    char text[256];

    snprintf(text, sizeof text, "%s$%zu\r\n", head, len);
    assert_int_equal(client_send_text(fd, text), 0);
    assert_int_equal(client_send_pattern(fd, 0, len), 0);
    assert_int_equal(client_send_text(fd, "\r\n"), 0);
}

void kv_expect_pattern(int fd, const char *head, size_t len)
{
    char text[256];

    snprintf(text, sizeof text, "%s$%zu\r\n", head, len);
    kv_expect(fd, text);
    assert_true(client_receives_pattern(fd, 0, len));
    kv_expect(fd, "\r\n");
}
