#include "tests/support/net/echo.h"

#include "tests/support/check.h"
#include "tests/support/net/client.h"

const lull_handler echo_handler = {.on_data = echo_on_data};

size_t echo_on_data(lull_conn *conn, const void *data, size_t len)
{
    CHECK_EQUAL(lull_send(conn, data, len), 0);
    return len;
}

bool echo_answers(int fd)
{
    return client_send_text(fd, "ping") == 0 && client_receives(fd, "ping");
}
