/* Large sends, which are offered to the socket in their call. */
#include "net/stream/queue.h"
#include "runtime/driver/kernel.h"
#include "tests/support/suite.h"

enum { HEADER = 10, FIRST_PIECE = 1000, BODY = 40000 };

/* What the socket does with such an offer; 0: as it likes. Set before the runtime starts. */
static int verdict;
static size_t largest_offer; /* the worker's */

static int scripted_send(int fd, const struct iovec *pieces, unsigned count, int flags)
{
    if (verdict < 0)
        return verdict;
    struct iovec taken[8];
    size_t left = verdict ? (size_t)verdict : SIZE_MAX;
    CHECK(count <= COUNT_OF(taken));
    for (unsigned i = 0; i < count; i++) {
        taken[i] = (struct iovec){pieces[i].iov_base, min_u64(pieces[i].iov_len, left)};
        left -= taken[i].iov_len;
    }
    largest_offer = max_u64(largest_offer, SIZE_MAX - left);
    return linux_kernel.send(fd, taken, count, flags);
}

static probe *accept_scripted(int result)
{
    verdict = result;
    fixture *f = fixture_new();
    fixture_own_kernel(f)->send = scripted_send;
    return probe_accept(f, (lull_handler){.socket_send_buffer = MIB(1)});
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
    CHECK_EQUAL(lull_conn_queued(conn), HEADER + BODY - (verdict > 0 ? verdict : 0));
    const lull_stats stats = fixture_stats(p->f);
    CHECK(stats.bytes_sent <= stats.bytes_accepted);
    memset(body, 0, BODY);
    p->sent += BODY;
}

TEST(what_the_socket_does_not_take_follows_in_order)
{
    const int results[] = {
        -EAGAIN, 1, HEADER, HEADER + 1, HEADER + FIRST_PIECE, HEADER + FIRST_PIECE + 1};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        probe *p = accept_scripted(results[i]);
        probe_do(p, send_header_and_body);
        probe_close_and_expect_all(p);
        fixture_stop(p->f);
    }
}

TEST(the_sockets_error_ends_the_connection_and_the_send_is_reported)
{
    probe *p = accept_scripted(-ECONNRESET);
    probe_do(p, send_header_and_body);
    assert_int_equal(probe_outcome(p)->error, -ECONNRESET);
    assert_int_equal(p->outcome.accepted, HEADER + BODY);
    assert_int_equal(p->outcome.delivered, 0);
    assert_int_equal(fixture_stop(p->f)->bytes_abandoned, HEADER + BODY);
}

static void send_two_bodies(lull_conn *conn)
{
    CHECK_EQUAL(probe_send_next(conn, BODY), 0);
    CHECK_EQUAL(lull_conn_queued(conn), 0);
    CHECK_EQUAL(probe_send_next(conn, BODY), 0);
    CHECK_EQUAL(lull_conn_queued(conn), BODY);
}

TEST(only_a_turns_first_goes_at_once)
{
    probe *p = accept_scripted(0);
    for (uint64_t offset = 0; offset < UINT64_C(4) * BODY; offset = p->sent) {
        probe_do(p, send_two_bodies);
        assert_true(client_receives_pattern(p->fd, offset, (size_t)2 * BODY));
        WAIT_UNTIL(probe_queued(p) == 0);
    }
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
    probe *p = accept_scripted(0);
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
    probe *p = accept_scripted(0);
    probe_do(p, send_header_and_adopt);
    WAIT_UNTIL(p->sent == HEADER + BODY);
    probe_close_and_expect_all(p);
}

static void send_huge_buffer(lull_conn *conn)
{
    lull_buf *buf = NULL;
    CHECK_EQUAL(lull_buf_new(&buf, NULL, MIB(4)), 0);
    pattern_fill(lull_buf_data(buf), 0, MIB(4));
    largest_offer = 0;
    CHECK_EQUAL(lull_send_buf(conn, buf), 0);
    CHECK_EQUAL(largest_offer, MAX_SEND_BYTES);
    lull_buf_unref(buf);
    probe_of(conn)->sent += MIB(4);
}

TEST(a_shared_buffer_holds_the_worker_up_no_longer_than_a_queued_send)
{
    probe *p = accept_scripted(0);
    probe_do(p, send_huge_buffer);
    probe_close_and_expect_all(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(what_the_socket_does_not_take_follows_in_order),
        GUARDED(the_sockets_error_ends_the_connection_and_the_send_is_reported),
        GUARDED(only_a_turns_first_goes_at_once),
        GUARDED(no_earlier_buffer_is_released_inside_the_call),
        GUARDED(none_overtakes_or_repeats_a_send_in_flight),
        GUARDED(a_shared_buffer_holds_the_worker_up_no_longer_than_a_queued_send),
    };
    return RUN_SUITE(tests);
}
