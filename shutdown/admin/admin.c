#include "shutdown/admin/admin.h"

#include "net/listen/listener.h"
#include "runtime/util/error.h"
#include "shutdown/admin/health.h"
#include "shutdown/admin/http.h"
#include "shutdown/admin/metrics.h"
#include "shutdown/request.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum { REPLY_HEAD_MAX = 256 };

struct client {
    struct list link; /* in no list once it has been evicted */
    lull_conn *conn;
    struct internal_timer timeout;
    struct http_progress progress;
    bool idle; /* between two requests */
};

struct reply {
    enum http_status status;
    const char *type;
    struct text body;
};

static struct exit *exit_serving(const lull_conn *conn)
{
    return exit_of(lull_conn_worker(conn)->runtime);
}

/* A probe that was accepted just before the handover asks about the address, which still serves. */
static bool successor_serves(const struct exit *exit)
{
    return exit->request.replaced && listener_is_shared(exit->admin.listener);
}

static void answer_ready(struct reply *reply, const struct exit *exit)
{
    if (health_ready(exit) || successor_serves(exit)) {
        text_add_literal(&reply->body, "ready\n");
        return;
    }
    reply->status = HTTP_UNAVAILABLE;
    text_add_literal(&reply->body, request_made(exit) ? "stopping\n" : "starting\n");
}

static void answer_live(struct reply *reply, const struct exit *exit)
{
    const bool alive = health_alive(exit, exit->admin.dead_after_ns);
    reply->status = alive ? HTTP_OK : HTTP_UNAVAILABLE;
    text_add_literal(&reply->body, alive ? "live\n" : "a worker is blocked\n");
}

static void answer_metrics(struct reply *reply, const struct exit *exit)
{
    lull_stats stats;
    lull_runtime_stats(exit->runtime, &stats);
    reply->type = METRICS_CONTENT_TYPE;
    metrics_write(&reply->body, &stats);
}

static void route(struct reply *reply, const struct exit *exit, struct span path)
{
    if (span_is(path, "/ready")) {
        answer_ready(reply, exit);
    } else if (span_is(path, "/live")) {
        answer_live(reply, exit);
    } else if (span_is(path, "/metrics")) {
        answer_metrics(reply, exit);
    } else {
        reply->status = HTTP_NOT_FOUND;
        text_add_literal(&reply->body, "try /ready, /live or /metrics\n");
    }
}

static void write_head(struct text *head, const struct reply *reply, bool keep_alive)
{
    text_add(head, "HTTP/1.1 %d %s", (int)reply->status, http_reason(reply->status));
    text_add_literal(head, "\r\nContent-Type: ");
    text_add_literal(head, reply->type);
    text_add_literal(head, "\r\nContent-Length: ");
    text_add(head, "%zu", reply->body.len);
    if (reply->status == HTTP_BAD_METHOD)
        text_add_literal(head, "\r\nAllow: GET, HEAD, OPTIONS");
    text_add_literal(head, "\r\nCache-Control: no-store\r\nConnection: ");
    text_add_literal(head, keep_alive ? "keep-alive\r\n\r\n" : "close\r\n\r\n");
}

static void wait_for(struct client *client, bool idle)
{
    const struct admin *admin = &exit_serving(client->conn)->admin;
    lull_worker *boss = lull_conn_worker(client->conn);
    client->idle = idle;
    internal_timer_start(boss, &client->timeout,
                         boss->now() + (idle ? admin->idle_timeout_ns : admin->request_timeout_ns));
}

/* `verdict` is the parser's. A client that is kept must not stay with a process that was replaced.
 */
static void respond(struct client *client, const struct http_request *request,
                    enum http_status verdict)
{
    const struct exit *exit = exit_serving(client->conn);
    const bool keep_alive = verdict == HTTP_OK && request->keep_alive && !exit->request.replaced;
    char head_bytes[REPLY_HEAD_MAX];
    char body_bytes[METRICS_MAX];
    struct text head = text_over(head_bytes, sizeof head_bytes);
    struct reply reply = {verdict, PLAIN_TEXT, text_over(body_bytes, sizeof body_bytes)};
    if (verdict == HTTP_OK) {
        route(&reply, exit, request->path);
    } else {
        text_add_literal(&reply.body, http_reason(verdict));
        text_add_literal(&reply.body, "\n");
    }
    write_head(&head, &reply, keep_alive);

