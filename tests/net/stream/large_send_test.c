/* Large sends among others on the same connection. */
#include "tests/support/suite.h"

#include <sys/socket.h>

enum { HEADER = 10, FIRST_PIECE = 1000, BODY = 40000 };

static probe *accept_roomy(void)
{
    return probe_accept(fixture_new(), (lull_handler){.socket_send_buffer = MIB(1)});
}

static void send_header_and_body(lull_conn *conn)
{
    static char body[BODY];
    probe *p = probe_of(conn);
    CHECK_EQUAL(probe_send_next(conn, HEADER), 0);
    pattern_fill(body, p->sent, BODY);
    const struct iovec pieces[] = {
        {body, FIRST_PIECE}, {NULL, 0}, {body + FIRST_PIECE, BODY - FIRST_PIECE}};
    CHECK_EQUAL(lull_sendv(conn, pieces, COUNT_OF(pieces)), 0);
    CHECK_EQUAL(lull_conn_queued(conn), HEADER + BODY);
    const lull_stats stats = fixture_stats(p->f);
    CHECK(stats.bytes_sent <= stats.bytes_accepted);
    memset(body, 0, BODY);
    p->sent += BODY;
}

TEST(pieces_are_copied_in_the_call_and_follow_what_is_queued)
{
    probe *p = accept_roomy();
    probe_do(p, send_header_and_body);
    probe_close_and_expect_all(p);
}

static void note_release(void *released)
{
    *(bool *)released = true;
}

static void send_body_after_a_buffer(lull_conn *conn)
{
    static char bytes[KIB(8)];
    static bool released;
    lull_buf *buf = NULL;
    pattern_fill(bytes, 0, sizeof bytes);
    CHECK_EQUAL(lull_buf_wrap(&buf, bytes, sizeof bytes, note_release, &released), 0);
    CHECK_EQUAL(lull_send_buf(conn, buf), 0);
    lull_buf_unref(buf);
    probe_of(conn)->sent += sizeof bytes;
    CHECK_EQUAL(probe_send_next(conn, BODY), 0);
    CHECK(!released);
}

TEST(no_earlier_buffer_is_released_inside_the_call)
{
    probe *p = accept_roomy();
    probe_do(p, send_body_after_a_buffer);
    probe_close_and_expect_all(p);
}

static void send_body_to_the_probe(lull_conn *conn)
{
    const probe *p = lull_conn_data(conn);
    CHECK_EQUAL(lull_conn_queued(p->conn), HEADER);
    CHECK_EQUAL(probe_send_next(p->conn, BODY), 0);
    lull_abort(conn);
}

/* The new connection's on_open comes in this turn, just after the header has been submitted. */
static void send_header_and_adopt(lull_conn *conn)
{
    const lull_handler handler = {.on_open = send_body_to_the_probe};
    int pair[2];
    CHECK_EQUAL(probe_send_next(conn, HEADER), 0);
    CHECK_EQUAL(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    CHECK_EQUAL(lull_adopt(lull_conn_worker(conn), pair[0], &handler, probe_of(conn), NULL), 0);
    close(pair[1]);
}

TEST(none_overtakes_or_repeats_a_send_in_flight)
{
    probe *p = accept_roomy();
    probe_do(p, send_header_and_adopt);
    WAIT_UNTIL(p->sent == HEADER + BODY);
    probe_close_and_expect_all(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(pieces_are_copied_in_the_call_and_follow_what_is_queued),
        GUARDED(no_earlier_buffer_is_released_inside_the_call),
        GUARDED(none_overtakes_or_repeats_a_send_in_flight),
    };
    return RUN_SUITE(tests);
}
