/* libuv's file server: sendfile(2) on the thread pool or, in file-inline, on the loop. It avoids
 * uv_fs_sendfile, which in libuv 1.44 copies to a socket in small pieces. A stream cannot wait for
 * room without a write, so the sockets are polled. */
#include "perf/common/util.h"
#include "perf/servers/service.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include <uv.h>

typedef struct {
    uv_poll_t poll;
    uv_work_t request;
    int fd, watched;
    size_t owed; /* bytes, of one or more copies of the file */
    bool sending, failed;
} connection;

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(connection *conn, int events)
{
    if (conn->watched != events && uv_poll_start(&conn->poll, events, on_ready))
        errx(1, "cannot watch a connection");
    conn->watched = events;
}

static void on_closed(uv_handle_t *handle)
{
    connection *conn = handle->data;
    close(conn->fd);
    free(conn);
}

static void send_some(uv_work_t *request)
{
    connection *conn = request->data;
    size_t len = (conn->owed - 1) % service.file_size + 1;
    off_t from = (off_t)(service.file_size - len);
    ssize_t sent = sendfile(conn->fd, service.file, &from, len);
    if (sent > 0)
        conn->owed -= (size_t)sent;
    else
        conn->failed = sent == 0 || errno != EAGAIN;
}

static void on_sent(uv_work_t *request, int status)
{
    (void)status;
    connection *conn = request->data;
    conn->sending = false;
    if (conn->failed)
        uv_close((uv_handle_t *)&conn->poll, on_closed);
    else
        watch(conn, conn->owed ? UV_WRITABLE : UV_READABLE);
}

static void send_more(connection *conn)
{
    conn->sending = true;
    if (service.on_loop) {
        send_some(&conn->request);
        on_sent(&conn->request, 0);
    } else if (uv_queue_work(conn->poll.loop, &conn->request, send_some, on_sent)) {
        errx(1, "cannot queue a send");
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    connection *conn = poll->data;
    if (conn->sending) { /* seldom, which saves changing the poll for each send */
        watch(conn, 0);
        return;
    }
    char requests[64];
    ssize_t count = events & UV_READABLE ? read(conn->fd, requests, sizeof requests) : 0;
    if (count > 0)
        conn->owed += (size_t)count * service.file_size;
    if (status == 0 && conn->owed)
        send_more(conn);
    else if (count >= 0 || errno != EAGAIN)
        uv_close((uv_handle_t *)poll, on_closed);
}

static void on_connection(uv_poll_t *listener, int status, int events)
{
    (void)status;
    (void)events;
    connection *conn = allocate(sizeof *conn);
    conn->fd = accept(*(const int *)listener->data, NULL, NULL);
    if (conn->fd < 0 || uv_poll_init_socket(listener->loop, &conn->poll, conn->fd))
        err(1, "cannot accept");
    conn->poll.data = conn->request.data = conn;
    watch(conn, UV_READABLE);
}

int main(int argc, char **argv)
{
    service_init(argc, argv, "libuv", uv_version_string());
    if (service.protocol != SERVE_FILE)
        errx(2, "this server only sends files");
    static int fd;
    static uv_poll_t listener = {.data = &fd};
    fd = service_listen();
    if (uv_poll_init_socket(uv_default_loop(), &listener, fd) ||
        uv_poll_start(&listener, UV_READABLE, on_connection))
        errx(1, "cannot listen");
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
