#include "examples/kv/handshake.h"

#include <stdatomic.h>
#include <stdio.h>

/* Clients choose their commands by this. It is the first Redis that had RESP3. */
#define REDIS_VERSION "6.0.0"

static bool lists(const struct bytes *words, size_t count, struct bytes name)
{
    for (size_t i = 0; i < count; i++)
        if (is_named(words[i], name))
            return true;
    return false;
}

static void reply_pair(lull_conn *conn, struct bytes name, struct bytes value)
{
    reply_bulk(conn, name);
    reply_bulk(conn, value);
}

static void reply_properties(struct client *client)
{
    static _Atomic int64_t last_id; /* it orders nothing */
    lull_conn *conn = client->conn;

    if (!client->id)
        client->id = ++last_id;
    reply_map(conn, client->protocol, 7);
    reply_pair(conn, BYTES("server"), BYTES("kv"));
    reply_pair(conn, BYTES("version"), BYTES(REDIS_VERSION));
    reply_bulk(conn, BYTES("proto"));
    reply_integer(conn, client->protocol);
    reply_bulk(conn, BYTES("id"));
    reply_integer(conn, client->id);
    reply_pair(conn, BYTES("mode"), BYTES("standalone"));
    reply_pair(conn, BYTES("role"), BYTES("master"));
    reply_bulk(conn, BYTES("modules"));
    reply_array(conn, 0);
}

void handshake_hello(struct client *client, const struct bytes *args, size_t count)
{
    int64_t version = client->protocol;

    if (count > 0 && (!parse_integer(args[0], &version) || version < RESP2 || version > RESP3)) {
        reply_error(client->conn, "NOPROTO unsupported protocol version");
    } else if (count > 1 && (count != 3 || !is_named(args[1], BYTES("setname")))) {
        reply_error(client->conn, "ERR syntax error: HELLO takes no option but SETNAME; kv has no "
                                  "authentication");
    } else if (client->subscriptions && version != client->protocol) {
        reply_error(client->conn, "ERR unsubscribe before changing the protocol version");
    } else {
        client->protocol = (enum protocol)version;
        reply_properties(client);
    }
}

/* These only label a connection for CLIENT LIST, which kv lacks. */
void handshake_client(struct client *client, const struct bytes *args, size_t count)
{
    const bool is_info = is_named(args[0], BYTES("setinfo"));

    if (!is_info && !is_named(args[0], BYTES("setname")))
        reply_unknown(client->conn, "subcommand", args[0]);
    else if (count != (is_info ? 3U : 2U))
        reply_wrong_arity(client->conn, is_info ? "client|setinfo" : "client|setname");
    else
        reply_encoded(client->conn, REPLY_OK);
}

/* ioredis sends nothing until this says that the server is not loading. kv loads before it serves.
 */
void handshake_info(struct client *client, const struct bytes *args, size_t count)
{
    const bool all = count == 0 || lists(args, count, BYTES("default")) ||
                     lists(args, count, BYTES("all")) || lists(args, count, BYTES("everything"));
    char text[256];
    const int len = snprintf(
        text, sizeof text, "%s%s%s",
        all || lists(args, count, BYTES("server")) ? "# Server\r\nredis_version:" REDIS_VERSION
                                                     "\r\nredis_mode:standalone\r\n"
                                                   : "",
        all || lists(args, count, BYTES("persistence")) ? "# Persistence\r\nloading:0\r\n" : "",
        all || lists(args, count, BYTES("replication")) ? "# Replication\r\nrole:master\r\n" : "");

    reply_bulk(client->conn, (struct bytes){text, (size_t)len});
}

/* redis-benchmark asks for these two settings, and warns unless it gets them. */
void handshake_config(struct client *client, const struct bytes *args, size_t count)
{
    if (!is_named(args[0], BYTES("get"))) {
        reply_unknown(client->conn, "subcommand", args[0]);
        return;
    }
    if (count < 2) {
        reply_wrong_arity(client->conn, "config|get");
        return;
    }

    const bool all = lists(args, count, BYTES("*"));
    const bool save = all || lists(args, count, BYTES("save"));
    const bool appendonly = all || lists(args, count, BYTES("appendonly"));
    reply_map(client->conn, client->protocol, (size_t)save + appendonly);
    if (save)
        reply_pair(client->conn, BYTES("save"), BYTES(""));
    if (appendonly)
        reply_pair(client->conn, BYTES("appendonly"), BYTES("no"));
}

/* redis-cli asks for hints to show as one types, and does without. */
void handshake_command(struct client *client, const struct bytes *args, size_t count)
{
    if (count == 0)
        reply_array(client->conn, 0);
    else if (is_named(args[0], BYTES("docs")))
        reply_map(client->conn, client->protocol, 0);
    else
        reply_unknown(client->conn, "subcommand", args[0]);
}
