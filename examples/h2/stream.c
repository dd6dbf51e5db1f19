#include "examples/h2/stream.h"

#include "examples/h2/file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* nghttp2 stops counting a stream when the client resets it, but its job goes on. */
enum { MAX_STREAMS_WITH_RESET = 4 * MAX_STREAMS, MAX_TARGET = 2 * PATH_MAX };

enum method { METHOD_OTHER, METHOD_GET, METHOD_HEAD };

struct stream {
    struct session *session; /* NULL once the connection has closed */
    LIST_ENTRY(stream) link;
    int32_t id;
    lull_id hold; /* while a job runs */
    bool busy, closed, answered;
    size_t piece_sent;

    /* While it is busy, these belong to the job. */
    int root_fd;
    enum method method;
    char *target;
    int status; /* 0 until it is known */
    struct file file;
};

static void free_stream(struct stream *stream)
{
    if (stream->session) {
        LIST_REMOVE(stream, link);
        stream->session->stream_count--;
    }
    file_close(&stream->file);
    free(stream->target);
    free(stream);
}

static bool has_body(const struct stream *stream)
{
    return stream->status == 200 && stream->method == METHOD_GET && stream->file.size;
}

/* On a pool thread. */
static void use_disk(void *arg)
{
    struct stream *stream = arg;

    if (!stream->status)
        stream->status = file_open(&stream->file, stream->root_fd, stream->target);
    if (has_body(stream))
        stream->status = file_read(&stream->file);
}

static void on_disk_done(void *arg, int status);

/* The hold keeps the connection open for a client that has asked and half-closed. */
static bool start_job(struct stream *stream)
{
    lull_conn *conn = stream->session->conn;

    stream->busy = lull_offload(lull_conn_worker(conn), use_disk, on_disk_done, stream) == 0;
    if (stream->busy)
        stream->hold = lull_hold(conn);
    return stream->busy;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is nghttp2's
static ssize_t read_body(nghttp2_session *h2, int32_t id, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *session)
{
    struct stream *stream = source->ptr;
    const struct file *file = &stream->file;

    (void)h2, (void)id, (void)session;
    if (stream->busy)
        return NGHTTP2_ERR_DEFERRED;
    if (stream->status != 200)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE; /* which resets the stream */
    if (stream->piece_sent == file->piece_len)
        return start_job(stream) ? NGHTTP2_ERR_DEFERRED : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;

    const size_t len = MIN(room, file->piece_len - stream->piece_sent);
    memcpy(out, file->piece + stream->piece_sent, len);
    stream->piece_sent += len;
    if (stream->piece_sent == file->piece_len && !file->unread)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)len;
}

/* nghttp2 copies the text, though its pointers are not const. */
static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)(uintptr_t)name, (uint8_t *)(uintptr_t)value, strlen(name),
                        strlen(value), NGHTTP2_NV_FLAG_NONE};
}

/* It is relative, so that no target can send the client to another host. */
static nghttp2_nv location(const char *target, char *out, size_t size)
{
    const char *query = strchrnul(target, '?'), *name = query;

    while (name[-1] != '/')
        name--;
    snprintf(out, size, "./%.*s/%s", (int)(query - name), name, query);
    return field("location", out);
}

static void respond(struct stream *stream)
{
    const nghttp2_data_provider body = {.source.ptr = stream, .read_callback = read_body};
    char status[sizeof "200"], size[sizeof "18446744073709551615"],
        place[MAX_TARGET + sizeof ".//"];

    snprintf(status, sizeof status, "%d", stream->status);
    snprintf(size, sizeof size, "%" PRIu64, stream->status == 200 ? stream->file.size : 0);
    nghttp2_nv fields[3] = {field(":status", status), field("content-length", size)};
    size_t count = 2;
    if (stream->status == 200)
        fields[count++] = field("content-type", stream->file.type);
    else if (stream->status == 301)
        fields[count++] = location(stream->target, place, sizeof place);
    else if (stream->status == 405)
        fields[count++] = field("allow", "GET, HEAD");
    stream->answered = true;
    if (nghttp2_submit_response(stream->session->h2, stream->id, fields, count,
                                has_body(stream) ? &body : NULL) < 0)
        lull_abort(stream->session->conn);
}

static void on_disk_done(void *arg, int status)
{
    struct stream *stream = arg;
    struct session *session = stream->session;
    const lull_id hold = stream->hold;

    stream->busy = false;
    stream->piece_sent = 0;
    if (status < 0)
        stream->status = 503;
    if (stream->closed)
        free_stream(stream);
    else if (!stream->answered)
        respond(stream);
    else if (nghttp2_session_resume_data(session->h2, stream->id) == NGHTTP2_ERR_NOMEM)
        lull_abort(session->conn);
    if (session) {
        session_flush(session);
        lull_release(lull_worker_runtime(lull_conn_worker(session->conn)), hold);
    }
}

void stream_answer(struct stream *stream)
{
    if (!stream)
        return;
    if (stream->method == METHOD_OTHER)
        stream->status = 405;
    if (!stream->status && !start_job(stream))
        stream->status = 503;
    if (!stream->busy)
        respond(stream);
}

static int on_begin(nghttp2_session *h2, const nghttp2_frame *frame, void *arg)
{
    struct session *session = arg;
    const int32_t id = frame->hd.stream_id;

    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct stream *stream =
        session->stream_count < MAX_STREAMS_WITH_RESET ? malloc(sizeof *stream) : NULL;
    if (!stream)
        return nghttp2_submit_rst_stream(h2, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
    *stream =
        (struct stream){.session = session, .id = id, .root_fd = session->root_fd, .file.fd = -1};
    LIST_INSERT_HEAD(&session->streams, stream, link);
    session->stream_count++;
    return nghttp2_session_set_stream_user_data(h2, id, stream);
}

/* nghttp2 has checked that the text holds no NUL, and that a GET or HEAD has exactly one path. */
static int on_field(nghttp2_session *h2, const nghttp2_frame *frame, const uint8_t *name,
                    size_t name_len, const uint8_t *value, size_t len, uint8_t flags, void *session)
{
    struct stream *stream = nghttp2_session_get_stream_user_data(h2, frame->hd.stream_id);
    const char *text = (const char *)value;

    (void)name_len, (void)flags, (void)session;
    if (stream && strcmp((const char *)name, ":method") == 0) {
        stream->method = strcmp(text, "GET") == 0    ? METHOD_GET
                         : strcmp(text, "HEAD") == 0 ? METHOD_HEAD
                                                     : METHOD_OTHER;
    } else if (stream && strcmp((const char *)name, ":path") == 0) {
        stream->target = len <= MAX_TARGET ? strdup(text) : NULL;
        if (!stream->target)
            stream->status = len <= MAX_TARGET ? 503 : 414;
    }
    return 0;
}

static void drop(struct stream *stream)
{
    stream->closed = true;
    if (!stream->busy)
        free_stream(stream);
}

static int on_end(nghttp2_session *h2, int32_t id, uint32_t error, void *session)
{
    struct stream *stream = nghttp2_session_get_stream_user_data(h2, id);

    (void)error, (void)session;
    if (stream)
        drop(stream);
    return 0;
}

void stream_drop_all(struct session *session)
{
    for (struct stream *stream = LIST_FIRST(&session->streams), *next; stream; stream = next) {
        next = LIST_NEXT(stream, link);
        stream->session = NULL;
        drop(stream);
    }
}

void stream_set_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_field);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_end);
}
