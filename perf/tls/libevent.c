/* The libevent peer over TLS: OpenSSL bufferevents, with their size limits lifted. They work on the
 * socket, unless PERF_TLS_HOW says:
 *
 *   filter       on top of a plain bufferevent, which reads many small records at once
 *   read-ahead   with one read for a record, not two. A bufferevent overlooks a second record that
 *                was read ahead, so this works only where one is outstanding. */
#include "perf/servers/service.h"

#include <err.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <limits.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

static struct event_base *base;
static bool filter, read_ahead;

static void reply(struct bufferevent *conn, void *arg)
{
    (void)arg;
    struct evbuffer *input = bufferevent_get_input(conn);
    size_t len = evbuffer_get_length(input) / REQUEST_SIZE * REQUEST_SIZE;
    unsigned char *requests = evbuffer_pullup(input, (ev_ssize_t)len);
    for (size_t at = 0; at < len; at += REQUEST_SIZE) {
        unsigned char answer[REQUEST_SIZE];
        make_reply(answer, requests + at);
        if (service.batched)
            memcpy(requests + at, answer, sizeof answer);
        else
            bufferevent_write(conn, answer, sizeof answer);
    }
    if (service.batched)
        bufferevent_write(conn, requests, len);
    evbuffer_drain(input, len);
}

static void say_goodbye(struct bufferevent *conn, void *arg)
{
    (void)arg;
    if (evbuffer_get_length(bufferevent_get_output(conn)))
        return;
    SSL_shutdown(bufferevent_openssl_get_ssl(conn));
    bufferevent_free(conn);
}

static void on_event(struct bufferevent *conn, short events, void *arg)
{
    (void)arg;
    if (events & BEV_EVENT_CONNECTED)
        SSL_set_read_ahead(bufferevent_openssl_get_ssl(conn), read_ahead);
    else
        bufferevent_free(conn);
}

/* Each piece of the buffer becomes a record and a write, so they are joined first. */
static void echo(struct bufferevent *conn, void *arg)
{
    (void)arg;
    struct evbuffer *input = bufferevent_get_input(conn);
    evbuffer_pullup(input, -1);
    bufferevent_write_buffer(conn, input);
    if (service.protocol == SERVE_ONCE)
        bufferevent_setcb(conn, NULL, say_goodbye, on_event, NULL);
}

static struct bufferevent *unlimited(struct bufferevent *conn)
{
    /* The OpenSSL layer keeps these in an int. */
    if (!conn || bufferevent_set_max_single_read(conn, INT_MAX) ||
        bufferevent_set_max_single_write(conn, INT_MAX))
        errx(1, "cannot serve a connection");
    return conn;
}

static struct bufferevent *secure(evutil_socket_t fd, SSL *ssl)
{
    const int options = BEV_OPT_CLOSE_ON_FREE;
    if (!filter)
        return bufferevent_openssl_socket_new(base, fd, ssl, BUFFEREVENT_SSL_ACCEPTING, options);
    struct bufferevent *plain = unlimited(bufferevent_socket_new(base, fd, options));
    return bufferevent_openssl_filter_new(base, plain, ssl, BUFFEREVENT_SSL_ACCEPTING,
                                          options | BEV_OPT_DEFER_CALLBACKS);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer,
                      int peer_size, void *ctx)
{
    (void)listener;
    (void)peer;
    (void)peer_size;
    struct bufferevent *conn = unlimited(secure(fd, SSL_new(ctx)));
    bufferevent_setcb(conn, service.protocol == SERVE_REPLY ? reply : echo, NULL, on_event, NULL);
    bufferevent_enable(conn, EV_READ);
}

static SSL_CTX *make_context(void)
{
    const char *file = getenv("PERF_TLS_PEM");
    SSL_CTX *ctx = SSL_CTX_new(TLS_server_method());
    if (!file || !ctx || !SSL_CTX_use_certificate_chain_file(ctx, file) ||
        !SSL_CTX_use_PrivateKey_file(ctx, file, SSL_FILETYPE_PEM))
        errx(1, "PERF_TLS_PEM must name a file with a certificate and its key");
    SSL_CTX_set_num_tickets(ctx, 1);
    SSL_CTX_set_session_cache_mode(ctx, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(ctx, SSL_MODE_NO_AUTO_CHAIN);
    return ctx;
}

int main(int argc, char **argv)
{
    service_init(argc, argv, "libevent", event_get_version());
    const char *how = getenv("PERF_TLS_HOW");
    filter = how && !strcmp(how, "filter");
    read_ahead = how && !strcmp(how, "read-ahead");
    struct event_config *config = event_config_new();
    if (config && event_config_set_flag(config, EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST) == 0)
        base = event_base_new_with_config(config);
    if (!base || !evconnlistener_new(base, on_accept, make_context(), 0, 0, service_listen()))
        errx(1, "cannot start libevent");
    event_config_free(config);
    return event_base_dispatch(base);
}
