#include "tests/support/shutdown/admin.h"

#include "shutdown/exit.h"
#include "tests/support/guard.h"
#include "tests/support/net/client.h"
#include "tests/support/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_MAX = 512 };

fixture *admin_fixture(void)
{
    fixture *f = fixture_new();
    f->config.admin = "127.0.0.1:0";
    return f;
}

const char *admin_address(fixture *f)
{
    return scratch_text("%s", lull_listener_address(exit_of(fixture_runtime(f))->admin.listener));
}

static const char *after(const char *text, const char *wanted)
{
    assert_holds(text, wanted);
    const char *found = strstr(text, wanted);
    return found ? found + strlen(wanted) : "";
}

admin_reply admin_read(int fd, bool with_body)
{
    char *head = guard_alloc(HEAD_MAX);
    for (size_t len = 0; !strstr(head, "\r\n\r\n"); len++) {
        assert_true(len + 1 < HEAD_MAX);
        assert_int_equal(client_read(fd, head + len, 1), 0);
    }
    assert_memory_equal(head, "HTTP/1.1 ", strlen("HTTP/1.1 "));
    const size_t len = with_body ? strtoul(after(head, "\r\nContent-Length: "), NULL, 10) : 0;
    char *body = guard_alloc(len + 1);
    assert_int_equal(client_read(fd, body, len), 0);
    return (admin_reply){(int)strtol(after(head, " "), NULL, 10), head, body};
}

admin_reply admin_ask(int fd, const char *path)
{
    assert_int_equal(client_send_text(fd, scratch_text("GET %s HTTP/1.1\r\nHost: a\r\n\r\n", path)),
                     0);
    return admin_read(fd, true);
}

admin_reply admin_get(const char *address, const char *path)
{
    const int fd = client_try_connect(address, 0);
    assert_true(fd >= 0);
    const admin_reply reply = admin_ask(fd, path);
    close(fd);
    return reply;
}

double admin_sample(const char *page, const char *name)
{
    return strtod(after(page, scratch_text("\n%s ", name)), NULL);
}