    const struct iovec pieces[] = {{head_bytes, head.len}, {body_bytes, reply.body.len}};
    lull_sendv(client->conn, pieces, request->head_only ? 1 : 2);
    if (!keep_alive)
        lull_close(client->conn);
    client->progress = (struct http_progress){0};
    wait_for(client, true);
}

static void on_timeout(struct internal_timer *timer)
{
    struct client *client = container_of(timer, struct client, timeout);
    if (client->progress.begun)
        respond(client, &(struct http_request){0}, HTTP_TIMEOUT);
    else
        lull_close(client->conn);
}

static void unlist(struct admin *admin, struct client *client)
{
    admin->count -= !list_empty(&client->link);
    list_unlink(&client->link);
    list_init(&client->link);
}

static void list_as_newest(struct admin *admin, struct client *client)
{
    unlist(admin, client);
    list_append(&admin->clients, &client->link);
    admin->count++;
}

/* The newcomer is the one to keep: otherwise stale connections could lock a probe out. */
static void on_open(lull_conn *conn)
{
    struct admin *admin = &exit_serving(conn)->admin;
    struct client *client = mem_zalloc(sizeof *client);
    lull_conn_set_data(conn, client);
    if (!client) {
        lull_abort(conn);
        return;
    }
    if (admin->count == ADMIN_MAX_CLIENTS) {
        struct client *stalest = container_of(admin->clients.next, struct client, link);
        unlist(admin, stalest);
        lull_abort(stalest->conn);
    }
    client->conn = conn;
    client->timeout.fire = on_timeout;
    list_init(&client->link);
    list_as_newest(admin, client);
    wait_for(client, false);
}

static size_t on_data(lull_conn *conn, const void *data, size_t len)
{
    struct client *client = lull_conn_data(conn);
    struct http_request request;
    const enum http_status verdict =
        http_parse(&request, &client->progress, (struct span){data, len});
    if (verdict == HTTP_INCOMPLETE) {
        if (client->idle && client->progress.begun)
            wait_for(client, false);
        return 0;
    }
    list_as_newest(&exit_serving(conn)->admin, client);
    respond(client, &request, verdict);
    return verdict == HTTP_OK ? request.len : len;
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)outcome;
    struct client *client = lull_conn_data(conn);
    if (!client)
        return;
    unlist(&exit_serving(conn)->admin, client);
    internal_timer_stop(lull_conn_worker(conn), &client->timeout);
    mem_free(client);
}

int admin_init(struct exit *exit)
{
    /* Every limit is its own, so that the service's settings cannot break it. */
    static const lull_handler handler = {.on_open = on_open,
                                         .on_data = on_data,
                                         .on_close = on_close,
                                         .send_low = METRICS_MAX,
                                         .send_high = 2 * (size_t)METRICS_MAX,
                                         .send_limit = 8 * (size_t)METRICS_MAX,
                                         .input_limit = HTTP_HEAD_MAX};
    lull_runtime *runtime = exit->runtime;
    struct admin *admin = &exit->admin;
    if (!runtime->config.admin)
        return 0;
    *admin = (struct admin){.request_timeout_ns = LULL_SECONDS(5),
                            .idle_timeout_ns = LULL_SECONDS(300),
                            .dead_after_ns = LULL_SECONDS(10)};
    list_init(&admin->clients);

    const int error =
        listener_open_internal(runtime, runtime->config.admin, &handler, NULL, &admin->listener);
    if (error)
        return error_set(error, "LULL_ADMIN: %s", lull_error());
    log_always(&runtime->log, LULL_LOG_INFO, "/ready, /live and /metrics are on %s",
               lull_listener_address(admin->listener));
    return 0;
}
