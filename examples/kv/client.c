#include "examples/kv/client.h"

#include "examples/kv/commands.h"
#include "examples/kv/pubsub.h"
#include "examples/kv/reply.h"
#include "examples/kv/store.h"

#include <stdlib.h>

static void on_open(lull_conn *conn)
{
    struct client *client = calloc(1, sizeof *client);

    lull_conn_set_data(conn, client);
    if (client) {
        client->conn = conn;
        client->protocol = RESP2;
    } else {
        reply_error(conn, ERROR_NO_MEMORY);
        lull_close(conn);
    }
}

/* Reads a pipeline one command ahead, so that its key comes from memory while this one runs. */
static void look_ahead(struct client *client, struct bytes rest)
{
    if (!request_peek(&client->next, rest))
        return;
    client->next_at = rest.data;
    if (client->next.argc > 1)
        store_prefetch(client->next.argv[1]);
}

/* lull may have moved the input since the last call. */
static enum request_status read_request(struct client *client, struct request *request,
                                        struct bytes input)
{
    const bool is_read = client->next_at == input.data && client->next.len <= input.len;

    client->next_at = NULL;
    if (!is_read)
        return request_parse(request, &client->progress, input);
    *request = client->next;
    request->argv = request->few;
    return REQUEST_READY;
}

/* Takes one whole command a call. That is what lets lull stop between two commands, for
 * backpressure and at shutdown: each command either runs and is answered, or does not run. */
static size_t on_data(lull_conn *conn, const void *data, size_t len)
{
    struct client *client = lull_conn_data(conn);
    struct request request;
    const enum request_status status = read_request(client, &request, (struct bytes){data, len});

    client->mid_command = status == REQUEST_PARTIAL;
    switch (status) {
    case REQUEST_PARTIAL:
        return 0;
    case REQUEST_READY:
        look_ahead(client, (struct bytes){(const char *)data + request.len, len - request.len});
        if (request.argc > 0)
            command_run(client, request.argv, request.argc);
        break;
    case REQUEST_REFUSED:
        reply_error(conn, "%s", request.error);
        break;
    case REQUEST_BROKEN:
        reply_error(conn, "%s", request.error);
        lull_close(conn);
        return 0;
    }
    request_free(&request);
    return request.len;
}

/* A last line with no newline may have been cut short, so it is not run. */
static void on_eof(lull_conn *conn)
{
    const struct client *client = lull_conn_data(conn);

    if (client->mid_command)
        reply_error(conn, "ERR Protocol error: the last command is incomplete, or has no newline");
    lull_close(conn);
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    struct client *client = lull_conn_data(conn);

    (void)outcome;
    if (client)
        pubsub_forget(client);
    free(client);
}

/* The default drain mode keeps subscribers writable until every worker has gone quiet, so a
 * message that is on its way between workers at shutdown still gets out. */
const lull_handler client_handler = {
    .on_open = on_open, .on_data = on_data, .on_eof = on_eof, .on_close = on_close};
