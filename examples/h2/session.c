#include "examples/h2/session.h"

#include "examples/h2/stream.h"

#include <stdlib.h>

enum { IDLE_S = 60, PING_WAIT_S = 1 };

#define HTTP1_REFUSAL                                                                              \
    "HTTP/1.1 505 HTTP Version Not Supported\r\nConnection: close\r\n\r\n"                         \
    "This server speaks only HTTP/2. Try curl --http2-prior-knowledge.\n"

void session_flush(struct session *session)
{
    ssize_t len = 1;

    for (const uint8_t *bytes; len > 0 && lull_writable(session->conn);) {
        len = nghttp2_session_mem_send(session->h2, &bytes);
        if (len > 0)
            lull_send(session->conn, bytes, (size_t)len);
    }
    if (len < 0)
        lull_abort(session->conn);
    else if (!nghttp2_session_want_read(session->h2) && !nghttp2_session_want_write(session->h2))
        lull_close(session->conn);
}

/* The second GOAWAY names the last stream that will be answered. */
static void refuse_new_streams(struct session *session)
{
    lull_timer_stop(session->goodbye);
    nghttp2_submit_goaway(session->h2, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(session->h2), NGHTTP2_NO_ERROR,
                          NULL, 0);
}

static void on_ping_unanswered(void *session, int status)
{
    if (status == 0) {
        refuse_new_streams(session);
        session_flush(session);
    }
}

/* The first GOAWAY only asks for no more streams. Those on their way are still served, and have all
 * arrived when the PING that follows it is answered. */
static void on_drain(lull_conn *conn)
{
    struct session *session = lull_conn_data(conn);

    nghttp2_submit_shutdown_notice(session->h2);
    lull_timer_start(session->goodbye, LULL_SECONDS(PING_WAIT_S), 0);
    session_flush(session);
}

/* A PING that was submitted together with the GOAWAY would overtake it. */
static int on_frame_sent(nghttp2_session *h2, const nghttp2_frame *frame, void *session)
{
    (void)session;
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.last_stream_id == INT32_MAX)
        return nghttp2_submit_ping(h2, NGHTTP2_FLAG_NONE, NULL);
    return 0;
}

static int on_frame(nghttp2_session *h2, const nghttp2_frame *frame, void *session)
{
    const nghttp2_frame_hd *head = &frame->hd;

    if (head->type == NGHTTP2_PING && head->flags & NGHTTP2_FLAG_ACK &&
        lull_current_phase(lull_worker_runtime(lull_current_worker())) >= LULL_DRAINING)
        refuse_new_streams(session);
    if ((head->type == NGHTTP2_HEADERS || head->type == NGHTTP2_DATA) &&
        head->flags & NGHTTP2_FLAG_END_STREAM)
        stream_answer(nghttp2_session_get_stream_user_data(h2, head->stream_id));
    return 0;
}

static bool start(struct session *session)
{
    const nghttp2_settings_entry limit = {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS};
    nghttp2_session_callbacks *callbacks;

    if (nghttp2_session_callbacks_new(&callbacks) < 0)
        return false;
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    stream_set_callbacks(callbacks);
    const int error = nghttp2_session_server_new(&session->h2, callbacks, session);
    nghttp2_session_callbacks_del(callbacks);
    return !error && nghttp2_submit_settings(session->h2, NGHTTP2_FLAG_NONE, &limit, 1) == 0 &&
           lull_timer_new(&session->goodbye, lull_conn_worker(session->conn), on_ping_unanswered,
                          session) == 0;
}

static void on_open(lull_conn *conn)
{
    const int *root_fd = lull_conn_data(conn);
    struct session *session = malloc(sizeof *session);

    if (session)
        *session = (struct session){.conn = conn, .root_fd = *root_fd};
    lull_conn_set_data(conn, session);
    if (!session || !start(session))
        lull_abort(conn);
}

static size_t on_data(lull_conn *conn, const void *data, size_t len)
{
    struct session *session = lull_conn_data(conn);
    const ssize_t result = nghttp2_session_mem_recv(session->h2, data, len);

    if (result == NGHTTP2_ERR_BAD_CLIENT_MAGIC) {
        lull_send(conn, HTTP1_REFUSAL, sizeof HTTP1_REFUSAL - 1);
        lull_close(conn);
    } else if (result < 0) {
        lull_abort(conn);
    } else {
        session_flush(session);
    }
    return len;
}

static void on_writable(lull_conn *conn)
{
    session_flush(lull_conn_data(conn));
}

static void on_idle(lull_conn *conn, lull_timeout which)
{
    struct session *session = lull_conn_data(conn);

    (void)which;
    nghttp2_session_terminate_session(session->h2, NGHTTP2_NO_ERROR);
    session_flush(session);
    lull_close(conn);
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    struct session *session = lull_conn_data(conn);

    (void)outcome;
    if (!session)
        return;
    nghttp2_session_del(session->h2);
    stream_drop_all(session);
    lull_timer_free(session->goodbye);
    free(session);
}

const lull_handler session_handler = {.on_open = on_open,
                                      .on_data = on_data,
                                      .on_writable = on_writable,
                                      .on_timeout = on_idle,
                                      .on_drain = on_drain,
                                      .on_close = on_close,
                                      .drain = LULL_DRAIN_MANUAL,
                                      .idle_timeout_ns = LULL_SECONDS(IDLE_S)};
