/* A TCP relay. Each side's speed, half-close and reset reach the other side, so a cut stream never
 * looks whole. docs/examples.md is its manual. */
#include <lull.h>

#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* During shutdown, a tunnel that awaits no reply is given up after this many silent looks. */
enum { DRAIN_LOOK_MS = 250, MAX_SILENT_LOOKS = 8 };

struct end {
    lull_conn *conn; /* NULL once it has closed */

    struct end *other;
    struct tunnel *tunnel;
};

/* Both connections are on one worker, so nothing here needs a lock. */
struct tunnel {
    struct end client, upstream;
    lull_timer *timer;
    int silent_looks; /* -1 if bytes have moved since the last look */
    bool reply_owed;  /* the client spoke last */
    bool broken;      /* bytes were lost, so no FIN may follow */
};

static size_t on_data(lull_conn *conn, const void *data, size_t len)
{
    struct end *from = lull_conn_data(conn), *to = from->other;
    struct tunnel *tunnel = from->tunnel;

    if (!to->conn || lull_send(to->conn, data, len) < 0) {
        tunnel->broken = true;
        return len;
    }

    tunnel->reply_owed = from == &tunnel->client;
    tunnel->silent_looks = -1;
    if (!lull_writable(to->conn))
        lull_pause(conn);
    return len;
}

static void on_writable(lull_conn *conn)
{
    const struct end *end = lull_conn_data(conn);

    if (end->other->conn)
        lull_resume(end->other->conn);
}

static void on_eof(lull_conn *conn)
{
    const struct end *end = lull_conn_data(conn);

    if (end->other->conn && !end->tunnel->broken)
        lull_close_write(end->other->conn);
}

/* Silence does not prove that a stream is whole, so only the ends themselves cause an EOF. */
static void look(void *arg, int status)
{
    struct tunnel *tunnel = arg;
    lull_conn *client = tunnel->client.conn, *upstream = tunnel->upstream.conn;

    if (status < 0 || !client || !upstream || tunnel->reply_owed)
        return;
    if (lull_conn_queued(client) || lull_conn_queued(upstream)) {
        tunnel->silent_looks = -1;
    } else if (++tunnel->silent_looks >= MAX_SILENT_LOOKS) {
        tunnel->broken = true;
        lull_close_reset(client);
        lull_close_reset(upstream);
    }
}

static void on_drain(lull_conn *conn)
{
    const struct end *end = lull_conn_data(conn);

    end->tunnel->silent_looks = 0;
    lull_timer_start(end->tunnel->timer, LULL_MS(DRAIN_LOOK_MS), LULL_TIMER_REPEAT);
}

static void free_tunnel(struct tunnel *tunnel)
{
    lull_timer_free(tunnel->timer);
    free(tunnel);
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    struct end *end = lull_conn_data(conn);

    if (!end)
        return;
    struct tunnel *tunnel = end->tunnel;
    lull_conn *other = end->other->conn;
    end->conn = NULL;
    tunnel->broken |= outcome->error != 0;
    if (!other)
        free_tunnel(tunnel);
    else if (tunnel->broken)
        lull_close_reset(other);
    else
        lull_close(other);
}

/* A run of equal failures gets one line, unless writing it would block the worker. The exchange
 * orders nothing else. */
static void on_upstream_close(lull_conn *conn, const lull_outcome *outcome)
{
    static atomic_int last_error;
    const struct end *end = lull_conn_data(conn);

    if (!end->tunnel->broken && atomic_exchange(&last_error, outcome->error) != outcome->error &&
        outcome->error && poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) == 1)
        fprintf(stderr, "proxy: upstream: %s\n", outcome->reason);
    on_close(conn, outcome);
}

#define RELAY                                                                                      \
    .on_data = on_data, .on_writable = on_writable, .on_eof = on_eof, .drain = LULL_DRAIN_MANUAL,  \
    .manual_backpressure = true

static void on_client(lull_conn *conn)
{
    static const lull_handler handler = {RELAY, .on_close = on_upstream_close};
    const char *address = lull_conn_data(conn);
    lull_worker *worker = lull_conn_worker(conn);
    struct tunnel *tunnel = calloc(1, sizeof *tunnel);

    if (tunnel) {
        tunnel->client = (struct end){.conn = conn, .other = &tunnel->upstream, .tunnel = tunnel};
        tunnel->upstream = (struct end){.other = &tunnel->client, .tunnel = tunnel};
        lull_conn_set_data(conn, &tunnel->client);
        if (lull_timer_new(&tunnel->timer, worker, look, tunnel) == 0 &&
            lull_connect(worker, address, &handler, &tunnel->upstream, &tunnel->upstream.conn) == 0)
            return;
        free_tunnel(tunnel);
    }
    lull_conn_set_data(conn, NULL);
    lull_abort(conn);
}

/* A dial that is aborted at once sends nothing, but has its address checked. */
static int check_address(lull_runtime *runtime, const char *address)
{
    lull_conn *conn;
    const int error =
        lull_connect(lull_worker_at(runtime, 0), address, &(lull_handler){0}, NULL, &conn);

    if (!error)
        lull_abort(conn);
    return error;
}

int main(int argc, char **argv)
{
    const lull_handler handler = {RELAY, .on_open = on_client, .on_drain = on_drain,
                                  .on_close = on_close};
    lull_runtime *runtime;
    lull_listener *listener;
    int status = 1;

    if (argc != 3 || argv[1][0] == '-' || argv[2][0] == '-') {
        fputs("usage: proxy LISTEN UPSTREAM, such as 127.0.0.1:8080 127.0.0.1:80\n", stderr);
        return 2;
    }
    if (strcmp(argv[1], argv[2]) == 0) {
        fprintf(stderr, "proxy: %s cannot be its own upstream\n", argv[1]);
        return 2;
    }
    if (lull_runtime_new(&runtime, NULL) < 0 || lull_handle_signals(runtime) < 0 ||
        check_address(runtime, argv[2]) < 0 ||
        lull_listen(runtime, argv[1], &handler, argv[2], &listener) < 0) {
        fprintf(stderr, "proxy: %s\n", lull_error());
    } else {
        printf("listening on %s\n", lull_listener_address(listener));
        fflush(stdout);
        status = lull_run(runtime);
    }
    lull_runtime_free(runtime);
    return status;
}
