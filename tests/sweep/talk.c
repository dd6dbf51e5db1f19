#include "tests/sweep/talk.h"

#include "tests/sweep/trial.h"

#include <sys/mman.h>
#include <sys/socket.h>

/* A frame is longer than a receive buffer, so each is put together from pieces. */
enum { FRAME = 20000, FRAMES = 4, LENGTH = FRAME * FRAMES };

static char pattern[LENGTH];
static int file;

static struct {
    const char *address;
    lull_handler handler;
    uint64_t accepted, echoed;
    int error;
    atomic_int serving; /* a server's error is noted before this falls */
} talk;

void talk_prepare(void)
{
    pattern_fill(pattern, 0, LENGTH);
    file = guard_fd(memfd_create("pattern", MFD_CLOEXEC));
    assert_int_equal(write(file, pattern, LENGTH), LENGTH);
}

static void note_outcome(const lull_outcome *outcome)
{
    CHECK(outcome->delivered <= outcome->accepted);
    CHECK(outcome->error ? *outcome->reason : outcome->delivered == outcome->accepted);
    trial_note(outcome->error);
}

static void server_open(lull_conn *conn)
{
    talk.serving++;
    (void)lull_conn_tls_peer_subject(conn);
}

static void server_message(lull_conn *conn, const void *message, size_t len)
{
    trial_note(lull_send_message(conn, message, len));
}

static void server_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    note_outcome(outcome);
    CHECK(talk.serving-- > 0);
}

static lull_handler with_options(lull_handler handler)
{
    handler.idle_timeout_ns = handler.keepalive_ns = LULL_SECONDS(100);
    handler.socket_send_buffer = handler.socket_recv_buffer = KIB(256);
    handler.reuse_port = true;
    handler.unix_mode = 0600;
    return handler;
}

lull_handler talk_server(lull_tls *tls)
{
    return with_options((lull_handler){.on_open = server_open,
                                       .on_message = server_message,
                                       .on_close = server_close,
                                       .framing = LULL_FIXED(FRAME),
                                       .tls = tls});
}

/* A stream has no hole: nothing is accepted after a refusal. */
static void sent(int error, size_t offset)
{
    trial_note(error);
    if (!error && CHECK_EQUAL(talk.accepted, offset))
        talk.accepted += FRAME;
}

static void send_all(lull_conn *conn)
{
    const size_t second = FRAME, third = 2 * second, fourth = 3 * second;
    lull_buf *copied = NULL, *wrapped = NULL;
    if (TRY(lull_buf_new(&copied, pattern + second, FRAME)) &&
        OWING(TRY(lull_buf_wrap(&wrapped, pattern + fourth, FRAME, trial_paid, NULL)))) {
        sent(lull_send(conn, pattern, FRAME), 0);
        sent(lull_send_buf(conn, copied), second);
        sent(lull_send_file(conn, file, third, FRAME), third);
        sent(lull_send_buf(conn, wrapped), fourth);
    }
    lull_buf_unref(copied);
    lull_buf_unref(wrapped);
    lull_close_write(conn);
}

static size_t client_data(lull_conn *conn, const void *data, size_t len)
{
    (void)conn;
    CHECK(pattern_matches(data, talk.echoed, len));
    talk.echoed += len;
    return len;
}

static void client_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    note_outcome(outcome);
    CHECK_EQUAL(outcome->accepted, talk.accepted);
    talk.error = outcome->error;
    trial_paid(NULL);
}

static void converse(lull_task_fn *begin, void *arg, lull_tls *tls)
{
    talk.accepted = talk.echoed = 0;
    talk.error = 0;
    talk.handler = with_options((lull_handler){.on_data = client_data,
                                               .on_close = client_close,
                                               .tls = tls,
                                               .tls_name = tls ? "localhost" : NULL});
    trial_call(begin, arg);
    CHECK(EVENTUALLY(talk.serving == 0));
    CHECK_UNLESS_ERROR(talk.echoed == LENGTH);
}

static void dial(void *unused)
{
    lull_conn *conn;
    if (OWING(SET_UP(
            lull_connect(lull_current_worker(), talk.address, &talk.handler, unused, &conn))))
        send_all(conn);
}

void talk_to(const char *address, lull_tls *tls)
{
    talk.address = address;
    converse(dial, NULL, tls);
}

int talk_error(void)
{
    return talk.error;
}

static void adopt(void *unused)
{
    const lull_handler server = talk_server(NULL);
    lull_conn *conn;
    int ends[2];
    CHECK_EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    if (!SET_UP(lull_adopt(lull_current_worker(), ends[0], &server, unused, NULL)))
        CHECK_EQUAL(close(ends[0]), 0);
    if (OWING(SET_UP(lull_adopt(lull_current_worker(), ends[1], &talk.handler, unused, &conn))))
        send_all(conn);
    else
        CHECK_EQUAL(close(ends[1]), 0);
}

void talk_over_pair(void)
{
    converse(adopt, NULL, NULL);
}
